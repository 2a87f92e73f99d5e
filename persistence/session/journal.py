"""A session's journal: the truth about it, as one gapless list of events."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import apsw

import bus.codec  # noqa: F401 - it imports every message type, and so fills `TYPES`.
from bus.messages.base import TYPES, Envelope, Event, Message
from bus.messages.conversation import Budget, Step, Usage
from bus.messages.evidence import Artifact
from bus.messages.store import Fetch, Outline, Page, Recap, SaveDraft, Spent, event_id
from persistence.errors import StorageError
from persistence.session.database import connect
from persistence.session.outline import OUTLINE, outline_end
from persistence.session.soundness import body_of, check_dependencies, check_names
from persistence.session.tables import Conflict, derive

PAGE_BYTES = 2**20  # Keeps a page far below the bus's limit, and the store free for others.
RECAP_BYTES = 4 * PAGE_BYTES
# All from the cut on; of the job that the cut falls in, its job events and its latest calls; and,
# from before that, the settings that still hold, the goal, and the messages not yet heard.
RECAP = """seq IN (
    WITH early AS NOT MATERIALIZED
        (SELECT * FROM events WHERE conversation IS NULL AND seq <= :cut),
    start AS (SELECT coalesce(max(seq), 0) AS seq FROM early WHERE type = 'job_started')
    SELECT seq FROM events WHERE seq > :cut AND seq <= :end
    UNION SELECT seq FROM early WHERE seq >= (SELECT seq FROM start)
    UNION SELECT max(seq) FROM events WHERE seq BETWEEN (SELECT seq FROM start) AND :cut
        AND type IN ('tool_started', 'tool_finished') GROUP BY conversation
    UNION SELECT max(seq) FROM early WHERE type IN ('mode_changed', 'model_chosen') GROUP BY type
    UNION SELECT seq FROM early WHERE type GLOB 'goal_*'
        AND seq >= (SELECT max(seq) FROM early WHERE type = 'goal_created')
    UNION SELECT seq FROM early WHERE type = 'user_spoke' AND body ->> 'id' NOT IN (
        SELECT body ->> 'id' FROM early WHERE type = 'user_heard' AND seq < (SELECT seq FROM start)
    )
)"""
IN_STREAM = {"job": "conversation IS NULL", "step": "stream = 'step'", "": "true"}


@dataclass(frozen=True)
class JobRow:
    text: str
    started: float
    outcome: str | None


def _page(sized: Iterator[tuple[Envelope, int]], head: int) -> Page:
    entries: list[Envelope] = []
    room = PAGE_BYTES
    for entry, size in sized:
        if room <= 0:
            return Page(events=entries, more=True, head=head)
        entries.append(entry)
        room -= size
    return Page(events=entries, more=False, head=head)


class Journal:
    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self.db = connect(path, writable=writable)
        self._latest = {stream: self._latest_in(stream) for stream in ("job", "step")}

    @property
    def head(self) -> int:
        return max(self._latest.values())

    def recorded_by(self, command: str) -> list[int]:
        rows = self.db.execute("SELECT seq FROM events WHERE command = ?", (command,))
        return [seq for (seq,) in rows]

    def append(self, command: Envelope, events: Sequence[Event]) -> list[Envelope]:
        """Commit the events with their domain rows, all or none. Raises `Conflict`, `Unsound`."""
        latest, entries = dict(self._latest), []
        try:
            with self.db:
                for seq, event in enumerate(events, self.head + 1):
                    entries.append(self._insert(command, event, seq, latest[event.stream]))
                    latest[event.stream] = seq
                check_dependencies(self.db, events)
        except apsw.ConstraintError as error:
            raise Conflict(f"that has been recorded already ({error})") from error
        self._latest = latest
        return entries

    def sync(self) -> None:
        """Make what is committed survive a power cut too."""
        with open(self.db.filename_wal, "rb", buffering=0) as log:
            os.fsync(log.fileno())

    def read(self, query: Fetch) -> Iterator[Envelope]:
        return (entry for entry, _ in self._select(query))

    def page(self, query: Fetch) -> Page:
        return _page(self._select(query), self.head)

    def outline(self, query: Outline) -> Page:
        end = outline_end(self.db, query.attempt)
        return _page(self._entries(OUTLINE, {"after": query.after, "end": end}), end)

    def recap(self, recap: Recap) -> Page:
        """The page's `head` is the `seq` after which it holds every event."""
        end = min(recap.before - 1, self.head) if recap.before else self.head
        sizes = (
            "SELECT seq, octet_length(body) FROM events WHERE seq <= ? ORDER BY seq DESC LIMIT ?"
        )
        cut, room = end, RECAP_BYTES
        for seq, size in self.db.execute(sizes, (end, recap.events)):
            if room > 0:
                cut, room = seq - 1, room - size
        entries = [entry for entry, _ in self._entries(RECAP, {"cut": cut, "end": end})]
        return Page(events=entries, more=cut > 0, head=cut)

    def save_draft(self, draft: SaveDraft) -> None:
        self.db.execute(
            "REPLACE INTO message_drafts SELECT ?1, ?2, ?3 WHERE NOT EXISTS"
            " (SELECT 1 FROM messages WHERE conversation = ?1 AND position = ?2)",
            (draft.conversation, draft.position, draft.text),
        )

    def note_artifact(self, artifact: Artifact) -> None:
        row = (artifact.hash, artifact.size, artifact.summary)
        self.db.execute("INSERT OR IGNORE INTO artifacts VALUES (?, ?, ?)", row)

    def spent(self, job: str = "") -> Spent:
        roles: dict[str, Usage] = {}
        rows = self.db.execute("SELECT role, usage FROM spending WHERE ? IN (job, '')", (job,))
        for role, usage in rows:
            roles[role] = roles.get(role, Usage()) + Usage.model_validate_json(usage)
        budget = self.db.execute("SELECT budget FROM jobs WHERE id = ?", (job,)).get
        return Spent(roles=roles, budget=Budget.model_validate_json(budget) if budget else None)

    def jobs(self) -> list[JobRow]:
        rows = self.db.execute("SELECT text, started, outcome FROM jobs ORDER BY rowid")
        return [JobRow(*row) for row in rows]

    def _latest_in(self, stream: str) -> int:
        sql = f"SELECT seq FROM events WHERE {IN_STREAM[stream]} ORDER BY seq DESC LIMIT 1"
        return int(self.db.execute(sql).get or 0)

    def _insert(self, command: Envelope, event: Event, seq: int, after: int) -> Envelope:
        check_names(self.db, event)
        now, conversation = time.time(), event.conversation if isinstance(event, Step) else None
        origin = (command.id, command.sender, command.incarnation, command.cause)
        self.db.execute(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (seq, now, event.stream, event.type, conversation, *origin, body_of(event)),
        )
        fields = {"id": event_id(seq), "time": now, "seq": seq, "after": after, "message": event}
        entry = command.model_copy(update=fields)
        derive(self.db, entry)
        return entry

    def _select(self, query: Fetch) -> Iterator[tuple[Envelope, int]]:
        conditions = ["seq > ?", IN_STREAM[query.stream]]
        values: list[str | int] = [query.after]
        if query.conversation:
            conditions.append("conversation = ?")
            values.append(query.conversation)
        if query.since:
            conditions.append(
                "seq > (SELECT seq FROM messages WHERE conversation = ? AND position = ?)"
            )
            values += [query.conversation, query.since - 1]
        if query.types:
            conditions.append(f"type IN ({', '.join('?' * len(query.types))})")
            values += query.types
        return self._entries(" AND ".join(conditions), values)

    def _entries(self, condition: str, values: "apsw.Bindings") -> Iterator[tuple[Envelope, int]]:
        rows = self.db.execute(
            "SELECT seq, time, sender, incarnation, cause, type, body FROM events"
            f" WHERE {condition} ORDER BY seq",
            values,
        )
        for seq, when, sender, incarnation, cause, kind, body in rows:
            entry = Envelope(
                id=event_id(seq),
                sender=sender,
                incarnation=incarnation,
                cause=cause,
                time=when,
                seq=seq,
                message=self._event(seq, kind, body),
            )
            yield entry, len(body)

    def _event(self, seq: int, kind: str, body: str) -> Message:
        try:
            return TYPES[kind].model_validate_json(body)
        except (KeyError, ValueError) as error:
            raise StorageError(
                f"This air cannot read event {seq} ({kind}) of {self.db.filename}. Upgrade air; "
                "if that does not help, the file is damaged, so start a new session."
            ) from error
