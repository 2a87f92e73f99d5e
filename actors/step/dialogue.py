"""The model step that every role shares: ask, check, run the tools, record."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from actors.context.assembly import Context, assemble, rule_news
from actors.context.prompts import joined, prompt
from actors.context.rules import Rules
from actors.ledger import Job
from actors.member import Member
from actors.step.background import Minder
from actors.step.bookmark import Bookmark
from actors.step.compaction import Compaction
from actors.step.conduct import NUDGE_AT
from actors.step.hooks import Hooks
from actors.step.host import BusHost
from actors.step.transcript import NUDGE, Transcript
from bus.client import Refused
from bus.messages.base import Event, Failure, Message
from bus.messages.context import Remember, Remembered
from bus.messages.conversation import (
    Ask,
    Block,
    EpochOpened,
    Image,
    MessageAdded,
    ModelRefused,
    ModelReplied,
    Notice,
    Step,
    Told,
    ToolFinished,
    ToolOutput,
    ToolSpec,
    ToolStarted,
)
from bus.messages.job import JobPaused
from bus.messages.policy import Confinement
from bus.messages.store import Fetch, Record, Recorded
from persistence.layout import Project
from tools.files import settle
from tools.guard.admission import admit
from tools.host import Interrupted
from tools.mcp import Mcp
from tools.sandbox.runners import Runners, own_confinement
from tools.shell import Shell
from tools.tool import UNKNOWN_OUTCOME, Arguments, Tool, ToolError, Workspace

INTERRUPTED = "The user interrupted this call; it may have run in part."
NOT_RUN = "Not run: the work had ended before this call."
ABOUT_CHARACTERS = 2000  # Of a request, to look up what is known about it.


@dataclass(frozen=True)
class Effect:
    """What one of a role's own calls comes to. Its events are committed with its result."""

    text: str
    events: Sequence[Event] = field(default_factory=tuple)


@cache
def spec_of(tool: type[Arguments]) -> ToolSpec:
    return tool.spec()


