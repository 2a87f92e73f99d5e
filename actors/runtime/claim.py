"""One cluster for each session, with a private folder for its sockets."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bus.sockets import Addresses
from persistence.errors import ConfigError
from persistence.layout import Session

SOCKETS = Path("/tmp")  # Not TMPDIR: a socket's path holds only about 100 bytes.
PREFIX = "air-bus-"


@contextmanager
def claim(session: Session) -> Iterator[Addresses]:
    with session.lock.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(
                f"Session {session.id} is running already. Use `air attach` or `air stop`."
            ) from None
        os.utime(session.lock)
        session.sockets.unlink(missing_ok=True)  # Left by a supervisor that was killed.
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=SOCKETS))
        session.sockets.symlink_to(folder)
        try:
            yield Addresses(folder)
        finally:
            shutil.rmtree(folder)
            session.sockets.unlink(missing_ok=True)
