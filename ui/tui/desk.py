"""The TUI at one session: it sends the user's commands, and keeps the screen true to the events."""

import asyncio
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Literal, TypeVar

from actors.runtime.cluster import Cluster, ClusterGone
from bus.client import Refused
from bus.messages.base import Cancel, Command, Done, Message
from bus.messages.builder import RunCommand
from bus.messages.cluster import StartActor
from bus.messages.conversation import ChooseModel, Image
from bus.messages.evidence import Artifact
from bus.messages.goal import GoalTerms
from bus.messages.job import AttendJob, Interrupt, SetMode, Submit, Terms
from bus.messages.policy import Confinement, Policy
from bus.messages.store import Page, Recap, Recorded
from persistence.errors import ConfigError
from persistence.layout import Session
from persistence.settings.budget import parse_budget
from persistence.settings.models import MissingKey
from persistence.settings.permissions import load_policy, refuse_shipped_state
from persistence.settings.tuning import load_config
from tools.guard.notices import protection_notices
from ui.connection import USER_ERRORS, Connection
from ui.images import pictures_for
from ui.items import Call, Item, Listing, Note
from ui.launch import models_for, start_cluster
from ui.logbook import log_failure
from ui.projection import Projection
from ui.sessions import discard_if_unused, session_of
from ui.terms import refuse_if_too_long, terms_now
from ui.tui import commands, custom
from ui.tui.first_start import set_up_a_model
from ui.tui.screen import Screen

if TYPE_CHECKING:
    from ui.tui.app import AirApp

RECAP_EVENTS = 240  # Shown on attaching, and added by each page back.
SETTLE_SECONDS = 0.02

Answer = TypeVar("Answer", bound=Message)


