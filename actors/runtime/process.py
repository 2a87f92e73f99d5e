"""The base of every supervised process: it beats, and it does not outlive its supervisor."""

import os
import threading
import time
from abc import ABC, abstractmethod

from bus.line import Line
from bus.messages.cluster import Heartbeat, Launch
from bus.timings import timings

HEARTBEAT_SECONDS = 2.0


class Process(ABC):
    def __init__(self, launch: Launch, line: Line) -> None:
        self.launch, self.line = launch, line
        self.state, self.turns, self.tokens = "idle", 0, 0
        self._beat_at, self._began = 0.0, time.monotonic()
        threading.Thread(target=self._await_hang_up, daemon=True).start()

    @abstractmethod
    def run(self) -> None:
        """Return when the work is done. An exception is a crash, and leads to a restart."""

    def beat(self) -> float:
        """Called from the main loop, so that a stuck one falls silent. Returns the next wait."""
        now = time.monotonic()
        if now >= self._beat_at:
            self._beat_at = now + HEARTBEAT_SECONDS
            self.line.send(self._heartbeat())
        return self._beat_at - now

    def leave(self) -> None:
        """Stopping is the same as crashing: the journal has all that matters."""
        try:
            self.last_beat()
        finally:
            os._exit(0)

    def last_beat(self) -> None:
        self.line.send(self._heartbeat())

    def _heartbeat(self) -> Heartbeat:
        spent = timings() | {"alive_s": time.monotonic() - self._began}
        return Heartbeat(
            pid=os.getpid(), state=self.state, turns=self.turns, tokens=self.tokens, timings=spent
        )

    def _await_hang_up(self) -> None:
        try:
            self.line.receive()
        finally:
            self.leave()
