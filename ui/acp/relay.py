"""Passes a session's events on to the editor, and the answers to its questions back."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from acp import Client

from actors.jobs.ledger import Job
from actors.runtime.cluster import Cluster, ClusterGone
from bus.client import Refused
from bus.messages.base import Envelope
from bus.messages.job import AnswerQuestion, Choice, QuestionAsked, UserHeard
from bus.messages.store import Recorded
from ui.acp.narrator import Narrator, Update
from ui.acp.questions import choice_of
from ui.connection import Connection


@dataclass
class Turn:
    job: Job | None = None  # Once Main has heard the prompt.
    cancelled: bool = False
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Relay:
    def __init__(self, editor: Client, session: str, root: Path) -> None:
        self._editor, self._session = editor, session
        self.narrator = Narrator(root)
        self.known = asyncio.Event()  # The editor has the session's id.
        self.turns: dict[str, Turn] = {}  # By the id of their `Submit`.
        self.connection: Connection | None = None
        self._seq = 0  # The editor has been told of every event up to this one.
        self._telling = asyncio.Condition()
        self._passing: asyncio.Task[None] | None = None
        self._asking: dict[str, asyncio.Task[None]] = {}  # By question.

    @property
    def alive(self) -> bool:
        return self._passing is not None and not self._passing.done()

    async def tell(self, *updates: Update) -> None:
        for update in updates:
            await self._editor.session_update(self._session, update)

    async def say(self, markdown: str) -> None:
        await self.tell(self.narrator.note(markdown))

    async def choice(self, asked: QuestionAsked) -> Choice:
        return await choice_of(self._editor, self._session, asked, self.narrator.question(asked))

    async def recall(self, history: Iterable[Envelope], *, aloud: bool) -> None:
        for entry in history:
            updates, self._seq = self._news(entry), entry.seq
            await self.tell(*updates if aloud else ())

    def attach(self, cluster: Cluster) -> Connection:
        arrived, ended = asyncio.Event(), list[str]()

        def end(reason: str) -> None:
            ended.append(reason or "The session has been stopped.")
            arrived.set()

        cluster.attend()
        self.connection = connection = Connection(cluster, "acp", arrived.set, end)
        connection.follow(self._seq)
        self._passing = asyncio.create_task(self._pass_on(connection, arrived, ended))
        return connection

    async def detach(self) -> Cluster | None:
        connection, self.connection = self.connection, None
        if connection is None or self._passing is None:
            return None
        tasks = [self._passing, *self._asking.values()]
        self._asking.clear()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)  # `until` has raised what matters.
        await connection.close()
        return connection.cluster

    async def until(self, holds: Callable[[], bool]) -> None:
        """The editor has by then been told of everything that made it so."""

        async def wait() -> None:
            async with self._telling:
                await self._telling.wait_for(holds)

        passing, waiting = self._passing, asyncio.create_task(wait())
        assert passing
        await asyncio.wait([passing, waiting], return_when=asyncio.FIRST_COMPLETED)
        waiting.cancel()
        if passing.done() and not holds():
            raise ClusterGone if passing.cancelled() else passing.exception() or ClusterGone

    async def reach(self, recorded: Recorded) -> None:
        await self.until(lambda: self._seq >= recorded.seqs[-1])

    async def wake(self) -> None:
        """Something other than an event has changed what `until` waits for."""
        async with self._telling:
            self._telling.notify_all()

    async def _pass_on(
        self, connection: Connection, arrived: asyncio.Event, ended: list[str]
    ) -> None:
        await self.known.wait()
        while connection.inbox or not ended:
            if not connection.inbox:
                await arrived.wait()
                arrived.clear()
                continue
            async with self._telling:
                entry = connection.inbox.popleft()
                await self.tell(*self._news(entry))
                self._seq = max(self._seq, entry.seq)
                self._mind_questions(connection)
                self._telling.notify_all()
        for asking in self._asking.values():
            asking.cancel()
        await self.tell(*self.narrator.cut_short())
        raise ClusterGone(f"{ended[0]} Your next message starts it again.")

    def _news(self, entry: Envelope) -> list[Update]:
        event = entry.message
        if not (isinstance(event, UserHeard) and event.id in self.turns):
            return list(self.narrator.updates(entry))
        self.turns[event.id].job = self.narrator.view.ledger.jobs[event.job]
        return list(self.narrator.updates(entry, echo=False))

    def _mind_questions(self, connection: Connection) -> None:
        """Any front end may answer, so a request is withdrawn when another one has."""
        job = self.narrator.view.ledger.open_job
        waiting = {each.question: each for each in job.open_questions} if job else {}
        for id in self._asking.keys() - waiting.keys():
            self._asking.pop(id).cancel()
        for id in waiting.keys() - self._asking.keys():
            self._asking[id] = asyncio.create_task(self._ask(connection, waiting[id]))

    async def _ask(self, connection: Connection, asked: QuestionAsked) -> None:
        while True:
            choice = await self.choice(asked)
            if any(turn.cancelled for turn in self.turns.values()):
                return  # A no would let the job go on until the interrupt lands.
            answer = AnswerQuestion(question=asked.question, choice=choice)
            try:
                await connection.ask("main", answer, Recorded)
                return
            except Refused as refused:  # An "always" that cannot be saved.
                await self.say(str(refused))
