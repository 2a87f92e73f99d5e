"""The errors of a configure run."""

import re

from toolchain.cpp.output.harness import HarnessOutput
from toolchain.cpp.output.names import users
from toolchain.findings import NOWHERE, Finding, Place, Tree

ERRORS = 50  # With BODY_LINES, bounds what a loop around `message(SEND_ERROR)` costs.
BODY_LINES = 60
NOTES = 3
HEADER = re.compile(r"CMake Error(?: (?:at|in) (.+?)(?::(\d+))?(?: \(\w+\))?:$|: (.*))")
CALLER = re.compile(r"  (.+):(\d+) \(\w+\)$")


class ConfigureOutput:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._errors: list[tuple[list[Place], list[str]]] = []
        self._other = HarnessOutput(tree)
        self._in_error = False

    def read(self, line: str) -> None:
        self._other.read(line)
        if match := HEADER.match(line):
            self._in_error = len(self._errors) < ERRORS
            if self._in_error:
                place = match[1] and self._tree.place(match[1], match[2] or 0)
                self._errors.append(([place] if place else [], [match[3] or ""]))
        elif self._in_error and not line.startswith("Call Stack"):
            places, body = self._errors[-1]
            if (match := CALLER.match(line)) and (caller := self._tree.place(match[1], match[2])):
                places.append(caller)
            elif line.startswith(("--", "CMake ", "See also")) or len(body) == BODY_LINES:
                self._in_error = False
            else:
                body.append(line)

    @property
    def has_errors(self) -> bool:
        return bool(self._errors)

    def findings(self) -> list[Finding]:
        found = {}
        for places, body in self._errors:
            paragraphs = re.split(r"\n\n(?!   )", "\n".join(body).strip())
            message, *notes = (" ".join(paragraph.split()) for paragraph in paragraphs)
            place = users(places) or NOWHERE
            found[place, message] = Finding("configure", message, place, notes[:NOTES])
        return list(found.values()) or [
            Finding("configure", "cmake failed", notes=list(self._other.tail))
        ]
