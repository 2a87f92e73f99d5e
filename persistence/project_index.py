"""Where the user's projects are. It is a cache: each project's own `.air` is the truth."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import apsw

from persistence.errors import StorageError
from persistence.layout import Project, home
from persistence.locks import for_at_most, locked

TABLE = "CREATE TABLE IF NOT EXISTS projects (root BLOB PRIMARY KEY, seen REAL NOT NULL) STRICT"
PATIENCE_SECONDS = 5.0
MISSING_SECONDS = 90 * 24 * 3600  # Until then, it may be on a disk that is not mounted.

Result = TypeVar("Result")
log = logging.getLogger(__name__)


def index_file() -> Path:
    return home() / "project-index.db"


def remember(project: Project) -> None:
    """A failure costs only a line of a listing, so it is logged and no more."""
    try:
        _in_index(lambda db: _see(db, project))
    except StorageError as error:
        log.warning("%s", error)


def known_projects() -> list[Project]:
    """Those that are still where they were."""
    rows = _in_index(lambda db: db.execute("SELECT root, seen FROM projects").fetchall())
    found = {}
    for root, seen in rows:
        assert isinstance(root, bytes) and isinstance(seen, float)
        project = Project(Path(os.path.realpath(os.fsdecode(root))))  # A move may leave a link.
        if os.path.isdir(project.local / "sessions"):
            found[project.root] = project
        elif time.time() - seen > MISSING_SECONDS:
            _forget(root)
    return list(found.values())


def _see(db: apsw.Connection, project: Project) -> None:
    db.execute("REPLACE INTO projects VALUES (?, ?)", (bytes(project.root), time.time()))


def _forget(root: bytes) -> None:
    _in_index(lambda db: db.execute("DELETE FROM projects WHERE root = ?", (root,)).fetchall())


def _in_index(work: Callable[[apsw.Connection], Result]) -> Result:
    """Under a lock of its own, since SQLite's cannot cover the replacing of a damaged file."""
    file, wait = index_file(), for_at_most(PATIENCE_SECONDS, "another process holds it")

    def attempt() -> Result:
        with closing(apsw.Connection(str(file))) as db:
            db.pragma("synchronous", "off")
            db.execute(TABLE)
            return work(db)

    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(file.with_suffix(".lock"), wait):
            try:
                return attempt()
            except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError) as error:
                log.warning("%s was damaged (%s). Projects return as they are used.", file, error)
                file.unlink()
                return attempt()
    except (apsw.Error, OSError) as error:
        raise StorageError(f"Cannot use {file} ({error}). Mend that, or delete it.") from error
