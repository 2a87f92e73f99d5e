"""Logs each process's timings from its last heartbeat, so that a killed one's are kept too."""

import os
import time
from collections.abc import Iterable
from typing import Any

from actors.runtime.children import Child
from actors.runtime.logbook import record, seal
from bus.timings import timings

SAVE_SECONDS = 10.0  # Ended processes are saved in batches, as each write is a file.
SURVEY_SECONDS = 300.0  # So that something is known of a cluster that is killed whole.


class Timekeeper:
    def __init__(self, name: str, session: str) -> None:
        self._name, self._session = name, session
        self._records: list[dict[str, Any]] = []
        self._began = time.monotonic()
        self._save_at = self._survey_at = self._began + SAVE_SECONDS

    def note(self, child: Child, text: str) -> None:
        if beat := child.heartbeat:
            self._add(child.name, beat.pid, text, beat.timings)

    def tick(self, children: Iterable[Child]) -> None:
        now = time.monotonic()
        if now >= self._survey_at:
            self._survey_at = now + SURVEY_SECONDS
            self._survey(children, "running")
        if now >= self._save_at and self._records:
            self._save_at = now + SAVE_SECONDS
            seal(self._records)
            self._records = []

    def close(self, children: Iterable[Child]) -> None:
        self._survey(children, "stopped")
        seal(self._records)

    def _survey(self, children: Iterable[Child], text: str) -> None:
        for child in children:
            self.note(child, text)
        own = timings() | {"alive_s": time.monotonic() - self._began}
        self._add(self._name, os.getpid(), text, own)

    def _add(self, name: str, pid: int, text: str, figures: dict[str, float]) -> None:
        self._records.append(record(name, self._session, "INFO", text, pid=pid, timings=figures))
