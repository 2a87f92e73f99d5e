"""Brings memory up to date with the sessions' journals.

Each database keeps a cursor for each session, which is committed with the entries that it
covers. So a kill loses nothing and doubles nothing, and any process may do this at any time.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice, takewhile

import apsw

from bus.messages.base import Envelope, Message
from bus.messages.conversation import ToolStarted
from bus.messages.job import JobFinished, JobStarted, ModeChanged
from bus.messages.store import Fetch
from persistence.errors import StorageError
from persistence.history.record import opened
from persistence.layout import Session
from persistence.memory import happenings, lessons, repairs
from persistence.memory.memory import LEARNT, Memory
from persistence.memory.shelf import IN_FORCE, Entry, Shelf
from persistence.session.journal import Journal

BATCH = 200  # Events in one transaction, so that other sessions hardly wait.

Batches = Iterator[tuple[list[Entry], int]]  # Each with the last `seq` that it covers.
Reader = Callable[[Memory, str, Journal, int], Batches]


def catch_up(memory: Memory) -> list[str]:
    """Returns a line for each session that could not be read."""
    problems = catch_up_repairs(memory) + _harvest(memory, memory.learned, _happenings)
    undone = _follow_undo(memory, memory.learned, "decision")
    for lesson in memory.learned.latest(LEARNT, every=True):
        sources = lesson.detail["evidence"]
        void = all(s["kind"] == "repair" and (s["session"], s["job"]) in undone for s in sources)
        if void and lesson.state in IN_FORCE and not lessons.is_the_users(memory, lesson):
            lessons.move(memory, lesson, "undone", "the repair that it rests on was undone")
        elif lesson.state == "undone" and not void:
            lessons.move(memory, lesson, "active", "the repair was brought back")
    return list(dict.fromkeys(problems))


def catch_up_repairs(memory: Memory) -> list[str]:
    problems = _harvest(memory, memory.debug, _repairs)
    _follow_undo(memory, memory.debug, "repair")
    return problems


def _harvest(memory: Memory, shelf: Shelf, read: Reader) -> list[str]:
    cursors = {name: (seq, stamp) for name, seq, stamp in shelf.rows("SELECT * FROM cursors")}
    problems = []
    for session in reversed(memory.project.sessions()):
        (seq, known), stamp = cursors.get(session.id, (0, "")), _stamp(session)
        if stamp in (known, ""):
            continue
        try:
            journal = Journal(session.database)
        except (StorageError, apsw.Error):  # It has not begun, or `air sessions` says what ails it.
            continue
        with closing(journal.db):
            try:
                for entries, reached in read(memory, session.id, journal, seq):
                    _keep(shelf, entries, session.id, seq := reached, "")
            except (apsw.Error, StorageError, ValueError, KeyError) as error:
                problems.append(f"Memory leaves out the rest of {session.id}: {error!r:.200}")
        _keep(shelf, [], session.id, seq, stamp)
    return problems


def _keep(shelf: Shelf, entries: list[Entry], session: str, seq: int, stamp: str) -> None:
    with shelf.writing():
        for entry in entries:
            shelf.add(entry)
        shelf.rows("REPLACE INTO cursors VALUES (?, ?, ?)", session, seq, stamp)


def _stamp(session: Session) -> str:
    """Spares opening the sessions that have not moved."""
    parts = []
    for ending in ("", "-wal"):
        try:
            info = session.database.with_name(session.database.name + ending).stat()
        except FileNotFoundError:
            continue
        parts += [f"{info.st_size}@{info.st_mtime_ns}"] if info.st_size else []
    # A commit shows a moment after it is written, so a running session's files prove nothing.
    return f"running {time.time()}" if parts and session.is_running else " ".join(parts)


def _read(journal: Journal, kinds: Sequence[type[Message]], after: int) -> Iterator[Envelope]:
    return journal.read(Fetch(after=after, types=[kind.type for kind in kinds]))


def _repairs(memory: Memory, session: str, journal: Journal, seq: int) -> Batches:
    """The cursor rests at a job's end."""
    for end in list(journal.read(Fetch(after=seq, stream="job", types=[JobFinished.type]))):
        events: list[Envelope] = []
        if isinstance(end.message, JobFinished) and end.message.outcome == "verified":
            since, last = _read(journal, repairs.SOURCES, seq), end.seq
            events += takewhile(lambda entry: entry.seq < last, since)  # noqa: B023 - used at once.
        yield list(repairs.repairs(memory.project, session, events, end)), (seq := end.seq)


def _happenings(memory: Memory, session: str, journal: Journal, seq: int) -> Batches:
    sql = (
        "SELECT body ->> ? FROM events WHERE conversation IS NULL AND type = ? AND seq <= ?"
        " ORDER BY seq DESC LIMIT 1"
    )
    job = journal.db.execute(sql, ("job", JobStarted.type, seq)).get or ""
    direct = bool(journal.db.execute(sql, ("direct", ModeChanged.type, seq)).get)
    while batch := list(islice(_read(journal, happenings.SOURCES, seq), BATCH)):
        entries: list[Entry] = []
        for entry in batch:
            match event := entry.message:
                case JobStarted():
                    job = event.job
                case ModeChanged():
                    direct = event.direct
                case ToolStarted(name="read") if event.subject.startswith("skill:"):
                    lessons.note_use(memory, event.subject.removeprefix("skill:"), entry.time)
            entries += happenings.entries_of(entry, session, job, direct)
        yield entries, (seq := batch[-1].seq)


def _follow_undo(memory: Memory, shelf: Shelf, kind: str) -> set[tuple[str, str]]:
    """Returns the jobs whose entries are undone. They stay so when old checkpoints are pruned."""
    if memory.project.checkpoints.exists():
        undone = _undone_jobs(memory)
        waiting = shelf.where("kind = ? AND state = 'undone'", kind)
        for entry in waiting:
            if undone.get((entry.session, entry.job)) is False:
                shelf.update(replace(entry, state="active"))
        for job in filter(undone.get, undone):
            for entry in shelf.where("session = ? AND job = ? AND +kind = ?", *job, kind):
                if entry.state == "active":
                    shelf.update(replace(entry, state="undone"))
    return {(e.session, e.job) for e in memory.debug.where("state = 'undone'")}


def _undone_jobs(memory: Memory) -> dict[tuple[str, str], bool]:
    sql = "SELECT session, job, min(status != 'done') FROM requests GROUP BY session, job"
    try:
        with opened(memory.project) as db:
            return {(session, job): bool(undone) for session, job, undone in db.execute(sql)}
    except StorageError:  # Undo reports that itself, and cannot have undone anything since.
        return {}
