"""Analyzes files as they are and as they were, and keeps the findings that are new."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from bus.messages.evidence import Diagnostic
from persistence.text import each_line
from toolchain.cpp.analysis import analyzers
from toolchain.cpp.analysis.analyzers import Incomplete
from toolchain.cpp.analysis.includers import Includers
from toolchain.cpp.database import Database
from toolchain.findings import SOURCE_CHARS, clip, read_text
from toolchain.profile import Site
from toolchain.report import counted, failure_report

GAP_BYTES = 160  # These two leave most of a report to the findings.
GAPS_SHOWN = 4


class Analysis:
    def __init__(self, site: Site, baseline: Callable[[], Site] | None, seconds: float) -> None:
        """`baseline` lays out the old tree, which is needed only if something is found."""
        self._site, self._baseline = site, cache(baseline) if baseline else None
        self._deadline = time.monotonic() + seconds
        self._new: dict[tuple[str, int, str], Diagnostic] = {}
        self._old: set[tuple[str, int, str]] = set()
        self._gaps: dict[str, list[str]] = defaultdict(list)  # Files, by the reason.
        self.analyzed: set[str] = set()

    @property
    def findings(self) -> list[Diagnostic]:
        return [found for _, found in sorted(self._new.items())]

    def cover(self, paths: Sequence[str], code: Sequence[str], database: Database) -> None:
        """`code` is every source and header of the project."""
        for path in self._units(paths, code, database):
            for analyzer in analyzers.installed():
                try:
                    self._analyze(analyzer, path, database)
                    self.analyzed.add(path)
                except Incomplete as reason:
                    self._gaps[str(reason)].append(path)

    def report(self, baseline: str) -> str:
        older = f", {len(self._old)} older" if self._old else ""
        title = f"{counted(len(self._new), 'new finding')}{older}"
        lines = [f"{title} in {counted(len(self.analyzed), 'file')}. Baseline: {baseline}."]
        missing = [name for name in analyzers.ANALYZERS if name not in analyzers.installed()]
        lines += [f"{name} is not installed." for name in missing]
        for reason, paths in list(self._gaps.items())[:GAPS_SHOWN]:
            names = _short(", ".join(dict.fromkeys(paths)))
            lines.append(f"Not analyzed ({_short(reason)}): {names}")
        if len(self._gaps) > GAPS_SHOWN:
            lines[-1] += " and more"
        return failure_report("\n".join(lines), [("", found) for found in self.findings], None)

    def _units(self, paths: Sequence[str], code: Sequence[str], database: Database) -> list[str]:
        units = [path for path in paths if path in database]
        if others := [path for path in paths if path not in database]:
            includers = Includers(self._site.root, code)
            for path in others:
                if (unit := includers.unit_for(path, database, units)) is None:
                    self._gaps["the build neither compiles nor includes it"].append(path)
                elif unit not in units:
                    units.append(unit)
        return units

    def _analyze(self, analyzer: str, path: str, database: Database) -> None:
        site, unit = self._site, database[path]
        config = analyzers.tidy_config(site.root, path)
        found = new = analyzers.run(analyzer, unit, config, site, self._deadline)
        if found and self._baseline:
            old = self._baseline()
            before = None
            if (old.root / path).is_file():
                old_unit = analyzers.moved(unit, site.root, old.root)
                try:
                    before = analyzers.run(analyzer, old_unit, config, old, self._deadline)
                except Incomplete:  # An old version need not compile.
                    if time.monotonic() >= self._deadline:
                        raise
            new = _on_new_lines(found, old) if before is None else _beyond(found, before)
        self._new |= {_key(each): each for each in new}
        self._old = (self._old | set(map(_key, found))) - self._new.keys()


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


def _short(text: str) -> str:
    cut = text.encode()[:GAP_BYTES].decode(errors="ignore")
    return cut if cut == text else f"{cut}…"
