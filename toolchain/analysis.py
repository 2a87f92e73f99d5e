"""Analyzes files as they are and as they were, and keeps the findings that are new."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from bus.messages.evidence import Diagnostic
from persistence.text import each_line, read_text
from toolchain.findings import SOURCE_CHARS, clip
from toolchain.parts import Part
from toolchain.profile import Analyzer, Site, Unavailable
from toolchain.rebase import Rebaser
from toolchain.report import counted, failure_report, shortened

GAP_BYTES = 160  # These two leave most of a report to the findings.
GAPS_SHOWN = 4

Baseline = Callable[[], Site] | None  # Lays out the old tree.


class Analysis:
    def __init__(
        self,
        site: Site,
        files: Sequence[str],
        baseline: Baseline,
        seconds: float,
        lock: Callable[[str], AbstractContextManager[object]],
    ) -> None:
        """`files` are all of the project's. `lock` holds the "build" tree, or the "copy"."""
        self.site, self.files, self.lock = site, files, lock
        self._baseline, self._seconds = baseline, seconds
        self.deadline = 0.0
        self._new: dict[tuple[str, int, str], Diagnostic] = {}
        self._old: set[tuple[str, int, str]] = set()
        self.gaps: dict[str, list[str]] = defaultdict(list)  # Files, by the reason.
        self.remarks: list[str] = []
        self.analyzed: set[str] = set()

    @property
    def findings(self) -> list[Diagnostic]:
        return [found for _, found in sorted(self._new.items())]

    @contextmanager
    def comparing(self) -> Iterator[Baseline]:
        """The old tree is needed only if something is found. Only this time counts."""
        with self.lock("copy"):
            self.deadline = time.monotonic() + self._seconds
            yield cache(self._baseline) if self._baseline else None
            self._seconds = self.deadline - time.monotonic()

    def cover(self, part: Part, paths: Sequence[str], analyzers: Sequence[Analyzer]) -> None:
        if not analyzers:
            raise Unavailable(f"there is no analyzer for this {part.language.title} project")
        if not paths:
            return
        with self.lock("build"), self.comparing() as baseline:
            for analyzer in analyzers:
                try:
                    self._compare(analyzer, part, paths, baseline)
                    self.analyzed.update(paths)
                except Unavailable as reason:
                    self.gaps[str(reason)] += paths

    def record(
        self, found: list[Diagnostic], before: list[Diagnostic] | None, old: Site | None
    ) -> None:
        """`before` is None if the old tree could not be analyzed, and `old` if there is none."""
        new = found
        if old:
            new = _on_new_lines(found, old) if before is None else _beyond(found, before)
        self._new |= {_key(each): each for each in new}
        self._old = (self._old | set(map(_key, found))) - self._new.keys()

    def report(self, baseline: str) -> str:
        older = f", {len(self._old)} older" if self._old else ""
        title = f"{counted(len(self._new), 'new finding')}{older}"
        lines = [f"{title} in {counted(len(self.analyzed), 'file')}. Baseline: {baseline}."]
        lines += dict.fromkeys(self.remarks)
        for reason, paths in list(self.gaps.items())[:GAPS_SHOWN]:
            names = shortened(", ".join(dict.fromkeys(paths)), GAP_BYTES)
            lines.append(f"Not analyzed ({shortened(reason, GAP_BYTES)}): {names}")
        if len(self.gaps) > GAPS_SHOWN:
            lines[-1] += " and more"
        return failure_report("\n".join(lines), [("", found) for found in self.findings], None)

    def _compare(
        self, analyzer: Analyzer, part: Part, paths: Sequence[str], baseline: Baseline
    ) -> None:
        def run(project: Site) -> list[Diagnostic]:
            if (seconds := self.deadline - time.monotonic()) <= 0:
                raise Unavailable("time ran out")
            own = [part.inner(path) for path in paths if (project.root / path).is_file()]
            if not (own and part.exists(project)):
                raise Unavailable("the files are gone")
            found = analyzer.run(part.site(project), own, seconds)
            return list(map(Rebaser(project.root, part, []).diagnostic, found))

        found, before, old = run(self.site), None, None
        if found and baseline:
            old = baseline()
            try:
                before = run(old)
            except Unavailable:  # An old version need not compile.
                if time.monotonic() >= self.deadline:
                    raise
        self.record(found, before, old)


def _beyond(found: list[Diagnostic], before: list[Diagnostic]) -> list[Diagnostic]:
    """By count, so that a second copy of an old mistake is new."""

    def identity(each: Diagnostic) -> tuple[str, str]:
        return each.signature, "".join(each.source.split())

    spare, new = Counter(map(identity, before)), []
    for each in found:
        spare[identity(each)] -= 1
        if spare[identity(each)] < 0:
            new.append(each)
    return new


def _on_new_lines(found: list[Diagnostic], old: Site) -> list[Diagnostic]:
    """For a file with no old analysis, which may still include an old header's mistakes."""
    lines = {
        path: {clip(line.strip(), SOURCE_CHARS) for line in each_line(read_text(old.root / path))}
        for path in {each.path for each in found}
    }
    return [each for each in found if each.source not in lines[each.path]]


def _key(found: Diagnostic) -> tuple[str, int, str]:
    return found.path, found.line, found.message
