"""The one view model: events in, transcript items and status out."""

from actors.jobs.ledger import Job, Ledger
from actors.jobs.tasks import Attempt
from bus.messages.base import Envelope, Message
from bus.messages.builder import CommandFinished, CommandStarted
from bus.messages.cluster import AgentExited
from bus.messages.conversation import (
    SIDE_ROLES,
    Block,
    Delta,
    EpochOpened,
    MessageAdded,
    ModelChosen,
    ModelReplied,
    ModelRetried,
    Notice,
    Step,
    ToolFinished,
    ToolStarted,
)
from bus.messages.goal import GoalCancelled, GoalCompleted, GoalContinued, GoalEdited, GoalPaused
from bus.messages.job import (
    JobFinished,
    JobResumed,
    JobStarted,
    ModeChanged,
    QuestionAnswered,
    QuestionAsked,
    Rewound,
    UserHeard,
)
from bus.messages.nodes import AttemptMoved, NodeJoined, NodeLost
from bus.messages.task import (
    AttemptFinished,
    AttemptStarted,
    TaskCancelled,
    TaskFinished,
    TimeExtended,
)
from ui.inert import one_line
from ui.items import Briefing, Call, Ending, Handover, Item, Note, Speech, UserWords, Verdict
from ui.status import Status
from ui.team import Team, purpose_of, short
from ui.words import allowance, machine, shrinking

LIVE_CHARACTERS = 2000
REASON_CHARACTERS = 400
DIRECT_MODE = "Direct mode: Main edits and runs things itself."
TEAM_MODE = "Team mode: Main hands changes to an executor and a reviewer."


