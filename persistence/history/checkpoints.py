"""Attributes each change of a file to the tool call that made it. Other changes are nobody's."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import apsw

from bus.messages.builder import SPAN
from persistence.birth import predates
from persistence.git import Pulse, no_pulse
from persistence.history.record import opened
from persistence.history.snapshots import Snapshots
from persistence.history.states import ABSENT, State, Transition, state_of
from persistence.layout import Project, Session

Change = tuple[str, bytes, State, State]  # The call, the path, before and after.
UNSURE = "?"  # For a call: a background command made the change, or else the user did.


class OpenCall(NamedTuple):
    """A row of `calls`."""

    session: str
    conversation: str
    job: str
    call: str
    path: bytes
    before: str
    detail: str
    began: float
    last_change: int


class Checkpoints:
    def __init__(self, project: Project, pulse: Pulse = no_pulse) -> None:
        self._project, self._pulse = project, pulse
        self.snapshots = Snapshots(project, pulse)

    def begin_job(self, session: str, job: str, text: str, unchecked: str = "") -> str:
        """Its starting tree: that of earlier `unchecked` changes if it is still there, or this."""
        began = time.time()
        tree = unchecked if self.snapshots.holds(unchecked) else self.snapshots.take()
        with opened(self._project, self._pulse) as db:
            for call in open_calls(db):
                if call.session == session or not self._session(call).is_running:
                    self.settle(db, call)
            db.execute(
                "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, 0)", (session, job, text, tree, began)
            )
        return tree

    def begin_call(
        self, session: str, conversation: str, job: str, call: str, path: str = "", after: str = ""
    ) -> None:
        """An edit of `path` towards the SHA-256 `after`; with no `path`, a command."""
        with opened(self._project, self._pulse) as db:
            self._settle_all(db, session, conversation)
            began = time.time()
            if path:
                before, detail = str(state_of(self._project.root / path, self.snapshots.git)), after
            else:
                before, detail = self.snapshots.take(), json.dumps(self.snapshots.permissions())
            last = db.execute("SELECT coalesce(max(id), 0) FROM changes").get
            row = (session, conversation, job, call, os.fsencode(path), before, detail, began, last)
            db.execute("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def end_call(self, session: str, conversation: str) -> None:
        with opened(self._project, self._pulse) as db:
            self._settle_all(db, session, conversation)

    def conclude(self, session: str, jobs: Sequence[str]) -> set[str]:
        """The files that these jobs have changed, and not changed back."""
        with opened(self._project, self._pulse) as db:
            self._settle_all(db, session)
            db.execute("UPDATE jobs SET concluded = 1 WHERE session = ?", (session,))
            requests = db.execute(
                "SELECT id, job FROM requests WHERE session = ? AND status = 'done'", (session,)
            )
            paths = (p for id, job in requests if job in jobs for p in transitions(db, id))
            return {path.decode(errors="replace") for path in paths}

    def settle(self, db: apsw.Connection, call: OpenCall) -> None:
        """Record what the call has changed, whether it ended or was cut short."""
        found = list(self._edited(call) if call.path else self._commanded(call))
        with db:
            if call.conversation.endswith(SPAN):
                changes = [each for change in found for each in _interleaved(db, call, *change)]
            else:
                changes = [(call.call, *change) for change in found]
            self._close(db, call, changes)

    def _close(self, db: apsw.Connection, call: OpenCall, changes: list[Change]) -> None:
        since = "SELECT path, after FROM changes WHERE id > ?"  # Other calls may run meanwhile.
        others = set(db.execute(since, (call.last_change,)))
        for other in open_calls(db):  # An edit may have been written, and not yet ended.
            if other.path and not call.path:
                others |= {(path, str(after)) for path, _, after in self._edited(other)}
        rows = [
            (maker, path, str(before), str(after))
            for maker, path, before, after in changes
            if before != after and (path, str(after)) not in others
        ]
        _add_changes(db, call.session, call.job, rows)
        db.execute("DELETE FROM calls WHERE session = ? AND conversation = ?", call[:2])

    def record(self, session: str, job: str, call: str, steps: Mapping[bytes, Transition]) -> None:
        """Changes that are known exactly. They replace any that the call has had."""
        rows = [(call, path, str(before), str(after)) for path, (before, after) in steps.items()]
        with opened(self._project, self._pulse) as db, db:
            db.execute(
                "DELETE FROM changes WHERE call = ? AND request IN"
                " (SELECT id FROM requests WHERE session = ? AND job = ?)",
                (call, session, job),
            )
            _add_changes(db, session, job, rows)

    def _settle_all(self, db: apsw.Connection, session: str, conversation: str = "") -> None:
        for call in open_calls(db):
            if call.session == session and conversation in ("", call.conversation):
                self.settle(db, call)

    def _session(self, call: OpenCall) -> Session:
        return self._project.session_named(call.session)

    def _edited(self, call: OpenCall) -> Iterator[tuple[bytes, State, State]]:
        file = self._project.root / os.fsdecode(call.path)
        if file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == call.detail:
            yield call.path, State.parse(call.before), state_of(file, self.snapshots.git)

    def _commanded(self, call: OpenCall) -> Iterator[tuple[bytes, State, State]]:
        states = self.snapshots.states(call.before, self.snapshots.take())
        old_bits, new_bits = json.loads(call.detail), self.snapshots.permissions()
        for name, _ in old_bits.items() ^ new_bits.items():  # Git does not see a `chmod 600`.
            if (path := os.fsencode(name)) not in states:
                same = self.snapshots.state(call.before, name)
                states[path] = same, same
        removed = {before.blob for before, after in states.values() if after == ABSENT}
        unveils = any(self._ignores_less(call.before, path) for path in states)
        for path, (before, after) in states.items():
            file, name = self._project.root / os.fsdecode(path), os.fsdecode(path)
            if after == ABSENT:  # Or else it is still there, and has become ignored.
                after = state_of(file, self.snapshots.git)
            elif (
                before == ABSENT
                and after.blob not in removed
                and (unveils or predates(file, call.began))
            ):
                continue  # It may have been there all along, ignored. An undo must not delete it.
            else:
                after = with_bits(after, new_bits.get(name))
            yield path, with_bits(before, old_bits.get(name)), after

    def _ignores_less(self, tree: str, path: bytes) -> bool:
        if os.path.basename(path) != b".gitignore":
            return False
        file = self._project.root / os.fsdecode(path)
        old = set((self.snapshots.read(tree, os.fsdecode(path)) or b"").split())
        new = set(file.read_bytes().split() if file.is_file() else ())
        return bool(old - new) or any(line.startswith(b"!") for line in new - old)


def open_calls(db: apsw.Connection) -> list[OpenCall]:
    """Edits come first, as they are exact."""
    return [OpenCall(*row) for row in db.execute("SELECT * FROM calls ORDER BY length(path) DESC")]


def transitions(
    db: apsw.Connection, request: int, unsure: bool = True
) -> dict[bytes, list[Transition]]:
    """A request's changes by file, in order. A file has several if others changed it between."""
    found: dict[bytes, list[Transition]] = {}
    rows = db.execute(
        "SELECT path, before, after FROM changes WHERE request = ? AND (? OR call != ?)"
        " ORDER BY id",
        (request, unsure, UNSURE),
    )
    for path, old, new in rows:
        before, after, chain = State.parse(old), State.parse(new), found.setdefault(path, [])
        if chain and chain[-1][1] == before:
            before = chain.pop()[0]
        if before != after:
            chain.append((before, after))
    return {path: chain for path, chain in found.items() if chain}


