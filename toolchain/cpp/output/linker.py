"""Errors of GNU ld, gold, lld and MSVC's linker."""

import re
from collections.abc import Callable

from toolchain.cpp.output.kinds import bare_name
from toolchain.cpp.output.msvc import link_error
from toolchain.cpp.output.names import plain
from toolchain.findings import NOWHERE, Finding, Place, Tree

LINKER = re.compile(r"(?:\S*[/-])?ld(?:\.\w+)?: (?:error: )?(.*)")
FUNCTION = re.compile(r"(.*?): [iI]n function [`'](.*)':$")
SYMBOL = re.compile(r"(.*?): (?:error: )?(undefined reference to|multiple definition of) [`'](.*)")
REFERENCE = re.compile(r">>> (?:referenced by|defined at) (?:.* \()?(.+?):(\d+)\)?$")
SAYS_NOTHING = re.compile(r"warning: |more undefined references|final link failed")
IN_HEADER = "this header is compiled into several objects: make it inline, or move it to a source"
VTABLE = "the class's first virtual function that is not inline has no definition in the link"


class LinkerOutput:
    def __init__(self, tree: Tree, found: Callable[[Finding], None]) -> None:
        self._tree, self._found = tree, found
        self._function = ""
        self._open: Finding | None = None  # lld names the places on the lines that follow.

    def read(self, line: str) -> bool:
        """Whether the line was a linker's."""
        if line.startswith(">>>"):
            self._reference(line)
            return True
        if message := link_error(line):
            self._found(Finding("link", message))
            return True
        linker = LINKER.match(line)
        text = linker[1] if linker else line
        if match := SYMBOL.match(text):
            self._symbol(match[1], match[2], match[3])
        elif match := FUNCTION.match(text):
            if not (linker or match[1].endswith((".o", ".o)"))):
                return False  # The compiler's "In function".
            self._function = match[2]
        elif not linker:
            return False
        elif not SAYS_NOTHING.search(text):
            self.end_unit()
            self._open = Finding("link", plain(text))
        return True

    def end_unit(self) -> None:
        if self._open:
            self._found(self._open)
        self._open, self._function = None, ""

    def _symbol(self, where: str, problem: str, rest: str) -> None:
        symbol, _, other = rest.partition("'")
        place = self._place(where)
        notes = [VTABLE] if symbol.startswith("vtable for") else []
        name = bare_name(symbol).rpartition("::")[2]
        if problem.startswith("multiple") and place.in_project:
            named, place = place, self._tree.defining(place, name)
            if place != named:
                other, notes = "", [IN_HEADER]
        if other.endswith("first defined here"):
            first = other.removeprefix("; ").removesuffix(": first defined here")
            notes.append(f"first defined in {first}")
        if not place.in_project:
            place = NOWHERE
            notes.append(plain(f"from {self._function} in {where}" if self._function else where))
        self._found(Finding("link", plain(f"{problem} '{symbol}'"), place, notes))

    def _reference(self, line: str) -> None:
        match = REFERENCE.match(line)
        if self._open and match and (place := self._tree.place(match[1], match[2])):
            if self._open.place == NOWHERE:
                self._open.place = place
            elif not self._open.notes and place != self._open.place:
                self._open.notes.append(f"{place}: also here")

    def _place(self, where: str) -> Place:
        """From `file:line`, with or without an object file before it and a section after it."""
        match = re.search(r"([^:]+):(\d+)(?::\(.*\))?$", where)
        return (match and self._tree.place(match[1], match[2])) or NOWHERE