class Projection:
    def __init__(self) -> None:
        self.ledger = Ledger()
        self.team = Team(self.ledger)
        self.status = Status(self.team)
        self._roles = {"main": "main"}  # By conversation.
        # By conversation: what is in progress there, and the position of its next message.
        self._speech: dict[str, Speech] = {}
        self.calls: dict[str, Call] = {}
        self._positions: dict[str, int] = {}
        self._requested: dict[str, list[Block]] = {}  # The calls of its latest reply.

    @property
    def paused(self) -> str:
        """Why the job waits for more budget."""
        job = self.ledger.open_job
        return job.paused if job and job.pauses else ""

    @property
    def awaited(self) -> list[str]:
        """The open job's nodes that have not answered yet."""
        job = self.ledger.open_job
        return [n for n in job.started.terms.nodes if n not in self.ledger.nodes] if job else []

    def is_aside(self, event: Message) -> bool:
        """A step of a side call, whose result shows elsewhere."""
        return isinstance(event, Step | Delta) and self._roles.get(event.conversation) in SIDE_ROLES

    def call_behind(self, asked: QuestionAsked) -> Block | None:
        calls = self._requested.get(asked.conversation, [])
        return next((call for call in calls if call["id"] == asked.call), None)

    def apply(self, entry: Envelope) -> list[Item]:
        """Return the items that are new or have changed."""
        event, was_paused = entry.message, self.paused
        self.ledger.apply(event)
        self.status.apply(entry)
        if isinstance(event, EpochOpened):
            self._roles[event.conversation] = event.role
        if self.is_aside(event):
            return []
        if isinstance(event, Delta):
            items = self._stream(event)
        else:
            items = self._step(event) if isinstance(event, Step) else self._job(event, entry.time)
        if self.paused and not was_paused:
            items.append(Note(text=self.paused))
        for item in items:
            item.seq = item.seq or entry.seq
            item.tag = item.tag or self.team.tags.get(item.conversation, "")
        if isinstance(event, AttemptFinished):
            self.team.leave(event)
            self._requested.pop(self.ledger.attempts[event.attempt].started.conversation, None)
        return items

    def _job(self, event: Message, time: float) -> list[Item]:
        match event:
            case UserHeard():
                heard = self.ledger.jobs[event.job]
                names = (f"attached: {image.name}" for image in heard.attached[event.id])
                return [
                    UserWords(text=heard.words[-1]),
                    *(Note(text=n, level="news") for n in names),
                ]
            case AttemptStarted():
                self._roles[event.conversation] = event.role
                self.team.join(event)
                return [_handover(self.ledger.attempts[event.attempt])]
            case AttemptFinished():
                started = self.ledger.attempts[event.attempt].started
                whose = started.conversation
                verdict = Verdict(
                    conversation=whose,
                    role=started.role,
                    result=event.result,
                    purpose=started.purpose,
                )
                return [*self._end_speech(whose), verdict]
            case TimeExtended():
                whose = self.ledger.attempts[event.attempt].started.conversation
                text = f"more time: {one_line(event.reason, REASON_CHARACTERS)}"
                return [Note(conversation=whose, text=text, level="news")]
            case TaskCancelled():
                text = f"cancelled: {one_line(event.reason, REASON_CHARACTERS)}"
                return [Note(text=text, level="news", tag=short(event.task))]
            case TaskFinished():
                return self._task_ended(event)
            case JobResumed():
                text = f"The job may spend {allowance(event.budget)} from here on."
                return [Note(text=text, level="news")]
            case GoalContinued():
                return [Note(text=f"The goal continues ({event.count}).", level="news")]
            case GoalPaused():
                return [Note(text=f"The goal is paused. {event.reason}")]
            case GoalEdited(by="user"):
                return [Note(text="The goal is changed.", level="news")]
            case GoalCompleted():
                return [Note(text="The goal is complete.", level="news")]
            case GoalCancelled():
                return [Note(text="The goal is cancelled.", level="news")]
            case JobFinished():
                ending = Ending(finished=event, seconds=time - self.status.job_started)
                return [*self._end_speech("main"), ending]
            case QuestionAnswered() if job := self.ledger.open_job:
                return _answer_note(job, event)
            case CommandStarted():
                self.calls[event.id] = Call(role="user", name=event.tool, subject=event.command)
                return [self.calls[event.id]]
            case CommandFinished():
                call = self.calls.pop(
                    event.id, Call(role="user", name=event.tool, subject=event.command)
                )
                call.output, call.live = event.output, ""
                return [call]
            case ModeChanged():
                return [Note(text=DIRECT_MODE if event.direct else TEAM_MODE)]
            case Rewound():
                return [Note(text=f"The conversation is back before: {one_line(event.text, 60)}")]
            case ModelChosen():
                return [Note(text=f"The model is {event.model}.")]
            case JobStarted() if self.awaited:
                return [Note(text=f"Waiting for {', '.join(self.awaited)}.", level="news")]
            case NodeJoined():
                return [Note(text=f"Node {event.node} has joined: {machine(event)}.", level="news")]
            case NodeLost():
                return [Note(text=event.reason, level="warning")]
            case AttemptMoved():
                where = f"node {event.node}" if event.node else "this machine"
                return [Note(text=f"{event.attempt} continues on {where}.", level="warning")]
            case Notice():
                return [Note(text=event.text, level="warning")]
            case AgentExited() if event.error:
                then = "restarting it" if event.restarting else "giving up"
                return [Note(text=f"{event.name} died ({event.error}); {then}", level="warning")]
        return []

    def _task_ended(self, ended: TaskFinished) -> list[Item]:
        created = self.ledger.tasks[ended.task].created
        if not created.plan:
            back = created.kind != "gate" and not self.ledger.jobs[created.job].running
            return [Handover(task="")] if back else []
        if ended.status in ("failed", "blocked"):
            text = f"{ended.status}: {one_line(ended.problem, REASON_CHARACTERS)}"
            return [Note(text=text, level="warning", tag=short(ended.task))]
        return []

    def _step(self, step: Step) -> list[Item]:
        conversation = step.conversation
        role = self._roles.get(conversation, conversation)
        match step:
            case EpochOpened(shrunk=shrunk) if shrunk:
                text = shrinking(shrunk)
                return [Note(conversation=conversation, role=role, text=text, level="news")]
            case MessageAdded() if step.source.startswith("shell:"):
                state = one_line(step.text.rpartition("\n")[2])
                text = f"{step.source} has ended {state}"
                return [Note(conversation=conversation, role=role, text=text, level="news")]
            case MessageAdded() if conversation != "main" and step.text:
                return [Briefing(conversation=conversation, role=role, text=step.text)]
            case ModelReplied():
                self._positions[conversation] = step.position + 1
                self._requested[conversation] = step.calls
                return self._spoken(step)
            case ModelRetried():
                return [
                    *self._end_speech(conversation, void=step.attempt < step.attempts),
                    *_retry_note(step),
                ]
            case ToolStarted():
                call = Call(conversation=conversation, role=role, name=step.name)
                call.subject, self.calls[conversation] = step.subject, call
                return [call]
            case ToolFinished():
                self._positions[conversation] = step.position + 1
                unstarted = Call(conversation=conversation, role=role, name=step.name)
                call = self.calls.pop(conversation, unstarted)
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
            if (call := self.calls.get(conversation)) is None:
                return []
            call.live = (call.live + delta.text)[-LIVE_CHARACTERS:]
            return [call]
        role = self._roles.get(conversation, conversation)
        speech = self._speech.setdefault(conversation, Speech(conversation=conversation, role=role))
        if delta.kind == "text":
            speech.text += "…" * (delta.continues and not speech.text)  # We joined in the middle.
            speech.text += delta.text
        else:
            speech.thinking += delta.text
        return [speech]


def _handover(attempt: Attempt) -> Handover:
    started = attempt.started
    return Handover(
        conversation=started.conversation,
        role=started.role,
        task=started.task,
        specialist=started.specialist.name if started.specialist else "",
        purpose=purpose_of(attempt),
        node=attempt.node,
    )


def _retry_note(retried: ModelRetried) -> list[Item]:
    if retried.attempt == retried.attempts:  # No try follows; the job's end says why.
        return []
    again = f"Try {retried.attempt + 1} of {retried.attempts} in {retried.wait:.1f} s."
    text = f"{retried.reason.rstrip('.')}. {again}"
    return [Note(conversation=retried.conversation, role=retried.role, text=text, level="warning")]


def _answer_note(job: Job, answer: QuestionAnswered) -> list[Item]:
    if job.answers.get(answer.question) is not answer or answer.question not in job.questions:
        return []
    asked = job.questions[answer.question]
    said = asked.choices.get(answer.choice, answer.choice)
    text = f"{asked.title} ({one_line(asked.detail)}) "
    if answer.by_person:
        return [Note(text=f"{text}{said}.")]
    return [Note(text=f"{text}No, as nobody is there to ask.", level="warning")]
