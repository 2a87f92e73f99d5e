"""A worker's own time: it stands still while the worker waits for a build or a person."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    def __init__(self) -> None:
        self._began = time.monotonic()  # Which leaves out a sleeping laptop's time.
        self._stopped_at: float | None = None

    @property
    def minutes(self) -> float:
        return ((self._stopped_at or time.monotonic()) - self._began) / 60

    @contextmanager
    def standing_still(self) -> Iterator[None]:
        self._stopped_at = time.monotonic()
        try:
            yield
        finally:
            self._began += time.monotonic() - self._stopped_at
            self._stopped_at = None
