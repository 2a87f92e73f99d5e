"""A role's conversation with its model: what the model is told, and how it is asked.

A step is one `ask`, then `calls.answer_next` for each call in the reply. `recorder` keeps both in
the journal, and `compaction` keeps the whole within the model's window.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache

from actors.bases.member import Member
from actors.context.assembly import Context, assemble, rule_news
from actors.context.named import named_files
from actors.context.prompts import joined, prompt
from actors.context.rules import Rules
from actors.jobs.ledger import Job
from actors.step.bookmark import Bookmark
from actors.step.calls import Calls, Effect
from actors.step.compaction import Compaction
from actors.step.conduct import NUDGE_AT
from actors.step.recorder import Recorder
from actors.step.transcript import NUDGE
from bus.client import Refused
from bus.messages.base import Event, Failure
from bus.messages.context import Remember, Remembered
from bus.messages.conversation import (
    Ask,
    EpochOpened,
    Image,
    MessageAdded,
    ModelRefused,
    Notice,
    Told,
    ToolSpec,
)
from bus.messages.job import JobPaused
from persistence.layout import Project
from tools.host import Interrupted
from tools.mcp import Mcp
from tools.read import Read
from tools.tool import Arguments, Workspace

ABOUT_CHARACTERS = 2000  # Of a request, to look up what is known about it.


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
        self._actor, self.conversation = actor, conversation
        self._bookmark = bookmark
        self.recorder = Recorder(actor, conversation, bookmark)
        self.transcript = self.recorder.transcript
        self.calls = Calls(actor, self.recorder, tools, perform, before_write)
        self.compaction = Compaction(actor, self.recorder, self._context)
        actor.turns, actor.tokens = self.transcript.turns, self.transcript.tokens
        # The gateway may still be writing the reply that our predecessor asked for.
        self.may_be_asking = self.transcript.awaits_reply
        # The user edits them in the checkout, which a node does not have.
        self._rules = Rules(actor.root if actor.launch.node else Project(actor.root).origin.root)

    @property
    def looking(self) -> Workspace:
        """For what the runtime itself finds out."""
        return self.calls.looking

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
            self.recorder.commit(
                EpochOpened(conversation=name, epoch=0, role=role, system=system, tools=specs)
            )
        elif (old.system, old.tools) != (system, specs):
            self.recorder.reopen(system=system, tools=specs)

    def rewind(self, position: int) -> None:
        """Branch: a new epoch leaves out the turns from `position` on, and any summary of them."""
        earlier = (each for each in self.transcript.condensations[::-1] if each.cut <= position)
        self.recorder.reopen(rewound_to=position, condensed=next(earlier, None))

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
        self.recorder.commit(*along, message)
        self.may_be_asking = False

    def attach(self, request: str, without: Collection[str] = ()) -> None:
        """Saves the round of reading the files that it names, unless a hook has a say in reads."""
        found = named_files(request, self.looking, without)
        if found.text and not any(
            self.calls.hooks.watch(Read.parse({"path": path})) for path in found.seen
        ):
            name, position = self.conversation, self.transcript.position
            self.recorder.commit(
                MessageAdded(conversation=name, position=position, text=found.text, seen=found.seen)
            )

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
            transcript.apply(self.recorder.request(ask, ask_id))
            # A summary that is stored before the bookmark and taken after it would be missed.
            if self._bookmark and not self.compaction.is_under_way:
                self._bookmark.advance(transcript)
        except (Refused, Interrupted) as error:
            self.recorder.catch_up()  # The reply may have been stored all the same.
            kind, name = isinstance(error, Refused) and error.failure.kind, self._actor.launch.name
            if kind == "budget":
                self.recorder.commit(
                    JobPaused(job=job.id, actor=name, reason=str(error), resumes=resumes)
                )
            elif kind != "overflow" or not self.compaction.after_overflow(job.id):
                raise
        self._actor.bus.cause = ask_id
        self._actor.turns, self._actor.tokens = transcript.turns, transcript.tokens

    def give_up(self, failure: Failure, *along: Event) -> None:
        place = self.transcript.position
        self.recorder.commit(
            ModelRefused(conversation=self.conversation, position=place, failure=failure), *along
        )

    def _prepare(self, job: Job) -> None:
        transcript, conduct = self.transcript, self.transcript.conduct
        if self.compaction.is_due:  # The compactor reads the journal.
            self.recorder.flush()
        self.compaction.before_asking(job.id)
        if news := rule_news(self._current_rules(), transcript.known_rules):
            self.say(news.text, told=news.told)
        for text, source in self.calls.background.news():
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
        return assemble(self.looking, self._current_rules(), remembered.layers, session)
