"""The glob and grep tools."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from pydantic import Field

from bus.messages.conversation import ToolOutput
from persistence.git import PULSE_SECONDS
from persistence.listing import list_files
from persistence.text import decode, each_line, printable
from tools import files
from tools.guard.paths import searchable
from tools.masking import learn_file, learn_root, mask
from tools.patterns import Pattern, from_glob
from tools.read import numbered
from tools.tool import Tool, ToolError, Workspace

SEARCH_SECONDS = 60  # Ends a search of a whole disk.
WHOLE_CHARS = 2**20  # A longer text goes line by line, so that a fair pattern never times out.
# These keep one call from flooding the context.
PATHS_SHOWN = 200
CONTEXT_SHOWN = 300
MATCHES_SHOWN = 100
FURTHER_FILES_SHOWN = 30
MATCH_CHARS = 200


class OutOfTime(ToolError):
    pass


class _Search:
    """Keeps a long search alive to the cluster, open to an interrupt, and within its time."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._start = self._last = time.monotonic()

    def pulse(self) -> None:
        if (now := time.monotonic()) - self._last >= PULSE_SECONDS:
            self._last = now
            self._workspace.host.wait([], 0)
            if now - self._start > SEARCH_SECONDS:
                raise OutOfTime(f"The search was ended after {SEARCH_SECONDS} s. Narrow the path.")

    def names(self, place: Path, glob: str) -> list[str]:
        """The files under `place` that match, sorted, and relative to the workspace if in it."""
        root = self._workspace.root
        if not place.exists():
            raise files.missing(self._workspace, place)
        if not place.is_dir():
            raise ToolError(f"{files.name_of(self._workspace, place)} is not a folder.")
        listing = list_files(place, root, self.pulse)
        prefix = os.path.join(place, "").removeprefix(f"{root}/")
        pattern = from_glob(glob) if glob else None
        names = []
        for path in listing.names():
            self.pulse()
            if not path.startswith(".air/") and (not pattern or pattern.find(path) is not None):
                names.append(prefix + path)
        return sorted(filter(searchable(self._workspace), names))


class Glob(Tool):
    """List files by a pattern such as `*.{h,cpp}` (any depth) or `src/**/*.h`.
    Skips ignored files and build trees."""

    name = "glob"
    pattern: str = Field(min_length=1)
    path: str = Field("", description="Folder")

    @files.faults_explained()
    def run(self, workspace: Workspace) -> ToolOutput:
        place, pattern = files.locate(workspace, self.path), self.pattern
        if pattern.endswith("/"):
            pattern += "**"
        # Starting at the pattern's own folder is quicker, and lets it be absolute or ignored.
        folder = re.match(r"[^*?[{\\]*/", pattern)
        if (
            folder
            and (start := files.locate(workspace, os.path.join(self.path, folder[0]))).is_dir()
        ):
            place, pattern = start, f"./{pattern[folder.end() :]}"
        names = iter(_Search(workspace).names(place, pattern))
        present = (name for name in names if os.path.lexists(workspace.root / name))
        shown = list(islice(present, PATHS_SHOWN))
        if left := len(list(names)):
            shown.append(f"[{left} more; narrow the pattern]")
        return ToolOutput(text=printable("\n".join(shown)) or "No files match.")


@dataclass
class _Findings:
    shown: list[str] = field(default_factory=list)
    context: int = 0  # How many of those lines are no match.
    further: dict[str, int] = field(default_factory=dict)  # How many more lines match, by file.
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, number: int, line: str, column: int) -> None:
        if len(self.shown) - self.context == MATCHES_SHOWN:
            self.further[name] = self.further.get(name, 0) + 1
            return
        start = max(min(column - MATCH_CHARS // 4, len(line) - MATCH_CHARS), 0)
        end = start + MATCH_CHARS
        self.shown.append(
            f"{name}:{number}:{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"
        )

    def add_context(self, number: int, line: str) -> bool:
        """Whether there was room for it."""
        if room := self.context < CONTEXT_SHOWN and not self.further:
            self.context += 1
            self.shown.append(numbered(number, line[:MATCH_CHARS]))
        return room

    def text(self) -> str:
        counts = ", ".join(f"{name} ({count})" for name, count in self.further.items())
        notes = [f"More matches: {counts}"] * bool(counts) + self.notes
        return printable("\n".join((self.shown or ["No matches."]) + [f"[{n}]" for n in notes]))


class Grep(Tool):
    """Find lines by Perl-style regex; `(?i)` ignores case. Skips ignored files and build trees."""

    name = "grep"
    pattern: str = Field(min_length=1)
    path: str = Field("", description="File, folder or `artifact:` address")
    glob: str = Field("", description="Only such files, as `*.h`")
    after: int = Field(0, ge=0, description="Lines to show after each match; counts as a read")

    @files.faults_explained()
    def run(self, workspace: Workspace) -> ToolOutput:
        pattern, search, findings = Pattern(self.pattern), _Search(workspace), _Findings()
        seen: dict[str, str] = {}
        learn_root(workspace.root)
        try:
            for name, text, raw in self._texts(workspace, search, findings.notes):
                if len(text) < WHOLE_CHARS and pattern.find(text) is None:
                    continue
                learn_file(workspace.root / name)
                text = mask(text)  # Before it is searched, or a pattern could spell a secret out.
                if len(findings.further) == FURTHER_FILES_SHOWN:
                    findings.notes.append(f"Stopped at {name}; narrow the pattern or the path")
                    break
                context_ends = 0
                for number, line in enumerate(each_line(text), 1):
                    search.pulse()
                    if (column := pattern.find(line)) is not None:
                        findings.add(name, number, line, column)
                        context_ends = number + self.after
                    elif number <= context_ends and findings.add_context(number, line) and raw:
                        seen[name], raw = files.digest(raw), b""  # As good as a read, and once.
        except OutOfTime as error:
            findings.notes.append(str(error))
        if not findings.shown and r"\|" in self.pattern:
            findings.notes.append(r"\| is a literal bar; write a|b for alternatives")
        if not findings.shown and re.search(r"\n|(?<!\\)\\n", self.pattern):
            findings.notes.append("A match cannot span lines")
        return ToolOutput(text=findings.text(), seen=seen)

    def _texts(
        self, workspace: Workspace, search: _Search, notes: list[str]
    ) -> Iterable[tuple[str, str, bytes]]:
        if self.path.startswith(files.ADDRESSES):
            return [(self.path, files.load_address(workspace, self.path), b"")]
        place = files.locate(workspace, self.path)
        if not place.is_dir():
            raw, text = files.load(workspace, place)
            return [(files.name_of(workspace, place), text.plain, raw)]
        return _readable(workspace, search, search.names(place, self.glob), notes)


def _readable(
    workspace: Workspace, search: _Search, names: list[str], notes: list[str]
) -> Iterator[tuple[str, str, bytes]]:
    base, skipped = os.path.join(workspace.root, ""), []
    for name in names:
        search.pulse()
        try:
            text = decode(raw := files.read_bytes(name if name.startswith("/") else base + name))
        except (files.TooBig, PermissionError):
            skipped.append(name)
        except (ToolError, FileNotFoundError, NotADirectoryError):
            continue  # A link, or a tracked file that is gone.
        else:
            if text:
                yield name, text.plain, raw
    if skipped:
        notes.append(
            f"{len(skipped)} too big or unreadable, not searched: {', '.join(skipped[:3])}"
        )
