"""Runs the C++ analyzers on each unit that a change reaches, as it is and as it was."""

import time
from collections.abc import Sequence

from toolchain.analysis import Analysis, Baseline
from toolchain.cpp.analysis import analyzers
from toolchain.cpp.analysis.analyzers import Incomplete
from toolchain.cpp.analysis.includers import Includers
from toolchain.cpp.database import Database, read_database
from toolchain.cpp.files import is_code
from toolchain.cpp.profile import system_of
from toolchain.parts import Part
from toolchain.profile import Unavailable

NO_ANALYZER = "Neither cppcheck nor clang-tidy is on PATH. Install one, as `apt install cppcheck`."


def cover(analysis: Analysis, part: Part, paths: Sequence[str]) -> None:
    if not (installed := analyzers.installed()):
        raise Unavailable(NO_ANALYZER)
    if not paths:
        return
    with analysis.lock("build"):
        database = read_database(analysis.site, system_of(analysis.site, [part]))
    analysis.remarks += [
        f"{n} is not installed." for n in analyzers.ANALYZERS if n not in installed
    ]
    with analysis.comparing() as baseline:
        for path in _units(analysis, paths, database):
            for analyzer in installed:
                try:
                    _analyze(analysis, analyzer, path, database, baseline)
                    analysis.analyzed.add(path)
                except Incomplete as reason:
                    analysis.gaps[str(reason)].append(path)


def _units(analysis: Analysis, paths: Sequence[str], database: Database) -> list[str]:
    units = [path for path in paths if path in database]
    if others := [path for path in paths if path not in database]:
        includers = Includers(analysis.site.root, list(filter(is_code, analysis.files)))
        for path in others:
            if (unit := includers.unit_for(path, database, units)) is None:
                analysis.gaps["the build neither compiles nor includes it"].append(path)
            elif unit not in units:
                units.append(unit)
    return units


def _analyze(
    analysis: Analysis, analyzer: str, path: str, database: Database, baseline: Baseline
) -> None:
    site, unit, deadline = analysis.site, database[path], analysis.deadline
    config = analyzers.tidy_config(site.root, path)
    found, before = analyzers.run(analyzer, unit, config, site, deadline), None
    old = baseline() if found and baseline else None
    if old and (old.root / path).is_file():
        old_unit = analyzers.moved(unit, site.root, old.root)
        try:
            before = analyzers.run(analyzer, old_unit, config, old, deadline)
        except Incomplete:  # An old version need not compile.
            if time.monotonic() >= deadline:
                raise
    analysis.record(found, before, old)
