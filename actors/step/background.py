"""Looks after a conversation's background commands: their checkpoint, their news and their end."""

from collections.abc import Iterator

from actors.step.host import BusHost
from actors.step.transcript import Transcript
from tools.background import Background
from tools.sandbox.runners import Runners

GONE = "[gone, with its output: air was restarted, or the work that started it ended]"


class BackgroundCommands:
    def __init__(self, transcript: Transcript, host: BusHost, runners: Runners) -> None:
        self._transcript, self._host, self._runners = transcript, host, runners
        self.started = Background()
        self.started.count = len(transcript.background)
        # A predecessor may have left both unfinished.
        self._active = self._spanning = any(transcript.background.values())

    def before_start(self, writes: bool) -> None:
        """One checkpoint spans all the time in which any may write."""
        if writes and not self._spanning:
            self._host.begin_span()
            self._spanning = True
        self._active = True

    def news(self) -> Iterator[tuple[str, str]]:
        """The text and the source, for each that has ended unheard."""
        if not self.started.running:
            self.end_all()
        for address in [a for a, command in self._transcript.background.items() if command]:
            chore = self.started.chores.get(address)
            if not (chore and chore.running):
                yield f"{address} has ended.\n{chore.tail() if chore else GONE}", address

    def end_all(self) -> None:
        if not self._active:
            return
        for chore in self.started.chores.values():
            chore.launched.stop()
        for chore in self.started.chores.values():
            chore.launched.join()
        self._runners.close()  # With whatever has outlived its own spawner.
        self._host.end_background(self._spanning)
        self._active = self._spanning = False
