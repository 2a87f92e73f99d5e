"""A sanitizer's report, reduced to the user's frames in each of its stacks."""

import re

from toolchain.cpp.output.names import plain
from toolchain.findings import NOWHERE, Finding, Place, Tree
from toolchain.paths import is_vendored

NOTES = 5  # A stack overflow has hundreds of frames.
FRAMES_A_STACK = 2
HEADER = re.compile(r"(?:ERROR|WARNING): (\w+Sanitizer: .*?)(?: on (?:unknown )?address| \(pid|$)")
FRAME = re.compile(
    r" *#\d+ (?:0x\w+ in )?(.+?) ((?:(?:\.[.\w]*)?/.*?|\S+?)):(\d+)(?::\d+)?(?: \(.*\))?$"
)
STACK = re.compile(r" *((?:[A-Za-z]+ ){1,3}?)(?:of size \d+ at |by thread |of \d+ byte).*")
LOCK_STACK = re.compile(r" *Mutex M\d+ acquired here while holding")


def own_place(tree: Tree, path: str, line: str) -> Place:
    """Of a frame; `NOWHERE` for a library's."""
    # LLVM puts the build folder before a path that was mapped to start with `./`.
    place = tree.place(path, line) or tree.place(path.rpartition("/./")[2], line)
    return place if place and place.in_project and not is_vendored(place.path) else NOWHERE


class SanitizerReport:
    def __init__(self, tree: Tree, title: str, place: Place = NOWHERE) -> None:
        """`place` holds until a frame names one of the project's."""
        self._tree = tree
        self._stack, self._frames, self._placed = "", 0, False
        self.finding = Finding("test", re.sub(r" (?:on|at pc) 0x.*", "", title), place)

    def read(self, line: str) -> bool:
        """Whether the report goes on."""
        if match := FRAME.match(line):
            self._frame(plain(match[1]), match[2], match[3])
        elif match := STACK.match(line):
            self._stack, self._frames = match[1].strip().lower(), 0
        elif LOCK_STACK.match(line):
            self._stack, self._frames = "locked while holding the other mutex", 0
        elif not line:
            self._frames = FRAMES_A_STACK if self._frames else 0
        return not line.startswith("SUMMARY:")

    def _frame(self, function: str, path: str, line: str) -> None:
        if (place := own_place(self._tree, path, line)) == NOWHERE:
            return
        finding = self.finding
        if not self._placed:
            finding.place, self._placed = place, True
            finding.message += f"{f', {self._stack}' if self._stack else ''} in {function}"
        elif self._frames < FRAMES_A_STACK and len(finding.notes) < NOTES:
            role = "called from" if self._frames else f"{self._stack} in"
            finding.notes.append(f"{place}: {role} {function}")
        self._frames += 1
