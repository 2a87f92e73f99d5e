"""A worker's own time: it stands still while the worker waits for a build or a person."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from actors.runtime.process import HEARTBEAT_SECONDS

# A worker reads its clock at every heartbeat, so in a longer gap its process was stopped.
LONGEST_GAP_SECONDS = 2 * HEARTBEAT_SECONDS


class Clock:
    def __init__(self) -> None:
        self._seconds, self._read_at, self._runs = 0.0, time.monotonic(), True

    @property
    def minutes(self) -> float:
        self._advance()
        return self._seconds / 60

    @contextmanager
    def standing_still(self) -> Iterator[None]:
        self._advance()
        ran, self._runs = self._runs, False
        try:
            yield
        finally:
            self._advance()
            self._runs = ran

    def _advance(self) -> None:
        before, self._read_at = self._read_at, time.monotonic()
        if self._runs:
            self._seconds += min(self._read_at - before, LONGEST_GAP_SECONDS)
