"""Carries out a model's calls: check, guard, run, answer. A restart repeats no effect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from actors.bases.member import Member
from actors.step.background import BackgroundCommands
from actors.step.hooks import Hooks
from actors.step.host import BusHost
from actors.step.recorder import Recorder
from bus.messages.base import Event
from bus.messages.conversation import (
    Block,
    ToolFinished,
    ToolOutput,
    ToolStarted,
)
from bus.messages.policy import Confinement
from tools.files import settle
from tools.guard.admission import admit
from tools.host import Interrupted
from tools.mcp import Mcp
from tools.sandbox.runners import Runners, own_confinement
from tools.shell import Shell
from tools.tool import UNKNOWN_OUTCOME, Arguments, Tool, ToolError, Workspace

INTERRUPTED = "The user interrupted this call; it may have run in part."
NOT_RUN = "Not run: the work had ended before this call."


@dataclass(frozen=True)
class Effect:
    """What one of a role's own calls comes to. Its events are committed with its result."""

    text: str
    events: Sequence[Event] = field(default_factory=tuple)


class Calls:
    def __init__(
        self,
        actor: Member,
        recorder: Recorder,
        tools: Sequence[type[Arguments]],
        perform: Callable[[Arguments], Effect],
        before_write: Callable[[], None],
    ) -> None:
        """`tools` are all that any epoch may offer; `perform` takes those that are no `Tool`."""
        self._actor, self._recorder, self._transcript = actor, recorder, recorder.transcript
        self._tools = {tool.name: tool for tool in tools} | {Mcp.name: Mcp}
        self._perform, self._before_write = perform, before_write
        self._host = BusHost(actor, recorder)
        self._runners = Runners(actor.root, self._host.wait)
        self.background = BackgroundCommands(self._transcript, self._host, self._runners)
        self.hooks = Hooks(actor, recorder, self._host, self._runners)

    def _workspace(self, confinement: Confinement) -> Workspace:
        runner = self._runners.get(confinement)
        seen, background = self._transcript.seen, self.background.started
        return Workspace(self._actor.root, self._host, runner, seen, confinement, background)

    @property
    def looking(self) -> Workspace:
        return self._workspace(own_confinement(self._host.policy))

    def answer_next(self) -> None:
        """Answer the first call that has no result."""
        call = self._transcript.unanswered[0]
        self._host.serve(call["id"], self._transcript.position)
        self._host.changing = call["id"] in self._transcript.started  # Before a restart.
        try:
            output = self._carry_out(call)
        except ToolError as error:
            output = ToolOutput(text=str(error), is_error=True)
        except Interrupted:
            output = ToolOutput(text=INTERRUPTED, is_error=True)
        self._host.end_change()
        if isinstance(output, Effect):
            self._answer(call, ToolOutput(text=output.text), *output.events)
        else:
            self._answer(call, output, may_defer=bool(self._actor.launch.node))

    def dismiss(self, why: str = "") -> None:
        """Answer the open calls without running them, since a history must answer every call."""
        for call in self._transcript.unanswered:
            text = INTERRUPTED if call["id"] in self._transcript.started else NOT_RUN
            self._answer(call, ToolOutput(text=why or text, is_error=True))

    def _carry_out(self, call: Block) -> ToolOutput | Effect:
        tool, id = self._check(call), call["id"]
        begun = id in self._transcript.started
        if begun and tool.recovery == "never":
            if isinstance(tool, Mcp):
                self._host.cancel_mcp()
            raise ToolError(UNKNOWN_OUTCOME)
        if (intent := self._transcript.intents.get(id)) and (done := settle(self.looking, intent)):
            assert isinstance(tool, Tool)
            return self.hooks.after(tool, id, done, writes=True)
        context = "" if begun else self.hooks.before(tool, id)
        clearance = admit(tool, self._actor.launch.role, self.looking)
        if clearance.writes:
            self._before_write()
        if isinstance(tool, Shell) and tool.background:
            self.background.before_start(clearance.writes)
        elif clearance.writes and tool.recovery == "never":  # An edit begins its own as it writes.
            self._host.begin_change()
        if not begun:
            self._note_start(tool, id)
        if not isinstance(tool, Tool):
            return self._perform(tool)
        output = tool.run(self._workspace(clearance.confinement))
        return self.hooks.after(tool, id, output, clearance.writes, context)

    def _note_start(self, tool: Arguments, id: str) -> None:
        """What must never be repeated is in the journal before it runs."""
        once = tool.recovery == "never"
        self._recorder.held.append(
            ToolStarted(
                conversation=self._recorder.conversation,
                call=id,
                name=tool.name,
                subject=tool.subject,
                unknown_effects=once,
            )
        )
        if once:
            self._recorder.commit()

    def _check(self, call: Block) -> Arguments:
        epoch, reply = self._transcript.epoch, self._transcript.reply
        assert epoch and reply
        if fault := reply.broken_calls.get(call["id"]):
            raise ToolError(fault)
        offered = [spec.name for spec in epoch.tools if spec.name in self._tools]
        if call["name"] not in offered:
            raise ToolError(f"You have no tool {call['name']!r}. Use {', '.join(offered)}.")
        return self._tools[call["name"]].parse(call["input"])

    def _answer(
        self, call: Block, output: ToolOutput, *along: Event, may_defer: bool = False
    ) -> None:
        finished = ToolFinished(
            conversation=self._recorder.conversation,
            position=self._transcript.position,
            call=call["id"],
            name=call["name"],
            output=output,
        )
        self._recorder.commit(finished, *along, defer=may_defer and not along)
