"""One cluster for each session, with a private folder for its sockets."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bus.sockets import Addresses
from persistence.errors import ConfigError
from persistence.layout import Session
from persistence.locks import locked

SOCKETS = Path("/tmp")  # Not TMPDIR: a socket's path holds only about 100 bytes.
PREFIX = "air-bus-"
PATIENCE_SECONDS = 0.2  # Whoever looks whether it is running holds the lock for a moment.


@contextmanager
def claim(session: Session) -> Iterator[Addresses]:
    deadline = time.monotonic() + PATIENCE_SECONDS

    def refuse() -> None:
        if time.monotonic() > deadline:
            raise ConfigError(
                f"Session {session.id} is running already. Use `air attach` or `air stop`."
            )
        time.sleep(PATIENCE_SECONDS / 20)

    with locked(session.lock, refuse):
        os.utime(session.lock)
        _release(session)  # What a supervisor that was killed has left.
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=SOCKETS)).resolve()
        session.sockets.symlink_to(folder)
        try:
            yield Addresses(folder)
        finally:
            _release(session, folder)


def sweep(session: Session) -> None:
    """Remove what a killed supervisor has left, unless another has started since."""
    with session.lock.open() as lock, suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        _release(session)


def _release(session: Session, folder: Path | None = None) -> None:
    folder = folder or session.sockets.resolve()
    if folder.parent == SOCKETS.resolve() and folder.name.startswith(PREFIX):
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)
    session.sockets.unlink(missing_ok=True)
