"""Chooses the lines of a flood that are worth parsing. Ordinary output is parsed whole."""

import re
import time
from collections.abc import Callable

WHOLE_BYTES = 2 * 2**20  # So much is always parsed,
PARSING_SHARE = 0.25  # and more while that takes under this share of the time that has passed.
FOCUS_BYTES = 2**20  # After that, so much around the signs of a failure.
BEFORE_BYTES, AFTER_BYTES = 16_384, 8192  # An instantiation chain comes before its error.
SIGNS = (b"rror:", b" error ", b"undefined ", b"multiple def", b"Sanitizer", b"ssertion", b"ailure")
# Lines that give a run its structure, and are never left out.
LANDMARKS = (b" Test ", b"FAILED", b" OK ]", b"SKIPPED ]", b"[ RUN ")
PROGRESS = re.compile(rb"^\[[ \d/%]+\] .*\n", re.MULTILINE)


class Skimmer:
    def __init__(self, parse: Callable[[bytes], None]) -> None:
        """`parse` gets whole lines, as `take` does."""
        self._parse = parse
        self._began, self._spent = time.monotonic(), 0.0
        self._whole_room, self._focus_room = WHOLE_BYTES, FOCUS_BYTES
        self._held = b""  # The last lines that were passed over.
        self._owed = 0  # Bytes that follow a sign, and have yet to come.

    def take(self, lines: bytes) -> None:
        now = time.monotonic()
        if self._whole_room > 0 or self._spent < PARSING_SHARE * (now - self._began):
            self._whole_room -= len(lines)
            self._parse(self._held + lines)
            self._held = b""
        else:
            self._skim(lines)
        self._spent += time.monotonic() - now

    def end(self) -> None:
        """The verdict comes last."""
        self._parse(self._held)

    def _skim(self, new: bytes) -> None:
        data, at = self._held + new, 0
        if self._owed > 0:
            at = self._focus(data, 0, self._owed)
        signs = [sign for sign in SIGNS if self._focus_room > 0 and sign in new]
        while self._focus_room > 0 and (hits := [i for s in signs if (i := data.find(s, at)) >= 0]):
            start = max(at, _line_start(data, min(hits) - BEFORE_BYTES))
            self._pass_over(data[at:start])
            at = self._focus(data, start, min(hits) + AFTER_BYTES)
        kept = max(at, _line_start(data, len(data) - BEFORE_BYTES))
        self._pass_over(data[at:kept])
        self._held = data[kept:]

    def _focus(self, data: bytes, start: int, reach: int) -> int:
        end = data.find(b"\n", reach) + 1 or len(data)
        self._owed, self._focus_room = reach - len(data), self._focus_room - (end - start)
        self._parse(data[start:end])
        return end

    def _pass_over(self, data: bytes) -> None:
        starts = set()
        for landmark in LANDMARKS:
            at = -1
            while (at := data.find(landmark, at + 1)) >= 0:
                starts.add(_line_start(data, at))
        if last := PROGRESS.match(data, data.rfind(b"\n[") + 1):
            starts.add(last.start())
        self._parse(b"".join(data[at : data.index(b"\n", at) + 1] for at in sorted(starts)))


def _line_start(data: bytes, at: int) -> int:
    return data.rfind(b"\n", 0, max(at, 0)) + 1
