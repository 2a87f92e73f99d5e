"""What a green run says nothing about: sources outside the build, and cases compiled out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bus.messages.evidence import CompiledOut
from persistence.text import read_text
from toolchain.cpp.audit.cases import case_starts
from toolchain.cpp.database import Database, Unit, read_database
from toolchain.cpp.files import UNITS, in_test_folder, named_as_test
from toolchain.cpp.system import BuildSystem
from toolchain.paths import is_vendored, suffix, words
from toolchain.profile import Site, Unavailable

CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if(?:.*\\\n)*.*", re.MULTILINE)
# A macro with one of these tells what the machine can do, or is no switch that lets tests in.
NO_SWITCH = frozenset({"has", "have", "os", "supported", "no", "skip", "disable", "h", "hpp"})
LINE_MARK = re.compile(rb'#(?:line)? (\d+) "(.*)"')
OUTPUT_OPTIONS = frozenset({"-o", "-MF", "-MT", "-MQ"})  # Each takes a value.
OUTPUT_WORD = re.compile(r"-c|-M[MDP]*|(?:-o|-M[FTQ]|-Wp,-M|--output=).+")


def uncompiled(site: Site, system: BuildSystem, changed: Sequence[str]) -> list[str]:
    units = [path for path in changed if suffix(path) in UNITS and (site.root / path).is_file()]
    known = _database(site, system) if units else {}
    return [path for path in units if known and path not in known]


def compiled_out(
    site: Site, system: BuildSystem, paths: Sequence[str], changed: Sequence[str]
) -> Iterator[CompiledOut]:
    """The compiler is asked, which takes time: so only of changed files and those with a switch."""
    likely = (path for path in paths if "test" in path.lower())  # Quick, for a big project.
    units = (path for path in likely if suffix(path) in UNITS and not is_vendored(path))
    guarded = {path: cases for path in units if (cases := _guarded(site, path, path in changed))}
    database = _database(site, system) if guarded else {}
    for path, cases in guarded.items():
        if path in database and (live := _live_lines(site, database[path])):
            for condition, count in Counter(c for line, c in cases if line not in live).items():
                switch = _switch(condition)
                yield CompiledOut(path=path, cases=count, condition=condition, switch=switch)


def _guarded(site: Site, path: str, changed: bool) -> list[tuple[int, str]]:
    """The line and the condition of each case that is worth asking about."""
    if not (in_test_folder(path) or named_as_test(path)):
        return []
    text = read_text(site.root / path)
    conditions = " ".join(CONDITION.findall(text))
    if not (conditions and (changed or _switch(conditions))):
        return []
    cases = (
        (start.line, " and ".join(f"#{guard}" for guard in sorted(start.guards)))
        for start in case_starts(text)
    )
    return [(line, its) for line, its in cases if its and (changed or _switch(its))]


def _database(site: Site, system: BuildSystem) -> Database:
    with suppress(Unavailable):  # With no compile database, nothing can be said.
        return read_database(site, system)
    return {}


def _switch(condition: str) -> str:
    """The macro in it that lets tests in, such as RUN_SLOW_TESTS."""
    macros = ((name, words(name)) for name in re.findall(r"\w+", condition))
    return next((n for n, its in macros if its & {"test", "tests"} and not its & NO_SWITCH), "")


def _live_lines(site: Site, unit: Unit) -> set[int]:
    """Those of which the preprocessor leaves something. Empty if it fails."""
    arguments = unit.arguments
    argv = [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if not {before, word} & OUTPUT_OPTIONS and not OUTPUT_WORD.fullmatch(word)
    ]
    said: list[bytes] = []
    if site.runner.run([*argv, "-E", "-w"], cwd=Path(unit.directory), output=said.append).code:
        return set()
    live, source, file, number = set(), b"", b"", 0
    for line in b"".join(said).split(b"\n"):
        if mark := LINE_MARK.match(line):
            number, file, source = int(mark[1]), mark[2], source or mark[2]
            continue
        if file == source and line.strip():
            live.add(number)
        number += 1
    return live
