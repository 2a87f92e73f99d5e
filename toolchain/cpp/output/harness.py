"""The lines that matter in output of no known format, such as a home-made test harness's."""

import os
import re
from collections import deque

from toolchain.findings import MESSAGE_CHARS, NOWHERE, Finding, Place, Tree

KEPT = 6  # Of each kind of line; the rest are counted.
DETAILS = 3  # Indented lines that belong to the one above them.
TAIL = 4
PASSED = re.compile(r"^\W*(?:pass(?:ed)?|ok)\b|\b(?:pass(?:ed)?|ok)\W*$", re.IGNORECASE)
FAILED = re.compile(r"\b(?:fail(?:s|ed|ures?)?|not ok|mismatch)\b", re.IGNORECASE)
SUSPECT = re.compile(r"\b(?:error|fatal|expected|exception|assert\w*|wrong)\b", re.IGNORECASE)
TALLY = re.compile(r"\bfail\w*:? \d+\W*$|\b\d+ (?:\w+ )?fail", re.IGNORECASE)
LINE_NUMBER = re.compile(r"(\.[A-Za-z+]{1,4})(?::(\d+)|\((\d+)\))")


class HarnessOutput:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._failures: list[Finding] = []
        self._suspects: list[Finding] = []
        self._more = 0
        self._last: Finding | None = None
        self.tail: deque[str] = deque(maxlen=TAIL)

    def read(self, line: str) -> None:
        if not (text := line.strip()[: 4 * MESSAGE_CHARS]):
            return
        self.tail.append(text)
        last, self._last = self._last, None
        failed = FAILED.search(text) and not TALLY.search(text)
        if PASSED.search(text) and not (failed and text.lower().startswith("not ok")):
            return
        if last and not failed and len(last.notes) < DETAILS and _continues(last, line):
            self._last = last
            if last.place == NOWHERE and (place := self._place(text)) != NOWHERE:
                last.place = place
            last.notes.append(text)
        elif failed and len(self._failures) == KEPT:
            self._more += 1
        elif failed:
            self._keep(self._failures, text)
        elif len(self._suspects) < KEPT and SUSPECT.search(text):
            self._keep(self._suspects, text)

    def findings(self) -> list[Finding]:
        found = sorted(self._failures or self._suspects, key=lambda one: one.place == NOWHERE)
        more = [Finding("test", f"{self._more} more lines report a failure")] if self._more else []
        return found + more

    def _keep(self, kind: list[Finding], text: str) -> None:
        place = self._place(text)
        if place.path:  # The report begins with it.
            spelled = (
                rf"\S*{re.escape(os.path.basename(place.path))}(?::{place.line}|\({place.line}\))"
            )
            text = re.sub(rf"^{spelled}: | (?:at|in) {spelled}$", "", text)
        self._last = Finding("test", text, place)
        kind.append(self._last)

    def _place(self, text: str) -> Place:
        """A path may hold spaces, so every word before the line number may be its start."""
        for match in LINE_NUMBER.finditer(text):
            before = text[: match.end(1)]
            for start in re.finditer(r"(?<![^\s(\[\"'=])\S", before):
                place = self._tree.place(before[start.start() :], match[2] or match[3])
                if place and place.in_project:
                    return place
        return NOWHERE


def _continues(finding: Finding, line: str) -> bool:
    return line[0].isspace() or (finding.message.endswith(":") and not finding.notes)
