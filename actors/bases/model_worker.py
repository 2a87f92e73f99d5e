"""A worker that a model drives, until it calls its role's `finish`."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import ClassVar

from actors.bases.time_limit import TimeLimit
from actors.bases.worker import Worker
from actors.context.assignment import assignment
from actors.context.functions import with_functions
from actors.context.prompts import joined, prompt, tagged
from actors.step.ask_for import AskFor
from actors.step.calls import Effect
from actors.step.dialogue import Dialogue
from bus.messages.base import Command
from bus.messages.builder import CompareTrees, Comparison
from bus.messages.conversation import ToolFinished
from bus.messages.task import Aborted, Result, VerifierResult
from persistence.text import brief, read_text
from tools.guard.paths import may_show
from tools.host import Interrupted
from tools.masking import mask
from tools.read import Read
from tools.tool import Arguments, Tool, Workspace

IDLE_REPLIES = 3  # A model that only talks will not start to act.
MAX_TURNS = 500  # Ends a model that costs nothing, and so meets no budget, and never finishes.
DIFF_CHARACTERS = 40_000  # In a briefing; the rest is an artifact.
SMALL_DIFF_CHARACTERS = 8000  # Up to here, it comes with the functions around it.
MOVED = "The machine was lost before this call ended, so it has had no effect here."


class ModelWorker(Worker):
    tools: ClassVar[Sequence[type[Arguments]]]
    dialogue: Dialogue
    _unheard_move = False

    @cached_property
    def _time(self) -> TimeLimit:
        return TimeLimit(self)

    @abstractmethod
    def briefing(self, dialogue: Dialogue) -> str:
        """What this attempt is about. The conversation may hold earlier attempts."""

    @abstractmethod
    def result(self, finish: Arguments) -> Result: ...

    @abstractmethod
    def state_for(self, tool: str | None) -> str:
        """The role's state while `tool` runs; for None, while the model thinks."""

    def before_asking(self, dialogue: Dialogue) -> None:
        """The moment to tell the model news."""

    def conclude(self, finish: Arguments) -> Effect:
        return Effect("Recorded.", [self.ending(self.result(finish))])

    def stall(self, why: str) -> Result:
        summary, news = f"The {self.own.title} {why}.", self.dialogue.transcript.news
        for step in [s for s in news if isinstance(s, ToolFinished) and s.output.is_error][-1:]:
            summary += f" Its last `{step.name}` failed: {brief(step.output.text, 200)}"
        return Aborted(status="failed", summary=summary, stalled=True)

    def attempt(self) -> None:
        dialogue = Dialogue(self, self.own.started.conversation, self.tools, self._perform)
        self.dialogue = dialogue
        self.bus.timers.append(self._time.watch)
        if self.launch.name not in dialogue.transcript.reported:
            self._brief(dialogue)
        elif self.fresh_copy and (
            self.launch.node or self._move not in dialogue.transcript.reported
        ):
            self._unheard_move = True
        while not self.finished:
            if self.interrupted:
                dialogue.calls.dismiss()
                raise Interrupted
            self._step(dialogue)

    def abort(self) -> Aborted | None:
        return self._time.overrun() or super().abort()

    def finish(self, result: Result) -> None:
        if hasattr(self, "dialogue"):
            self.dialogue.calls.background.end_all()
            self.dialogue.recorder.flush()
        super().finish(result)

    @property
    def _move(self) -> str:
        return f"{self.launch.name}-moved-{len(self.own.moves)}"

    def _brief(self, dialogue: Dialogue) -> None:
        dialogue.calls.dismiss()  # Those that an earlier attempt made after its `finish`.
        system = prompt(f"{self.launch.role}/system", craft=prompt("context/craft"))
        tools = self.tools
        servers = self.job.started.servers
        if specialist := self.own.started.specialist:
            system = joined(system, specialist.prompt)
            wanted = specialist.tools
            tools = [t for t in tools if not (wanted and issubclass(t, Tool)) or t.name in wanted]
            servers = servers if not wanted or "mcp" in wanted else []
        dialogue.equip(system, tools, servers)
        dialogue.introduce(joined(self.task.created.goal, *self.task.words))
        if not dialogue.transcript.pinned:
            method = self.job.started.methods.get(self.launch.role)
            dialogue.say(joined(assignment(self.task, self.ledger), method or ""), pinned=True)
        if Read in tools and not dialogue.transcript.turns:
            gates = self.task.results(VerifierResult)[-1:]
            in_diff = [path for gate in gates for path in gate.receipt.changed]
            words = () if self.task.created.plan else self.task.words  # A part has its own share.
            dialogue.attach(joined(*words, self.task.created.goal), without=in_diff)
        dialogue.say(self.briefing(dialogue), self.launch.name)

    def _step(self, dialogue: Dialogue) -> None:
        transcript, job = dialogue.transcript, self.job
        most_turns = self.task.created.max_turns if self.launch.role == "executor" else 0
        if transcript.unanswered and self._unheard_move:  # They were meant for other files.
            dialogue.calls.dismiss(MOVED)
        elif transcript.unanswered:
            self.state = self.state_for(transcript.unanswered[0]["name"])
            dialogue.calls.answer_next()
        elif transcript.idle_replies >= IDLE_REPLIES:
            self.finish(self.stall("kept answering without calling a tool"))
        elif why := transcript.conduct.stalled:
            self.finish(self.stall(why))
        elif transcript.turns >= min(most_turns or MAX_TURNS, MAX_TURNS):
            self.finish(self.stall(f"had not finished after {transcript.turns} replies"))
        elif not transcript.awaits_reply:
            cut_off = transcript.reply and transcript.reply.truncated
            dialogue.say(prompt("step/cut_off" if cut_off else "step/nudge"))
        elif self.launch.name in job.pauses:
            self.state = "paused"
            with self.clock.standing_still():
                self.bus.poll()
        else:
            if self._unheard_move and not dialogue.may_be_asking:
                dialogue.say(prompt("step/moved", root=self.root), self._move)
                self._unheard_move = False
            if not dialogue.may_be_asking:
                self.before_asking(dialogue)
                self._show_images(dialogue)
                self._time.warn(dialogue, can_ask=AskFor in self.tools)
            self.state = self.state_for(None)
            dialogue.ask(job, self.task.id, self._tier())

    def _show_images(self, dialogue: Dialogue) -> None:
        for image in self.job.images:
            if (source := f"image-{image.hash}") not in dialogue.transcript.reported:
                dialogue.say("The user attached this.", source, pinned=True, images=[image])

    def _tier(self) -> str:
        if self.launch.role in ("executor", "debugger") and self.task.made_for("fresh look"):
            return "deep"
        return specialist.tier if (specialist := self.own.started.specialist) else ""

    def _perform(self, call: Arguments) -> Effect:
        if not isinstance(call, AskFor):
            self.dialogue.calls.background.end_all()
            self.bring_home()
            return self.conclude(call)
        if call.need == "deeper_model":
            return Effect("The deepest model that is set up goes on from here.")
        return self._time.extend(call.reason)

    # For briefings

    def diff_so_far(self, dialogue: Dialogue) -> str:
        return self.diff(CompareTrees(before=self.start_tree, with_diff=True), dialogue)

    def diff(self, compare: Command, dialogue: Dialogue) -> str:
        diff = self.ask_builder(compare, Comparison).diff
        if len(diff) < SMALL_DIFF_CHARACTERS:
            diff = with_functions(diff, partial(_readable, dialogue.looking))
        if len(diff) > DIFF_CHARACTERS:
            whole = dialogue.looking.host.keep(diff.encode(), "the job's diff")
            shown = diff[:DIFF_CHARACTERS].rpartition("\n")[0]
            lines = shown.count("\n") + 1
            diff = f"{shown}\n[Cut after line {lines}. Read on in {whole.address}.]"
        return tagged("diff", diff.rstrip("\n") or "No file has changed.")


def _readable(workspace: Workspace, path: str) -> str:
    root, policy = workspace.root, workspace.host.policy
    return mask(read_text(root / path)) if may_show(policy, root, path) else ""
