"""Takes a request's changes back, and brings them back, around what others have changed."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import apsw

from persistence.errors import StorageError
from persistence.history.checkpoints import Checkpoints, open_calls, transitions
from persistence.history.merging import merge_file
from persistence.history.record import opened
from persistence.history.states import (
    ABSENT,
    State,
    Transition,
    put_back,
    removals_first,
    state_of,
)
from persistence.layout import Project

CONFLICT = "it has other changes that conflict; mend them, then redo and undo again"
PERHAPS_YOURS = (
    "it changed beside a background command, perhaps by your hand; "
    "`air redo`, then `air undo --all` takes it back too"
)


@dataclass(frozen=True)
class Step:
    path: str
    action: str  # restored, merged, removed or left.
    problem: str  # Why it was left.


@dataclass(frozen=True)
class Move:
    """One undo or redo."""

    id: int
    undoes: bool
    job: str
    text: str  # The request.
    steps: list[Step]


class History:
    """Its user makes sure that no job is running."""

    def __init__(self, project: Project) -> None:
        self._project, self._checkpoints = project, Checkpoints(project)
        self._git = self._checkpoints.snapshots.git

    def undo(
        self, session: str = "", jobs: Collection[str] = (), unsure: bool = False
    ) -> Move | None:
        """The latest request that changed files; with a `session`, the latest of these jobs.

        What may be the user's own work stays, unless `unsure` is set.
        """
        if not self._project.checkpoints.exists():
            return None
        with opened(self._project) as db:
            if (resumed := self._catch_up(db)) and resumed.undoes:
                return resumed
            done = "SELECT id, session, job FROM requests WHERE status = 'done' ORDER BY id DESC"
            for request, whose, job in list(db.execute(done)):
                if session and not (whose == session and job in jobs):
                    continue
                changes = transitions(db, request, unsure)
                spared = transitions(db, request).keys() - changes.keys()
                if changes or spared:
                    return self._reverse(db, request, changes, spared, undoes=True)
            return None

    def redo(self) -> Move | None:
        if not self._project.checkpoints.exists():
            return None
        with opened(self._project) as db:
            if (resumed := self._catch_up(db)) and not resumed.undoes:
                return resumed
            latest = db.execute(
                "SELECT moves.id, request FROM moves JOIN requests ON request = requests.id"
                " WHERE status = 'undone' ORDER BY moves.id DESC LIMIT 1"
            ).get
            if latest is None:
                return None
            changes = {path: [step] for path, step in _planned(db, latest[0]).items()}
            return self._reverse(db, latest[1], changes, undoes=False)

    def moves_of(self, session: str) -> list[Move]:
        if not self._project.checkpoints.exists():
            return []
        with opened(self._project) as db:
            ids = db.execute(
                "SELECT moves.id FROM moves JOIN requests ON request = requests.id"
                " WHERE session = ? ORDER BY moves.id",
                (session,),
            )
            return [_move(db, id) for (id,) in ids]

    def _catch_up(self, db: apsw.Connection) -> Move | None:
        """Settle the calls, and finish the move, that a kill has cut short."""
        for call in open_calls(db):
            self._checkpoints.settle(db, call)
        unfinished = db.execute("SELECT id FROM moves WHERE NOT finished").get
        return self._carry_out(db, unfinished) if unfinished else None

    def _reverse(
        self,
        db: apsw.Connection,
        request: int,
        changes: dict[bytes, list[Transition]],
        spared: Collection[bytes] = (),
        *,
        undoes: bool,
    ) -> Move:
        with db:
            sql = "INSERT INTO moves VALUES (NULL, ?, ?, 0) RETURNING id"
            move = db.execute(sql, (request, undoes)).get
            for path, chain in changes.items():
                now = state_of(self._file(path))
                goal = self._without(chain, now, self._file(path))
                if goal != now:
                    outcome = (str(goal or now), goal != chain[0][0], "" if goal else CONFLICT)
                    row = (move, path, str(now), *outcome)
                    db.execute("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?)", row)
            for path in spared:
                same = str(state_of(self._file(path)))
                row = (move, path, same, same, False, PERHAPS_YOURS)
                db.execute("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?)", row)
            status = "undone" if undoes else "done"
            db.execute("UPDATE requests SET status = ? WHERE id = ?", (status, request))
        return self._carry_out(db, move)

    def _without(self, chain: Sequence[Transition], now: State, file: Path) -> State | None:
        """`now`, less these changes. None on a conflict."""
        if now != chain[-1][1]:
            state_of(file, self._git)  # A merge reads it from the store, and a redo needs it.
        for before, after in reversed(chain):
            now, clean = merge_file(self._git, now, after, before)
            if not clean:
                return None
        return now

    def _carry_out(self, db: apsw.Connection, move: int) -> Move:
        steps = _planned(db, move)
        for path in removals_first(steps):
            try:
                self._step(self._file(path), *steps[path])
            except (OSError, StorageError) as error:
                problem = getattr(error, "strerror", None) or str(error)
                sql = "UPDATE steps SET problem = ? WHERE move = ? AND path = ?"
                db.execute(sql, (problem, move, path))
        db.execute("UPDATE moves SET finished = 1 WHERE id = ?", (move,))
        return _move(db, move)

    def _step(self, file: Path, before: State, after: State) -> None:
        if (now := state_of(file)) not in (before, after):
            raise StorageError(CONFLICT)
        if now != after:
            put_back(self._git, file, after)
        with suppress(OSError):  # It ends at the first folder that is not empty.
            os.removedirs(file.parent)

    def _file(self, path: bytes) -> Path:
        return self._project.root / os.fsdecode(path)


def _planned(db: apsw.Connection, move: int) -> dict[bytes, Transition]:
    sql = "SELECT path, before, after FROM steps WHERE move = ? AND problem = ''"
    return {path: (State.parse(a), State.parse(b)) for path, a, b in db.execute(sql, (move,))}


def _move(db: apsw.Connection, id: int) -> Move:
    undoes, job, text = db.execute(
        "SELECT undoes, job, text FROM moves JOIN requests ON request = requests.id"
        " WHERE moves.id = ?",
        (id,),
    ).get
    rows = db.execute(
        "SELECT path, CASE WHEN problem != '' THEN 'left' WHEN after = ? THEN 'removed'"
        " WHEN merged THEN 'merged' ELSE 'restored' END, problem"
        " FROM steps WHERE move = ? ORDER BY path",
        (str(ABSENT), id),
    )
    steps = [Step(path.decode(errors="replace"), action, problem) for path, action, problem in rows]
    return Move(id, bool(undoes), job, text, steps)
