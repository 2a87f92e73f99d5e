"""File locks, which the system releases however their holder ends."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

POLL_SECONDS = 0.01
Busy = Callable[[], object]  # Called while a lock is taken. It waits a little, or raises.


def patiently(pulse: Callable[[], object] = lambda: None) -> Busy:
    def busy() -> None:
        pulse()
        time.sleep(POLL_SECONDS)

    return busy


def for_at_most(seconds: float, complaint: str) -> Busy:
    deadline = time.monotonic() + seconds

    def check() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError(complaint)

    return patiently(check)


@contextmanager
def locked(path: Path, busy: Busy) -> Iterator[int]:
    """Hold the lock, and yield its descriptor."""
    path.parent.mkdir(exist_ok=True)
    with path.open("w") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                busy()
        yield lock.fileno()
