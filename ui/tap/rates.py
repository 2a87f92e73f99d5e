"""Messages and bytes a second, for each topic."""

import json
import math
import shutil
import time
from collections import Counter, deque
from dataclasses import asdict, dataclass, field

import click

from ui.tap.render import COLOURS
from ui.tap.row import Row
from ui.words import count

REFRESH_SECONDS = 1.0
RECENT_REFRESHES = 5  # The table on a terminal shows the rates over this many.
SHORTEST_SECONDS = 1.0  # Over a shorter time, one message would make an absurd rate.
HEADING = f"{'topic':28} {'messages':>9} {'bytes':>8} {'messages/s':>11} {'bytes/s':>8}"


@dataclass
class Totals:
    messages: Counter[str] = field(default_factory=Counter)
    bytes: Counter[str] = field(default_factory=Counter)
    at: float = math.inf


@dataclass(frozen=True)
class Rate:
    topic: str
    messages: int
    bytes: int
    messages_per_second: float
    bytes_per_second: float

    def __str__(self) -> str:
        return (
            f"{self.topic:28} {self.messages:9} {count(self.bytes):>8} "
            f"{self.messages_per_second:11.2f} {count(round(self.bytes_per_second)):>8}"
        )


class Rates:
    def __init__(self, *, in_place: bool, colour: bool) -> None:
        self._in_place, self._colour = in_place, colour
        self._totals, self._first, self._last = Totals(), math.inf, -math.inf
        self._recent: deque[Totals] = deque(maxlen=RECENT_REFRESHES)
        self._drawn = 0  # Lines on the screen that the next table replaces.

    def note_time(self, when: float) -> None:
        """The rates are over all the time that has been noted."""
        self._first, self._last = min(self._first, when), max(self._last, when)

    def add(self, row: Row) -> None:
        self._totals.messages[row.topic] += 1
        self._totals.bytes[row.topic] += row.size

    def refresh(self) -> float | None:
        """Redraw if that is due, and say when it is next."""
        if not self._in_place:
            return None
        now, totals = time.monotonic(), self._totals
        if self._recent and (left := self._recent[-1].at + REFRESH_SECONDS - now) > 0:
            return left
        present = Totals(totals.messages.copy(), totals.bytes.copy(), now)
        since = self._recent[0] if self._recent else present
        self._recent.append(present)
        width, height = shutil.get_terminal_size()
        lines = self._table(since, now - since.at, width)[: max(1, height - 1)]
        self._draw(lines)
        self._drawn = len(lines)
        return REFRESH_SECONDS

    def conclude(self, *, as_json: bool) -> None:
        seconds = max(0, self._last - self._first)
        if as_json:
            for rate in self._rates(Totals(), seconds):
                click.echo(json.dumps(asdict(rate) | {"seconds": seconds}))
        else:
            self._draw([*self._table(Totals(), seconds), f"Over {seconds:.1f} s."])

    def _rates(self, since: Totals, seconds: float) -> list[Rate]:
        totals, seconds = self._totals, max(seconds, SHORTEST_SECONDS)
        return [
            Rate(
                topic,
                messages,
                totals.bytes[topic],
                (messages - since.messages[topic]) / seconds,
                (totals.bytes[topic] - since.bytes[topic]) / seconds,
            )
            for topic, messages in totals.messages.most_common()
        ]

    def _table(self, since: Totals, seconds: float, width: int | None = None) -> list[str]:
        return [click.style(HEADING[:width], bold=True)] + [
            click.style(str(rate)[:width], fg=COLOURS[rate.topic.partition(".")[0]])
            for rate in self._rates(since, seconds)
        ]

    def _draw(self, lines: list[str]) -> None:
        table = "\n".join(lines)
        erase = f"\x1b[{self._drawn}F\x1b[J" if self._drawn else ""
        click.echo(erase + (table if self._colour else click.unstyle(table)), color=True)