def _interleaved(
    db: apsw.Connection, span: OpenCall, path: bytes, before: State, after: State
) -> Iterator[Change]:
    """The changes that the job's calls made to a file during a span, and those between them."""
    within = db.execute(
        "DELETE FROM changes WHERE id > ? AND path = ? AND request IN"
        " (SELECT id FROM requests WHERE session = ? AND job = ?)"
        " RETURNING id, call, before, after",
        (span.last_change, path, span.session, span.job),
    ).fetchall()
    if within and before == ABSENT:
        before = State.parse(
            str(min(within)[2])
        )  # An ignored file joins the snapshots when edited.
    for _, call, old, new in sorted(within):
        yield UNSURE, path, before, (found := State.parse(str(old)))
        yield str(call), path, found, (before := State.parse(str(new)))
    yield UNSURE, path, before, after


def _add_changes(
    db: apsw.Connection, session: str, job: str, rows: list[tuple[str, bytes, str, str]]
) -> None:
    if rows:
        request, sql = _request_of(db, session, job), "INSERT INTO changes VALUES (NULL,?,?,?,?,?)"
        db.executemany(sql, [(request, *row) for row in rows])
        db.execute("UPDATE requests SET status = 'dropped' WHERE status = 'undone'")


def _request_of(db: apsw.Connection, session: str, job: str) -> int:
    key = (session, job)
    known = "SELECT id FROM requests WHERE session = ? AND job = ? AND status = 'done'"
    new = (
        "INSERT INTO requests VALUES (NULL, ?1, ?2,"
        " coalesce((SELECT text FROM jobs WHERE session = ?1), ''), 'done') RETURNING id"
    )
    return int(db.execute(known, key).get or db.execute(new, key).get)


def with_bits(state: State, bits: int | None) -> State:
    return state._replace(mode=stat.S_IFREG | bits) if bits and stat.S_ISREG(state.mode) else state
