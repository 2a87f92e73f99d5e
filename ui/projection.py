"""The one view model: events in, transcript items and status out."""

from actors.ledger import Ledger
from bus.messages.base import Envelope, Message
from bus.messages.builder import BuildProgress, TestsFinished
from bus.messages.cluster import AgentExited
from bus.messages.conversation import (
    Delta,
    EpochOpened,
    MessageAdded,
    ModelReplied,
    ModelRetried,
    Notice,
    Step,
    ToolFinished,
    ToolStarted,
    Usage,
)
from bus.messages.job import (
    AttemptFinished,
    AttemptStarted,
    JobFinished,
    JobStarted,
    UserHeard,
    UserSpoke,
)
from ui.items import Briefing, Call, Ending, Handover, Item, Note, Speech, UserWords, Verdict

LIVE_CHARACTERS = 2000


class Projection:
    def __init__(self) -> None:
        self.ledger = Ledger()
        self.job_usage: dict[str, Usage] = {}  # By role, of the latest job.
        self.job_started = 0.0
        self.progress: BuildProgress | None = None
        self._roles = {"main": "main"}  # By conversation.
        self._waiting: dict[str, UserWords] = {}
        # By conversation: what is in progress there, and the position of its next message.
        self._speech: dict[str, Speech] = {}
        self._calls: dict[str, Call] = {}
        self._positions: dict[str, int] = {}

    def apply(self, entry: Envelope) -> list[Item]:
        """Return the items that are new or have changed."""
        event = entry.message
        self.ledger.apply(event)
        if isinstance(event, Delta):
            return self._stream(event)
        if isinstance(event, Step):
            return self._step(event)
        return self._job(event, entry.time)

    def _job(self, event: Message, time: float) -> list[Item]:
        match event:
            case UserSpoke():
                self._waiting[event.id] = UserWords(text=event.text, queued=event.queued)
                return [self._waiting[event.id]]
            case UserHeard():
                words = self._waiting.pop(event.id)
                words.waiting = False
                return [words]
            case JobStarted():
                self.job_usage, self.job_started = {}, time
            case AttemptStarted():
                self._roles[event.conversation] = event.role
                return [Handover(conversation=event.conversation, role=event.role, task=event.task)]
            case AttemptFinished():
                self.progress = None
                started = self.ledger.attempts[event.attempt].started
                whose = started.conversation
                verdict = Verdict(conversation=whose, role=started.role, result=event.result)
                return [*self._end_speech(whose), verdict]
            case JobFinished():
                ending = Ending(finished=event, seconds=time - self.job_started)
                return [*self._end_speech("main"), ending]
            case BuildProgress():
                self.progress = event
            case TestsFinished():
                self.progress = None
            case Notice():
                return [Note(text=event.text, level="warning")]
            case AgentExited() if event.error:
                then = "restarting it" if event.restarting else "giving up"
                return [Note(text=f"{event.name} died ({event.error}); {then}", level="warning")]
        return []

    def _step(self, step: Step) -> list[Item]:
        conversation = step.conversation
        role = self._roles.get(conversation, conversation)
        match step:
            case EpochOpened():
                self._roles[conversation] = step.role
            case MessageAdded() if conversation != "main":
                return [Briefing(conversation=conversation, role=role, text=step.text)]
            case ModelReplied():
                self._spend(step.role, step.usage)
                self._positions[conversation] = step.position + 1
                return self._spoken(step)
            case ModelRetried():
                self._spend(step.role, step.usage)
                return [*self._end_speech(conversation, void=True), *_retry_note(step)]
            case ToolStarted():
                call = Call(conversation=conversation, role=role, name=step.name)
                call.subject, self._calls[conversation] = step.subject, call
                return [call]
            case ToolFinished():
                self.progress, self._positions[conversation] = None, step.position + 1
                unstarted = Call(conversation=conversation, role=role, name=step.name)
                call = self._calls.pop(conversation, unstarted)
                call.output, call.live = step.output, ""
                return [call]
        return []

    def _spoken(self, reply: ModelReplied) -> list[Item]:
        thinking = "\n".join(b["thinking"] for b in reply.content if b["type"] == "thinking")
        speech = self._speech.pop(reply.conversation, None)
        if speech is None and not (reply.text or thinking.strip()):
            return []
        speech = speech or Speech(conversation=reply.conversation, role=reply.role)
        speech.text, speech.thinking, speech.done = reply.text, thinking, True
        return [speech]

    def _end_speech(self, conversation: str, void: bool = False) -> list[Item]:
        if (speech := self._speech.pop(conversation, None)) is None:
            return []
        speech.done = True
        if void:
            speech.text = speech.thinking = ""
        return [speech]

    def _stream(self, delta: Delta) -> list[Item]:
        conversation = delta.conversation
        if delta.position < self._positions.get(conversation, 0):
            return []  # The journal was quicker.
        if delta.kind == "output":
            if (call := self._calls.get(conversation)) is None:
                return []
            call.live = (call.live + delta.text)[-LIVE_CHARACTERS:]
            return [call]
        role = self._roles.get(conversation, conversation)
        speech = self._speech.setdefault(conversation, Speech(conversation=conversation, role=role))
        if delta.kind == "text":
            speech.text += delta.text
        else:
            speech.thinking += delta.text
        return [speech]

    def _spend(self, role: str, usage: Usage) -> None:
        self.job_usage[role] = self.job_usage.get(role, Usage()) + usage


def _retry_note(retried: ModelRetried) -> list[Item]:
    if retried.attempt == retried.attempts:  # No try follows; the job's end says why.
        return []
    again = f"Try {retried.attempt + 1} of {retried.attempts} in {retried.wait:.1f} s."
    text = f"{retried.reason.rstrip('.')}. {again}"
    return [Note(conversation=retried.conversation, role=retried.role, text=text, level="warning")]