class Desk:
    def __init__(self, app: "AirApp") -> None:
        self.app, self.opening, self.project = app, app.opening, app.opening.project
        self.screen = Screen(self)
        self.connection: Connection | None = None
        self.leaving = False
        self.expansion: asyncio.Task[str] | None = None  # Of the latest custom command.
        self.chosen_mode = self.opening.permissions  # It outranks the files.
        self._chosen_nodes = self.opening.on  # As `--on` takes them; None for the files'.
        self._turn = asyncio.Lock()  # What the user enters takes effect in that order.
        self.budget = Terms().budget  # Of each request.
        self._told: list[str] = []
        self._paged_to = 0  # The transcript holds every event after this one.

    @property
    def view(self) -> Projection:
        return self.screen.facts.view

    @property
    def session(self) -> Session:
        assert self.connection
        return self.connection.cluster.session

    @property
    def busy(self) -> bool:
        ledger = self.view.ledger
        working = ledger.open_job or ledger.unheard or ledger.running_commands
        return bool(working and self.connection and self.connection.alive)

    def paint(self) -> None:
        self.screen.paint()

    def show(self, item: Item) -> None:
        self.app.transcript.show([item])

    def policy(self) -> Policy:
        """Read afresh, so that a change to the files holds from the next message on."""
        self._show_policy(policy := load_policy(self.project, self.chosen_mode))
        return policy

    def _show_policy(self, policy: Policy) -> None:
        notices = protection_notices(self.project, policy)
        for notice in notices:
            if notice not in self._told:
                self.show(Note(text=notice, level="warning"))
        self._told, self.screen.facts.permissions = notices, policy.mode
        self.paint()

    def choose_nodes(self, names: str | None) -> list[str]:
        self.screen.facts.nodes = nodes = load_config(self.project).nodes_named(names)
        self._chosen_nodes = names
        self.paint()
        return nodes

    async def guarded(self, work: Awaitable[object]) -> None:
        try:
            await work
        except USER_ERRORS as error:
            self.show(Note(text=str(error) or "The session has stopped.", level="warning"))

    # Opening and leaving

    async def begin(self) -> None:
        opening = self.opening
        custom.offer(self)
        try:
            if opening.budget:
                self.budget = parse_budget(opening.budget)
            if opening.on:  # Before a session is made for it.
                load_config(self.project).nodes_named(opening.on)
            wanted = opening.session
            session = None if wanted is None else session_of(self.project, wanted)
            if not await self._open_with_a_key(session):
                return
            for problem in self.app.preferences.problems:
                self.show(Note(text=problem, level="warning"))
            self.policy()
            await self.guarded(self._show_nodes())
            if opening.model:
                await self.ask("gateway", ChooseModel(model=opening.model), Done)
            if opening.direct is not None:
                await self.ask("main", SetMode(direct=opening.direct), Recorded)
            if opening.prompt:
                await self.submit(opening.prompt)
        except USER_ERRORS as error:
            log_failure("chat", error, str(error))
            self.app.exit(f"air: {error}", 2 if isinstance(error, ConfigError | Refused) else 1)

    async def _show_nodes(self) -> None:
        self.choose_nodes(self._chosen_nodes)

    async def _open_with_a_key(self, session: Session | None) -> bool:
        while True:
            try:
                await self.open(session)
                return True
            except MissingKey as missing:
                if not await set_up_a_model(self.app, missing):
                    return False

    async def open(self, session: Session | None) -> None:
        """Go to that session, or to a new one. The one before is left only once that has worked."""
        cluster, model = await asyncio.to_thread(self._reach, session)
        await self.leave()
        self.connection = Connection(cluster, "tui", self.screen.arrived, self._ended)
        recap = await self.ask("store", Recap(events=RECAP_EVENTS), Page)
        self._paged_to = recap.head
        self.screen.begin(cluster.session, model, recap)
        self.connection.follow(max((entry.seq for entry in recap.events), default=0))
        if self.opening.notice:
            self.show(Note(text=self.opening.notice))
        elif not self.view.ledger.jobs:
            self.show(Listing(title=commands.WELCOME, rows=commands.FIRST_STEPS))
        if self.view.ledger.open_job and not self.opening.observe:
            await self.ask("main", AttendJob(), Message)

    def _reach(self, session: Session | None) -> tuple[Cluster, str]:
        refuse_shipped_state(self.project)
        recorded = self.opening.recorded
        models = recorded or models_for(session, self.opening.model)
        cluster = Cluster.find(session) if session else None
        if cluster is None and session and self.opening.observe:
            raise ConfigError(f"Session {session.id} is not running. Open it with `air attach`.")
        cluster = cluster or start_cluster(self.project, session, models, tied=bool(recorded))
        cluster.attend()
        return cluster, models.default

    async def leave(self, *, stop: bool = False) -> None:
        """An idle cluster ends unless another front end is attached; a busy one needs `stop`."""
        if self.connection is None:
            return
        busy, connection, self.connection = self.busy, self.connection, None
        await connection.close()
        cluster = connection.cluster
        if self.opening.observe or (busy and not stop):
            cluster.leave()
        elif await asyncio.to_thread(cluster.stop, if_alone=not stop):
            discard_if_unused(cluster.session, self.view.ledger)

    def _ended(self, reason: str) -> None:
        self.screen.catch_up()
        again = "" if self.opening.observe else " Your next message starts it again."
        self.show(Note(text=f"{reason or 'The session has been stopped.'}{again}", level="warning"))
        self.paint()

    # Commands

    async def ask(self, to: str, command: Command, kind: type[Answer], id: str = "") -> Answer:
        if self.connection is None:
            raise ClusterGone("The session has been left.")
        return await self.connection.ask(to, command, kind, id)

    async def ask_builder(self, command: Command, kind: type[Answer]) -> Answer:
        if isinstance(command, RunCommand):
            command = command.model_copy(update={"confinement": self._confinement(command)})
        await self.ask("supervisor", StartActor(name="builder", role="builder"), Done)
        return await self.ask("builder", command, kind)

    def _confinement(self, command: RunCommand) -> Confinement:
        """What the user types after ! is their own, and runs as it would in their shell."""
        from tools.sandbox.runners import build_confinement

        if command.tool == "shell":
            return Confinement(sandboxed=False)
        return build_confinement(self.policy())

    async def enter(self, text: str, queued: bool) -> None:
        command, argument = commands.find(text, self.project, queued)
        if self.opening.observe and not (command and command.observers):
            raise ConfigError("This TUI only observes. Attach without --observe to take part.")
        try:
            async with self._turn:
                if self.leaving:
                    return
                stopped = self.connection and not self.connection.alive
                if stopped and not self.opening.observe and not (command and command.offline):
                    await self.open(self.session)
                if command is None:
                    await self.submit(text, queued=queued)
                elif not command.lingers:
                    await command.run(self, argument)
            if command and command.lingers:
                await command.run(self, argument)
        except USER_ERRORS:
            if command is None:  # Nothing that was typed is lost.
                self.app.prompt.text = "\n".join(filter(None, [text, self.app.prompt.text]))
            raise

    async def submit(
        self,
        text: str,
        *,
        queued: bool = False,
        review: bool = False,
        goal: GoalTerms | Literal["resume"] | None = None,
    ) -> None:
        refuse_if_too_long(text)
        terms = terms_now(
            self.project, self.chosen_mode, self._chosen_nodes, budget=self.budget, attended=True
        )
        self.screen.facts.nodes = terms.nodes
        self._show_policy(terms.policy)
        images = await self._attach(text, terms.policy)
        message = Submit(
            text=text, terms=terms, queued=queued, review=review, goal=goal, images=images
        )
        seq = (await self.ask("main", message, Recorded)).seqs[-1]
        ledger = self.view.ledger
        # Until its job shows, an interrupt would find nothing to end.
        while self.connection and self.connection.alive:
            if self.screen.seq >= seq and (ledger.open_job or not ledger.unheard):
                return
            await asyncio.sleep(SETTLE_SECONDS)

    async def _attach(self, text: str, policy: Policy) -> list[Image]:
        notes: list[str] = []
        pictures = await asyncio.to_thread(
            pictures_for, text, [self.project.root], notes.append, (), policy
        )
        for picture in pictures:
            await self.ask("store", picture.keep, Artifact)
        for note in notes:
            self.show(Note(text=note, level="warning"))
        return [picture.image for picture in pictures]

    async def interrupt(self) -> None:
        """The user's own commands if any run, or else the job."""
        if self.expansion and self.expansion.cancel():  # It holds the turn.
            return
        async with self._turn:
            if self.opening.observe or not self.busy:
                return
            own = list(self.view.ledger.running_commands)
            for id in own:
                await self.ask("builder", Cancel(command=id), Done)
            if not own:
                await self.ask("main", Interrupt(), Message)

    async def after_leader(self, key: str) -> None:
        if command := next((each for each in commands.COMMANDS if each.leader == key), None):
            await self.enter(f"/{command.name}", False)

    async def page_back(self) -> None:
        transcript = self.app.transcript
        async with self._turn:
            if transcript.trimmed:
                transcript.trimmed = False
                self._paged_to = next((item.seq - 1 for item in transcript.items if item.seq), 0)
            if self._paged_to and transcript.scroll_y == 0:
                earlier = Recap(events=RECAP_EVENTS, before=self._paged_to + 1)
                page = await self.ask("store", earlier, Page)
                self._paged_to = page.head
                # A call that ends on a later page is shown there.
                items = self.screen.items_of(page, Projection())
                transcript.prepend(i for i in items if not isinstance(i, Call) or i.output)
