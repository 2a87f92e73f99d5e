"""The project's record of who changed which file, and of what was undone. Sessions share it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import apsw

from persistence.errors import StorageError
from persistence.git import Pulse, no_pulse
from persistence.layout import Project
from persistence.locks import locked, patiently
from persistence.migrations import Schema

SCHEMA = Schema(__package__, ["record.sql"])


@contextmanager
def opened(project: Project, pulse: Pulse = no_pulse) -> Iterator[apsw.Connection]:
    """For the caller's sole use."""
    path = project.checkpoints
    try:
        with (
            locked(project.locks / "checkpoints.lock", patiently(pulse)),
            closing(apsw.Connection(str(path))) as db,
        ):
            db.pragma("synchronous", "off")  # Safe from any kill, as the store's objects are.
            db.pragma("foreign_keys", "on")
            SCHEMA.upgrade(db)
            yield db
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise StorageError(
            f"{path} is damaged ({error}). Delete it; earlier requests then cannot be undone."
        ) from error
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, OSError) as error:
        raise StorageError(
            f"Cannot use the checkpoints ({error}). Check the free space and the permissions."
        ) from error
