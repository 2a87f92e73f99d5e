"""Opening session.db, and its format version."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import apsw

from persistence.errors import StorageError

SCHEMA_VERSION = 1
BUSY_MILLISECONDS = 5000


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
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
    write = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE
    db = apsw.Connection(str(path), flags=write if writable else apsw.SQLITE_OPEN_READONLY)
    db.set_busy_timeout(BUSY_MILLISECONDS)
    version = db.pragma("user_version")
    if version > SCHEMA_VERSION:
        raise StorageError(
            f"{path} has format {version}, and this air reads up to {SCHEMA_VERSION}. Upgrade air."
        )
    if writable:
        db.pragma("journal_mode", "wal")
        db.pragma("synchronous", "normal")  # Safe from any kill; `Journal.sync` covers power cuts.
        if version == 0:
            with db:
                db.execute(files(__package__).joinpath("schema.sql").read_text())
                db.pragma("user_version", SCHEMA_VERSION)
    elif version == 0:
        raise StorageError(f"{path} is empty: that session never started. Start a new one.")
    return db
