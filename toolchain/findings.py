"""From what a parser found in a program's output to a diagnostic at the user's own line."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from bus.messages.evidence import Diagnostic
from persistence.text import each_line, read_text

# One template instantiation or generated line would otherwise fill a whole report.
MESSAGE_CHARS = 300
NOTE_CHARS = 220
SOURCE_CHARS = 160
INCLUDES_SEARCHED = 200
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">\0]+)', re.MULTILINE)
VOLATILE = re.compile(r"\b(?:0x[0-9a-f]+|\d+)\b")

Stage = Literal["configure", "compile", "link", "test"]


class Place(NamedTuple):
    path: str = ""  # Relative to the project, or absolute for a file outside it.
    line: int = 0

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    @property
    def in_project(self) -> bool:
        return bool(self.path) and not os.path.isabs(self.path)


NOWHERE = Place()


@dataclass
class Finding:
    stage: Stage
    message: str
    place: Place = NOWHERE
    notes: list[str] = field(default_factory=list)
    severity: Literal["error", "warning"] = "error"
    kind: str | None = None  # Stands for the message in the signature; if empty, the line does.


class Tree:
    """Resolves the paths that programs print."""

    def __init__(self, root: Path, build: Path) -> None:
        self._root, self._build = root.resolve(), build.resolve()
        self._known: dict[str, str] = {}

    def place(self, path: str, line: str | int = 0) -> Place | None:
        """None if there is no such file, as when other text merely looks like a place."""
        if path not in self._known:
            # ccache makes paths relative to the build folder.
            bases = (self._build, self._root) if path[:3] == "../" else (self._root, self._build)
            # With a relative build folder in the debug information, some tools name it twice.
            once = re.sub(
                r"(?:^|(?<=/))((?:\./)?\.air/build/(?:[^./][^/]*/)*)(?:\./)?\1", r"\1", path
            )
            tries = (os.path.join(base, each) for each in (once, path) for base in bases)
            if (found := next(filter(os.path.isfile, tries), None)) is None:
                return None
            self._known[path] = self._shown(found)
        return Place(self._known[path], int(line))

    def diagnostic(self, finding: Finding, subject: str = "") -> Diagnostic:
        """`subject` tells apart equal messages, such as the crashes of two tests."""
        message = clip(self._relative(finding.message), MESSAGE_CHARS)
        source, essence = self._source(finding.place), VOLATILE.sub("#", message)
        if finding.kind is not None:
            essence = finding.kind or "".join(source.split()) or essence
        # Linkers differ in which of a symbol's uses they name.
        path = "" if finding.kind and finding.stage == "link" else finding.place.path
        identity = (finding.stage, subject, path, essence)
        return Diagnostic(
            stage=finding.stage,
            severity=finding.severity,
            path=finding.place.path,
            line=finding.place.line,
            message=message,
            source=source,
            notes=[clip(self._relative(note), NOTE_CHARS) for note in finding.notes],
            signature=hashlib.sha256(repr(identity).encode()).hexdigest()[:12],
        )

    def defining(self, place: Place, name: str) -> Place:
        """GNU ld can give the right line of the wrong file: then look in what that includes."""
        waiting, seen = [place.path], set[str]()
        while waiting and len(seen) < INCLUDES_SEARCHED:
            if (path := waiting.pop(0)) in seen:
                continue
            seen.add(path)
            if name in self._source(Place(path, place.line)):
                return Place(path, place.line)
            for header in INCLUDE.findall(read_text(self._root / path)):
                near = Path(path).parents
                tries = (
                    Path(folder, sub, header) for folder in near for sub in ("", "include", "src")
                )
                found = (self.place(str(each)) for each in tries)
                waiting += [each.path for each in found if each and each.in_project][:1]
        return place

    def _shown(self, path: str) -> str:
        # The path as spelled comes first: a linked folder belongs to the project that links it.
        for spelling in (Path(os.path.normpath(path)), Path(path).resolve()):
            if spelling.is_relative_to(self._root) and spelling.exists():
                return str(spelling.relative_to(self._root))
        return os.path.realpath(path)

    def _relative(self, text: str) -> str:
        return text.replace(f"{self._root}/", "")

    def _source(self, place: Place) -> str:
        if not (place.in_project and place.line):
            return ""
        lines = each_line(read_text(self._root / place.path))
        return clip(next(islice(lines, place.line - 1, None), "").strip(), SOURCE_CHARS)


def clip(text: str, limit: int) -> str:
    """Cuts the middle, as a message ends with its reason or its warning flag."""
    if len(text) <= limit:
        return text
    tail = limit // 3
    return f"{text[: limit - tail - 1]}…{text[-tail:]}"
