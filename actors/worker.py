"""A worker makes one attempt at a task, records a typed result and exits."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from actors.context.facts import project_facts
from actors.context.prompts import joined, prompt, tagged
from actors.ledger import Task
from actors.member import Member
from actors.step.dialogue import Dialogue, Effect
from bus.client import Refused
from bus.messages.base import Command
from bus.messages.builder import CompareTrees, Comparison
from bus.messages.job import Aborted, AttemptFinished, Result
from tools.host import Interrupted
from tools.tool import Arguments

IDLE_REPLIES = 3  # A model that only talks will not start to act.
MAX_TURNS = 500  # Ends a model that costs nothing, and so meets no budget, and never finishes.
DIFF_CHARACTERS = 40_000  # In a briefing; the rest is an artifact.


class Worker(Member):
    @property
    def task(self) -> Task:
        return self.ledger.tasks[self.ledger.attempts[self.launch.name].started.task]

    @property
    def start_tree(self) -> str:
        return self.ledger.jobs[self.task.created.job].start_tree

    @property
    def finished(self) -> bool:
        return self.ledger.attempts[self.launch.name].result is not None

    def run(self) -> None:
        self.state = "loading"
        self.catch_up()
        try:
            if not self.finished:
                self.attempt()
        except Interrupted:
            self.finish(Aborted(status="interrupted", summary="The user interrupted it."))
        except Refused as refused:
            if refused.failure.kind == "conflict":
                raise  # A restart reads what we missed.
            needs_person = refused.failure.kind == "budget"
            self.finish(
                Aborted(status="blocked" if needs_person else "failed", summary=str(refused))
            )

    @abstractmethod
    def attempt(self) -> None:
        """Work until a result has been committed."""

    def ending(self, result: Result) -> AttemptFinished:
        return AttemptFinished(task=self.task.id, attempt=self.launch.name, result=result)

    def finish(self, result: Result) -> None:
        self.commit(self.ending(result))


class ModelWorker(Worker):
    """A worker that a model drives, until it calls the role's `finish`."""

    tools: ClassVar[Sequence[type[Arguments]]]
    dialogue: Dialogue

    @abstractmethod
    def briefing(self, dialogue: Dialogue) -> str:
        """What this attempt is about. The conversation may hold earlier attempts."""

    @abstractmethod
    def result(self, finish: Arguments) -> Result: ...

    @abstractmethod
    def state_for(self, tool: str | None) -> str:
        """The role's state while `tool` runs; for None, while the model thinks."""

    def before_asking(self, dialogue: Dialogue) -> None:
        """The moment to tell the model news, or to end the attempt."""

    def attempt(self) -> None:
        conversation = self.ledger.attempts[self.launch.name].started.conversation
        dialogue = self.dialogue = Dialogue(self, conversation, self.tools, self._conclude)
        if self.launch.name not in dialogue.transcript.reported:
            self._brief(dialogue)
        while not self.finished:
            if self.interrupted:
                dialogue.dismiss_calls()
                raise Interrupted
            self._step(dialogue)

    def _brief(self, dialogue: Dialogue) -> None:
        dialogue.dismiss_calls()  # Those that an earlier attempt made after its `finish`.
        system = prompt(f"{self.launch.role}/system", craft=prompt("context/craft"))
        dialogue.equip(system, self.tools)
        opening = "" if dialogue.transcript.position else self._opening(dialogue)
        dialogue.say(joined(opening, self.briefing(dialogue)), self.launch.name)

    def _opening(self, dialogue: Dialogue) -> str:
        return joined(
            project_facts(dialogue.looking),
            *(tagged("user_request", words) for words in self.task.words),
            tagged("task", self.task.created.goal),
        )

    def _step(self, dialogue: Dialogue) -> None:
        transcript = dialogue.transcript
        if transcript.unanswered:
            self.state = self.state_for(transcript.unanswered[0]["name"])
            dialogue.act()
        elif transcript.idle_replies >= IDLE_REPLIES:
            self._give_up("kept answering without calling a tool")
        elif transcript.turns >= MAX_TURNS:
            self._give_up(f"had not finished after {MAX_TURNS} replies")
        elif not transcript.awaits_reply:
            cut_off = transcript.reply and transcript.reply.truncated
            dialogue.say(prompt("step/cut_off" if cut_off else "step/nudge"))
        else:
            if not dialogue.may_be_asking:
                self.before_asking(dialogue)
            if not self.finished:
                self.state = self.state_for(None)
                dialogue.ask(self.task.created.job, self.task.id)

    def _give_up(self, why: str) -> None:
        summary = f"The {self.launch.role}'s model {why}. Try a stronger model, or a smaller task."
        self.finish(Aborted(status="failed", summary=summary))

    def _conclude(self, finish: Arguments) -> Effect:
        return Effect("Recorded.", [self.ending(self.result(finish))])

    def diff_so_far(self, dialogue: Dialogue) -> str:
        return self.diff(CompareTrees(before=self.start_tree, with_diff=True), dialogue)

    def diff(self, compare: Command, dialogue: Dialogue) -> str:
        diff = self.request(self.builder(), compare, Comparison).diff
        if len(diff) > DIFF_CHARACTERS:
            whole = dialogue.looking.host.keep(diff.encode(), "the job's diff")
            shown = diff[:DIFF_CHARACTERS].rpartition("\n")[0]
            lines = shown.count("\n") + 1
            diff = f"{shown}\n[Cut after line {lines}. Read on in {whole.address}.]"
        return tagged("diff", diff.rstrip("\n") or "No file has changed.")
