"""The only writer of session.db. It commits an event, then publishes it."""

import threading
import time
from pathlib import Path

from actors.context.rules import project_text
from actors.runtime.actor import Actor
from actors.store.history import history_of
from actors.store.librarian import Librarian
from actors.store.skills import Skills
from bus.client import actor_of
from bus.codec import topic_of
from bus.line import Line
from bus.messages.base import Done, Envelope, Event, Failure, Message
from bus.messages.cluster import Launch
from bus.messages.context import OpenAddress, Remember, Remembered
from bus.messages.conversation import EditIntended, ToolStarted
from bus.messages.memory import Recall
from bus.messages.store import (
    Content,
    Fetch,
    KeepArtifact,
    OpenArtifact,
    Outline,
    Recap,
    Record,
    Recorded,
    SaveDraft,
    Tally,
)
from persistence import project_index
from persistence.artifacts import Artifacts
from persistence.layout import Project, Session, home
from persistence.session.database import storage_errors
from persistence.session.journal import Journal
from persistence.session.soundness import Unsound
from persistence.session.tables import Conflict

# Only observers follow steps, so they hear of one after the work that waited for its commit.
PUBLISH_DELAY_SECONDS = 0.03


def _is_durable(event: Event) -> bool:
    return getattr(event, "stream", "live") != "live"  # The base class has no stream.


class Store(Actor):
    def __init__(self, launch: Launch, line: Line) -> None:
        self._busy = threading.Lock()
        self._session = Session(Path(launch.session))
        with storage_errors(self._session.database):
            self._journal = Journal(self._session.database, writable=True)
        self._artifacts = Artifacts(self._session.artifacts)
        self._skills = Skills(Project(Path(launch.root)))
        self._incarnations: dict[str, int] = {}
        self._unpublished: list[tuple[str, Envelope]] = []
        self._publish_at, self._effect_follows = 0.0, False
        self._librarian = Librarian(self, launch)
        super().__init__(launch, line)
        self.bus.timers.append(self._publish_due)
        self._librarian.start()
        self._pool.submit(project_index.remember, Project(self.root))  # Nothing waits for it.

    def handle(self, command: Envelope) -> Message | None:
        # Once a restarted actor has read the journal, its predecessor's last words must not land.
        sender = actor_of(command.sender)
        if command.incarnation < self._incarnations.get(sender, 0):
            return Failure(kind="conflict", reason=f"{sender} has been restarted since")
        if command.incarnation:
            self._incarnations[sender] = command.incarnation
        with self._busy, storage_errors(self._session.database):
            try:
                return self._answer(command)
            except (Unsound, OverflowError) as error:  # SQLite's numbers are smaller than ours.
                return Failure(kind="invalid", reason=str(error))

    def leave(self) -> None:
        self._librarian.stop()
        self._busy.acquire()
        try:
            self._journal.db.close()  # Folds the write-ahead log in, so that one file is whole.
        finally:
            super().leave()

    def _answer(self, command: Envelope) -> Message | None:
        match message := command.message:
            case Record():
                return self._record(command, message)
            case Fetch():
                return self._journal.page(message)
            case Outline():
                return self._journal.outline(message)
            case Recap():
                return self._journal.recap(message)
            case Tally():
                return self._journal.spent(message.job)
            case SaveDraft():
                self._journal.save_draft(message)
                return Done()
            case KeepArtifact():
                artifact = self._artifacts.keep(message.content, message.summary)
                self._journal.note_artifact(artifact)
                return artifact
            case OpenArtifact():
                if (content := self._artifacts.open(message.prefix)) is None:
                    return Failure(kind="invalid", reason=f"no artifact {message.prefix}")
                return Content(content=content)
            case OpenAddress():
                if (content := self._open(message)) is None:
                    return Failure(kind="invalid", reason=f"no {message.address}")
                return Content(content=content)
            case Remember():
                preferences = project_text(home().resolve(), "preferences.md")
                layers = {"preferences": preferences, **self._librarian.layers(message)}
                return self._skills.added_to(Remembered(layers=layers), message.role)
            case Recall():
                return self._librarian.recall(message)
        return super().handle(command)

    def _open(self, order: OpenAddress) -> bytes | None:
        match order.address.partition(":"):
            case "artifact", _, prefix if prefix:
                return self._artifacts.open(prefix)
            case "memory", _, query:
                return self._librarian.open(query)
            case "history", _, ("" | "main") as whose:
                return history_of(whose or order.conversation, self._journal)
            case "skill", _, name:
                return self._skills.open(name, order.role)
        return None

    def _record(self, command: Envelope, record: Record) -> Message:
        if seqs := self._journal.recorded_by(command.id):
            return Recorded(seqs=seqs)
        events = [e for e in record.events if isinstance(e, Event) and _is_durable(e)]
        if not events or len(events) != len(record.events):
            return Failure(kind="invalid", reason="only durable events can be recorded")
        try:
            entries = self._journal.append(command, events)
        except Conflict as conflict:
            return Failure(kind="conflict", reason=str(conflict))
        self._librarian.notice(events)
        self._effect_follows = isinstance(events[-1], ToolStarted | EditIntended)
        if any(event.stream == "job" for event in events):
            self._publish_at = 0.0
        elif not self._unpublished:
            self._publish_at = time.monotonic() + PUBLISH_DELAY_SECONDS
        self._unpublished += zip(map(topic_of, events), entries, strict=True)
        return Recorded(seqs=[entry.seq for entry in entries])

    def _publish_due(self) -> float:
        if not self._unpublished:
            return 60.0
        left = self._publish_at - time.monotonic()
        if left <= 0 or self._effect_follows:  # The answer has gone, so nobody waits for the disk.
            self._effect_follows = False
            with self._busy, storage_errors(self._session.database):
                self._journal.sync()
        if left > 0:
            return left
        for topic, entry in self._unpublished:
            self.bus.broadcast(topic, entry)
        self._unpublished.clear()
        return 60.0
