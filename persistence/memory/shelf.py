"""One database of remembered entries, with its search index. Sessions share it."""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import apsw

from persistence.errors import StorageError
from persistence.memory.words import expression, indexed, words
from persistence.migrations import Schema

SCHEMA = Schema(__package__, ["schema.sql"])
COLUMNS = "id, entries.kind, session, job, time, text, detail, state"
SEARCHED_DETAILS = ("rationale", "root_cause", "files", "name", "body")

State = Literal["active", "stale", "archived", "forgotten", "undone", "promoted"]
IN_FORCE = ("active", "stale")


@dataclass(frozen=True)
class Entry:
    id: str
    kind: str
    session: str
    job: str
    time: float  # Of a lesson or a skill: when it was last borne out.
    text: str
    detail: dict[str, Any] = field(default_factory=dict)
    state: State = "active"


def id_for(kind: str, *origin: object) -> str:
    """The same origin gives the same id, so nothing is kept twice."""
    return kind[0] + hashlib.sha256(repr((kind, origin)).encode()).hexdigest()[:10]


class Shelf:
    """Reading one that does not exist finds nothing, and creates nothing."""

    def __init__(self, path: Path, patience: float) -> None:
        self.path, self._patience = path, patience
        self._db: apsw.Connection | None = None

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All or nothing. It takes the lock first, so what is read inside stays true."""
        with self._faults():
            db = self._connection()
            if db.in_transaction:
                yield
                return
            db.execute("BEGIN IMMEDIATE")
            try:
                yield
                db.execute("COMMIT")
            finally:
                if db.in_transaction:
                    db.execute("ROLLBACK")

    def add(self, entry: Entry) -> bool:
        """False if it is there already, in whatever state, or was erased."""
        row = (entry.id, entry.kind, entry.session, entry.job, entry.time, entry.text)
        with self.writing():
            if self.has_erased(entry.id):
                return False
            sql = "INSERT OR IGNORE INTO entries VALUES (NULL,?,?,?,?,?,?,?,?) RETURNING number"
            for (number,) in (added := self.rows(sql, *row, json.dumps(entry.detail), entry.state)):
                self.rows(
                    "INSERT INTO search (rowid, kind, words, signatures) VALUES (?, ?, ?, ?)",
                    number,
                    *_searched(entry),
                )
        return bool(added)

    def update(self, entry: Entry) -> None:
        """An entry's words never change."""
        sql = "UPDATE entries SET time = ?, detail = ?, state = ? WHERE id = ?"
        self.rows(sql, entry.time, json.dumps(entry.detail), entry.state, entry.id)

    def erase(self, entry: Entry) -> None:
        """Only its id stays, so that it is never added again. `scrub` has to follow."""
        with self.writing():
            for (number,) in self.rows(
                "DELETE FROM entries WHERE id = ? RETURNING number", entry.id
            ):
                self.rows(
                    "INSERT INTO search (search, rowid, kind, words, signatures)"
                    " VALUES ('delete', ?, ?, ?, ?)",
                    number,
                    *_searched(entry),
                )
            self.mark(f"erased {entry.id}")

    def has_erased(self, id: str) -> bool:
        return bool(self.marked(f"erased {id}"))

    def scrub(self) -> None:
        """Deleted words linger in the index, in free pages and in the write-ahead log."""
        self.rows("INSERT INTO search (search) VALUES ('optimize')")
        self.rows("VACUUM")
        if any(busy for busy, *_ in self.rows("PRAGMA wal_checkpoint(TRUNCATE)")):
            raise StorageError(f"{self.path} keeps traces until the program that reads it ends.")

    def where(self, condition: str, *values: Any) -> list[Entry]:
        return _entries(self.rows(f"SELECT {COLUMNS} FROM entries WHERE {condition}", *values))

    def latest(self, kinds: Sequence[str], most: int = -1, every: bool = False) -> list[Entry]:
        states = "true" if every else f"state IN {IN_FORCE}"
        condition = f"kind = ? AND {states} ORDER BY time DESC, number DESC LIMIT ?"
        found = [entry for kind in kinds for entry in self.where(condition, kind, most)]
        return sorted(found, key=lambda entry: -entry.time)[: most if most >= 0 else None]

    def matching(
        self, column: str, terms: list[str], joiner: str, kinds: Sequence[str], most: int
    ) -> list[Entry]:
        """The last added come first: unlike a ranking, that need not look at every match."""
        if not (terms and kinds):
            return []
        query = f"kind:{expression(list(kinds), 'OR')} AND {column}:{expression(terms, joiner)}"
        sql = (
            f"SELECT {COLUMNS} FROM search CROSS JOIN entries ON number = search.rowid"
            f" WHERE search MATCH ? AND state IN {IN_FORCE} ORDER BY search.rowid DESC LIMIT ?"
        )
        return _entries(self.rows(sql, query, most))

    def mark(self, name: str) -> None:
        with self.writing():
            self.rows("REPLACE INTO marks VALUES (?, ?)", name, time.time())

    def marked(self, name: str) -> float:
        """When, or 0."""
        return sum(at for (at,) in self.rows("SELECT time FROM marks WHERE name = ?", name))

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self._faults():
            if self._db is None and not self.path.exists():
                return []
            return self._connection().execute(sql, values).fetchall()

    def _connection(self) -> apsw.Connection:
        if self._db is None:
            db = apsw.Connection(str(self.path))
            db.set_busy_timeout(int(self._patience * 1000))
            db.pragma("synchronous", "normal")
            if SCHEMA.format_of(db) == 0:
                self.path.chmod(0o600)  # It holds the user's words, as their sessions do.
                _use_wal(db, self._patience)
            SCHEMA.upgrade(db)
            self._db = db
        return self._db

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (apsw.BusyError, apsw.LockedError) as error:
            raise StorageError(f"{self.path} is locked. Close the program that has it.") from error
        except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError) as error:
            raise StorageError(
                f"{self.path} is damaged ({error}). Delete it; air fills it again from sessions."
            ) from error
        except (apsw.Error, OSError) as error:
            raise StorageError(
                f"Cannot use {self.path} ({error}). Check the free space and the permissions."
            ) from error


def _use_wal(db: apsw.Connection, patience: float) -> None:
    """SQLite does not wait for this switch, which two new sessions may make at once."""
    deadline = time.monotonic() + patience
    while True:
        try:
            db.pragma("journal_mode", "wal")
            return
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def _searched(entry: Entry) -> tuple[str, str, str]:
    """Its row in the index."""
    more = (str(entry.detail.get(name, "")) for name in SEARCHED_DETAILS)
    signatures = words(" ".join(entry.detail.get("signatures", [])))
    return entry.kind, indexed(" ".join([entry.text, *more])), " ".join(signatures)


def _entries(rows: list[Any]) -> list[Entry]:
    return [
        Entry(id, kind, session, job, when, text, json.loads(detail), state)
        for id, kind, session, job, when, text, detail, state in rows
    ]
