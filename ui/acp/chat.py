"""An editor at one session: its cluster, its mode and its turns."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

from acp import Client

from actors.jobs.ledger import Job
from actors.runtime.cluster import ClusterGone
from bus.messages.base import Done, Envelope, Message
from bus.messages.conversation import Budget, ChooseModel
from bus.messages.evidence import Artifact
from bus.messages.job import AttendJob, Interrupt, SetMode, Submit, Terms
from bus.messages.policy import Mode, Policy
from bus.messages.store import Fetch, Recorded
from persistence.layout import Project, Session
from persistence.settings.mcp_servers import set_session_servers
from persistence.settings.models import load_keys, load_models, require_keys
from persistence.settings.permissions import load_policy, mode_named
from persistence.settings.tuning import load_config
from tools.guard.notices import protection_notices
from ui.acp.prompts import Prompt, contents
from ui.acp.relay import Relay, Turn
from ui.connection import Connection
from ui.journal import stored
from ui.launch import cluster_for
from ui.sessions import discard_if_unused
from ui.terms import terms_now

StopReason = Literal["end_turn", "max_turn_requests", "cancelled"]
Expansion = Callable[[Policy], Awaitable[Prompt]]
UNFINISHED = "This job is unfinished, and goes on with your next message."
PAUSED = "Send a message to go on with a new budget."


@dataclass(frozen=True)
class Options:
    direct: bool | None
    model: str | None
    budget: Budget
    permissions: Mode | None


class Chat:
    def __init__(
        self, editor: Client, project: Project, session: Session, options: Options, mode: Mode
    ) -> None:
        self.project, self.session, self.mode = project, session, mode
        self.relay = Relay(editor, session.id, project.root)
        self._view, self._budget = self.relay.narrator.view, options.budget
        self._direct, self._model = options.direct, options.model  # Until they have been set.
        self._reaching = asyncio.Lock()
        self._owned = self._closed = self._used = False
        self._expansions: set[asyncio.Future[Prompt]] = set()
        self._notices: list[str] = []

    # Opening and leaving

    @classmethod
    async def start(cls, editor: Client, project: Project, options: Options) -> Self:
        load_config(project)  # Now, and not only at the first prompt.
        mode = load_policy(project, options.permissions).mode
        cluster, _ = await asyncio.to_thread(cluster_for, project, None, options.model, tied=True)
        chat = cls(editor, project, cluster.session, options, mode)
        chat.relay.attach(cluster)
        chat._owned = True
        return chat

    async def load(self, *, replay: bool) -> None:
        """It needs no cluster, so that looking at an unfinished job does not carry it on."""
        self._used = True
        await self.relay.recall(await asyncio.to_thread(_history, self.session), aloud=replay)
        if job := self._view.ledger.open_job:  # It keeps its mode, so the editor must show that.
            self.mode = job.policy.mode
            if replay:
                await self.relay.tell(*self.relay.narrator.cut_short())
                await self.relay.say(UNFINISHED)

    async def _reach(self) -> Connection:
        async with self._reaching:
            if self._closed:
                raise ClusterGone
            if self.relay.connection and self.relay.alive:
                return self.relay.connection
            await self._disconnect()
            cluster, self._owned = await asyncio.to_thread(
                cluster_for, self.project, self.session, self._model, tied=True
            )
            return self.relay.attach(cluster)

    async def _disconnect(self) -> None:
        if cluster := await self.relay.detach():
            await asyncio.to_thread(cluster.stop if self._owned else cluster.leave)

    async def leave(self) -> None:
        """A cluster that we have started stops, and its job can be resumed."""
        async with self._reaching:
            self._closed = True
            await self._disconnect()

    async def close(self) -> None:
        """Editors open a session whenever their panel does, so an unused one is removed."""
        await self.leave()
        if not self._view.ledger.open_job:  # They may hold keys, and the editor gives them again.
            set_session_servers(self.project, self.session, {})
        if not self._used:
            discard_if_unused(self.session, self._view.ledger)

    # What the user does

    async def choose_mode(self, name: str) -> None:
        self.mode = mode_named(name)
        if (job := self._view.ledger.open_job) and job.policy.mode != self.mode:
            await self.relay.say(f"The running job stays in {job.policy.mode} mode until it ends.")

    @property
    def model(self) -> str:
        return self._model or self._view.status.model or load_models().default

    async def choose_model(self, name: str) -> None:
        """It holds from the next message on, so that choosing starts no cluster."""
        models = load_models(name)
        require_keys(models, load_keys(models))
        self._model = name

    async def cancel(self) -> None:
        """Returns when every turn has ended."""
        for turn in (turns := list(self.relay.turns.values())):
            turn.cancelled = True
        for expansion in self._expansions:
            expansion.cancel()
        await self.relay.wake()
        for turn in turns:
            await turn.ended.wait()

    async def turn(
        self, prompt: Prompt | Expansion, *, direct: bool | None = None, review: bool = False
    ) -> StopReason:
        """A prompt that comes during another's turn steers that job, and both end with it."""
        id, turn = f"acp-{os.urandom(6).hex()}", Turn()
        self.relay.turns[id] = turn
        self.relay.narrator.begin_reply()

        async def take() -> StopReason:
            try:
                return await self._take(id, turn, prompt, direct, review)
            except (ClusterGone, asyncio.CancelledError):
                if turn.cancelled or self._closed:
                    return "cancelled"
                raise
            finally:
                self.relay.turns.pop(id).ended.set()

        work = asyncio.create_task(take())
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:  # By `$/cancel_request`, which must end the job too.
            await self.cancel()
            return await work

    async def _take(
        self, id: str, turn: Turn, prompt: Prompt | Expansion, direct: bool | None, review: bool
    ) -> StopReason:
        terms = await self._terms()
        if not isinstance(prompt, Prompt):
            if turn.cancelled:
                return "cancelled"
            self._expansions.add(expansion := asyncio.ensure_future(prompt(terms.policy)))
            expansion.add_done_callback(self._expansions.discard)
            prompt = await expansion
        notes: list[str] = []
        text, pictures = await asyncio.to_thread(
            contents, prompt, self.project.root, terms.policy, notes.append
        )
        for note in notes:
            await self.relay.say(note)
        connection = await self._reach()
        await self._settle_choices(connection, direct)
        if direct is not None and not text:
            return "end_turn"
        if self._view.ledger.open_job:
            await connection.ask("main", AttendJob(), Message)
        for picture in pictures:
            await connection.ask("store", picture.keep, Artifact)
        images = [picture.image for picture in pictures]
        self._used, message = True, Submit(text=text, terms=terms, review=review, images=images)
        await self.relay.reach(await connection.ask("main", message, Recorded, id))
        return await self._follow(connection, id, turn)

    async def _terms(self) -> Terms:
        terms = terms_now(self.project, self.mode, budget=self._budget, attended=True)
        told, self._notices = self._notices, protection_notices(self.project, terms.policy)
        for notice in self._notices:
            if notice not in told:
                await self.relay.say(notice)
        return terms

    async def _settle_choices(self, connection: Connection, direct: bool | None) -> None:
        if model := self._model:
            await connection.ask("gateway", ChooseModel(model=model), Done)
        if (direct := self._direct if direct is None else direct) is not None:
            await self.relay.reach(await connection.ask("main", SetMode(direct=direct), Recorded))
        self._direct = None
        if self._model == model:  # The user may have chosen again meanwhile.
            self._model = None

    async def _follow(self, connection: Connection, id: str, turn: Turn) -> StopReason:
        ledger = self._view.ledger

        def needs_us() -> bool:
            if turn.job and turn.job.finished:
                return True
            if turn.cancelled:
                return not _is_ending(ledger.open_job)
            return bool(self._view.paused and (turn.job or ledger.unheard[id].queued))

        while True:
            await self.relay.until(needs_us)
            if turn.job and turn.job.finished:
                stopped = turn.cancelled or turn.job.finished.outcome == "interrupted"
                return "cancelled" if stopped else "end_turn"
            if not turn.cancelled:
                await self.relay.say(PAUSED)
                return "max_turn_requests"
            job = ledger.open_job
            await connection.ask("main", Interrupt(), Message)
            await self.relay.until(partial(_is_ending, job))


def _is_ending(job: Job | None) -> bool:
    return job is None or job.interrupted or job.finished is not None


def _history(session: Session) -> list[Envelope]:
    with stored(session) as journal:
        return list(journal.read(Fetch()))
