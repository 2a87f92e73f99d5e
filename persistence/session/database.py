"""Opening session.db, and its format version."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from persistence.errors import NeverStarted, StorageError
from persistence.migrations import Schema

SCHEMA = Schema(__package__, ["schema.sql", "format_2.sql"])
BUSY_MILLISECONDS = 5000


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (apsw.BusyError, apsw.LockedError) as error:
        raise StorageError(
            f"{path} is locked. Close the program that has it, then run `air resume`."
        ) from error
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise StorageError(
            f"{path} is damaged ({error}). Start a new session; `sqlite3 FILE .recover` may "
            "save this one."
        ) from error
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, OSError) as error:
        raise StorageError(
            f"Cannot use {path} ({error}). Free some space or mend its permissions, then run "
            "`air resume`."
        ) from error


def connect(path: Path, *, writable: bool) -> apsw.Connection:
    """Only a writer upgrades it; every format so far can be read as it is."""
    write = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE
    db = apsw.Connection(str(path), flags=write if writable else apsw.SQLITE_OPEN_READONLY)
    db.set_busy_timeout(BUSY_MILLISECONDS)
    version = SCHEMA.format_of(db)
    if writable:
        db.pragma("journal_mode", "wal")
        db.pragma("synchronous", "normal")  # Safe from any kill; `Journal.sync` covers power cuts.
        SCHEMA.upgrade(db)
    elif version == 0:
        raise NeverStarted(f"{path} is empty: that session never started. Start a new one.")
    return db