class Dialogue:
    def __init__(
        self,
        actor: Member,
        conversation: str,
        tools: Sequence[type[Arguments]],
        perform: Callable[[Arguments], Effect],
        before_write: Callable[[], None] = lambda: None,
        bookmark: Bookmark | None = None,
    ) -> None:
        """`tools` are all that any epoch may offer; `perform` takes those that are no `Tool`."""
        self._actor, self.conversation = actor, conversation
        self._tools = {tool.name: tool for tool in tools} | {Mcp.name: Mcp}
        self._perform, self._before_write = perform, before_write
        self._bookmark = bookmark
        self.transcript = self._from_bookmark() or self._fold(Transcript(), self._steps())
        actor.turns, actor.tokens = self.transcript.turns, self.transcript.tokens
        # The gateway may still be writing the reply that our predecessor asked for.
        self.may_be_asking = self.transcript.awaits_reply
        self._host = BusHost(actor, conversation, self._commit)
        self._runners = Runners(actor.root, self._host.wait)
        self.minder = Minder(self.transcript, self._host, self._runners)
        self.hooks = Hooks(
            actor, conversation, self.transcript, self._host, self._runners, self._commit
        )
        # The user edits them in the checkout, which a node does not have.
        self._rules = Rules(actor.root if actor.launch.node else Project(actor.root).origin.root)
        self._deferred: list[Event] = []  # In the transcript, but not yet in the journal.
        self.compaction = Compaction(
            actor, conversation, self.transcript, self._context, self._reopen
        )

    def workspace(self, confinement: Confinement) -> Workspace:
        runner = self._runners.get(confinement)
        seen, background = self.transcript.seen, self.minder.background
        return Workspace(self._actor.root, self._host, runner, seen, confinement, background)

    @property
    def looking(self) -> Workspace:
        """For what the runtime itself finds out."""
        return self.workspace(own_confinement(self._host.policy))

    def equip(
        self, system: str, tools: Sequence[type[Arguments]], servers: Sequence[str] = ()
    ) -> None:
        """Open a new epoch, unless this one has that prompt, those tools and those MCP servers."""
        if servers:
            system = joined(system, prompt("step/servers", servers=", ".join(servers)))
            tools = (*tools, Mcp)
        old, specs = self.transcript.epoch, [spec_of(tool) for tool in tools]
        if old is None:
            name, role = self.conversation, self._actor.model_role
            self._commit(
                EpochOpened(conversation=name, epoch=0, role=role, system=system, tools=specs)
            )
        elif (old.system, old.tools) != (system, specs):
            self._reopen(system=system, tools=specs)

    def rewind(self, position: int) -> None:
        """Branch: a new epoch leaves out the turns from `position` on, and any summary of them."""
        earlier = (each for each in self.transcript.condensations[::-1] if each.cut <= position)
        self._reopen(rewound_to=position, condensed=next(earlier, None))

    def introduce(self, about: str) -> None:
        """Begin a new conversation with the assembled context."""
        if not self.transcript.position:
            context = self._context(about)
            self.say(context.text, told=context.told)

    def say(
        self,
        text: str,
        source: str = "",
        *along: Event,
        pinned: bool = False,
        told: Told | None = None,
        images: Sequence[Image] = (),
    ) -> None:
        message = MessageAdded(
            conversation=self.conversation,
            position=self.transcript.position,
            text="\n".join([text, *(image.caption for image in images)]),
            source=source,
            pinned=pinned,
            told=told,
            images=list(images),
        )
        self._commit(*along, message)
        self.may_be_asking = False

    def ask(self, job: Job, task: str = "", tier: str = "") -> None:
        """Returns with a reply, room for another try, or the job paused. Else it raises."""
        transcript, conduct, resumes = self.transcript, self.transcript.conduct, job.resumes
        if not self.may_be_asking:
            self._prepare(job)
        assert transcript.epoch, "equip comes first"
        self.may_be_asking, why = False, conduct.needs_depth(job.words)
        ask = Ask(
            conversation=self.conversation,
            job=job.id,
            role=transcript.epoch.role,
            task=task,
            tier="deep" if why else tier,
            why=why,
            resumes=resumes,
            epoch=transcript.epoch.epoch,
            since=transcript.epoch.cut,
            position=transcript.position,
            news=list(transcript.news),
        )
        ask_id = f"{self.conversation}@{ask.epoch}.{ask.position}"  # The same after a restart.
        try:
            transcript.apply(self._request(ask, ask_id))
            # A summary that is stored before the bookmark and taken after it would be missed.
            if self._bookmark and not self.compaction.is_under_way:
                self._bookmark.advance(transcript)
        except (Refused, Interrupted) as error:
            self._catch_up()  # The reply may have been stored all the same.
            kind, name = isinstance(error, Refused) and error.failure.kind, self._actor.launch.name
            if kind == "budget":
                self._commit(JobPaused(job=job.id, actor=name, reason=str(error), resumes=resumes))
            elif kind != "overflow" or not self.compaction.after_overflow(job.id):
                raise
        self._actor.bus.cause = ask_id
        self._actor.turns, self._actor.tokens = transcript.turns, transcript.tokens

    def record(self, *events: Event) -> None:
        self._commit(*events)

    def give_up(self, failure: Failure, *along: Event) -> None:
        place = self.transcript.position
        self._commit(
            ModelRefused(conversation=self.conversation, position=place, failure=failure), *along
        )

    def act(self) -> None:
        """Answer the first call that has no result."""
        call = self.transcript.unanswered[0]
        self._host.serve(call["id"], self.transcript.position)
        self._host.changing = call["id"] in self.transcript.started  # Before a restart.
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

    def dismiss_calls(self, why: str = "") -> None:
        """Answer the open calls without running them, since a history must answer every call."""
        for call in self.transcript.unanswered:
            text = INTERRUPTED if call["id"] in self.transcript.started else NOT_RUN
            self._answer(call, ToolOutput(text=why or text, is_error=True))

    def _request(self, ask: Ask, id: str) -> ModelReplied:
        batch, self._deferred = self._deferred, []
        if batch:
            recording = self._actor.bus.send("store", Record(events=[*batch]))
            try:
                return self._actor.request("gateway", ask, ModelReplied, id)
            except Refused as refused:
                if refused.failure.kind != "conflict":  # Or else it has overtaken the record.
                    raise
            finally:
                self._actor.bus.await_answer(recording, Recorded)
        return self._actor.request("gateway", ask, ModelReplied, id)

    def _prepare(self, job: Job) -> None:
        transcript, conduct = self.transcript, self.transcript.conduct
        if self.compaction.is_due:  # The compactor reads the journal.
            self.flush()
        self.compaction.before_asking(job.id)
        if news := rule_news(self._current_rules(), transcript.known_rules):
            self.say(news.text, told=news.told)
        for text, source in self.minder.news():
            self.say(text, source)
        if conduct.circles >= NUDGE_AT and not conduct.nudged:
            self.say(prompt("step/circles", times=conduct.circles), NUDGE)

    def _current_rules(self) -> dict[str, str]:
        return self._rules.current(self.transcript.touched, self.transcript.folders)

    def _context(self, about: str = "") -> Context:
        actor = self._actor
        about = about or next(reversed(self.transcript.pinned.values()), "")
        order = Remember(role=actor.model_role, about=about[:ABOUT_CHARACTERS])
        remembered = actor.bus.call("store", order, Remembered)
        if remembered.notices:
            actor.commit(*(Notice(text=text) for text in remembered.notices))
        session = actor.ledger.earlier_words if actor.task_id else []  # Main has heard them itself.
        return assemble(
            self.looking, self._rules.root, self._current_rules(), remembered.layers, session
        )

    def _reopen(self, **changes: object) -> None:
        old = self.transcript.epoch
        assert old, "equip comes first"
        new = old.model_copy(update={"epoch": old.epoch + 1, "rewound_to": None, **changes})
        self._commit(new.model_copy(update={"shrunk": self.transcript.room.shrinking(old, new)}))

    def _carry_out(self, call: Block) -> ToolOutput | Effect:
        tool, id = self._check(call), call["id"]
        begun = id in self.transcript.started
        if begun and tool.recovery == "never":
            if isinstance(tool, Mcp):
                self._host.cancel_mcp()
            raise ToolError(UNKNOWN_OUTCOME)
        if (intent := self.transcript.intents.get(id)) and (done := settle(self.looking, intent)):
            assert isinstance(tool, Tool)
            return self.hooks.after(tool, id, done, writes=True)
        context = "" if begun else self.hooks.before(tool, id)
        clearance = admit(tool, self._actor.launch.role, self.looking)
        if clearance.writes:
            self._before_write()
        if isinstance(tool, Shell) and tool.background:
            self.minder.before_start(clearance.writes)
        elif clearance.writes and tool.recovery == "never":  # An edit begins its own as it writes.
            self._host.begin_change()
        if not begun:
            started = ToolStarted(
                conversation=self.conversation, call=id, name=tool.name, subject=tool.subject
            )
            self._host.unrecorded.append(started)
            if tool.recovery == "never":
                self._commit()
        if not isinstance(tool, Tool):
            return self._perform(tool)
        output = tool.run(self.workspace(clearance.confinement))
        return self.hooks.after(tool, id, output, clearance.writes, context)

    def _check(self, call: Block) -> Arguments:
        epoch, reply = self.transcript.epoch, self.transcript.reply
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
            conversation=self.conversation,
            position=self.transcript.position,
            call=call["id"],
            name=call["name"],
            output=output,
        )
        self._commit(finished, *along, defer=may_defer and not along)

    def _commit(self, *events: Event, defer: bool = False) -> None:
        """What is deferred leaves with the next commit or request, which saves a round trip."""
        # An edit that was cut short before its write is made again, with the same intent.
        new = (event for event in events if event not in self.transcript.intents.values())
        batch, self._host.unrecorded = [*self._host.unrecorded, *new], []
        self._deferred += batch
        if self._deferred and not defer:
            self.flush()
        for event in batch:
            if isinstance(event, Step):
                self.transcript.apply(event)

    def flush(self) -> None:
        batch, self._deferred = self._deferred, []
        if batch:
            self._actor.commit(*batch)

    def _catch_up(self) -> None:
        steps = self._steps(since=self.transcript.position)
        self._fold(self.transcript, (step for step in steps if isinstance(step, ModelReplied)))

    def _from_bookmark(self) -> Transcript | None:
        """None if the journal lacks its reply, as it may after a power cut."""
        if not (self._bookmark and (marked := self._bookmark.load()) and marked.reply):
            return None
        steps = self._steps(since=marked.reply.position)
        return self._fold(marked, steps) if marked.reply in steps else None  # `in` reads up to it.

    def _steps(self, since: int = 0) -> Iterator[Message]:
        query = Fetch(conversation=self.conversation, since=since)
        return (entry.message for entry in self._actor.bus.fetch(query))

    @staticmethod
    def _fold(transcript: Transcript, steps: Iterator[Message]) -> Transcript:
        for step in steps:
            transcript.apply(step)
        return transcript
