"""Reads CMakeCache.txt, and tells its options apart by their names."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from persistence.text import read_text
from toolchain.cpp.cmake.language import CONDITIONS
from toolchain.cpp.system import is_true
from toolchain.paths import words

ENTRY = re.compile(r"^([\w.+-]+):(\w+)=(?:'(.*[ \t])'|(.*))$", re.MULTILINE)
SWITCH = r"(?:(?:\w+_)?(?:BUILD|ENABLE|WITH)_?|{project}_)?(?:{part})"
TESTS = r"(?:UNIT_?)?TEST(?:S|ING)?"
ALL_TESTS = r"(?:\w+_)?(?:RUN|ENABLE)_ALL_TESTS"
EXTRAS = r"BENCH(?:MARK(?:S|ING)?)?|(?:EXAMPLE|SAMPLE|DEMO|DOC|FUZZER)S?|DOCUMENTATION|DOXYGEN"
NEGATIONS = frozenset({"no", "not", "skip", "disable", "without"})


class Variable(NamedTuple):
    type: str
    value: str


def read_cache(folder: Path) -> dict[str, Variable]:
    found = ENTRY.findall(read_text(folder / "CMakeCache.txt"))
    return {name: Variable(kind, padded or plain) for name, kind, padded, plain in found}


def test_switches(cache: Mapping[str, Variable], on: bool) -> set[str]:
    return _switches(cache, f"{TESTS}|{ALL_TESTS}", on)


def suite_switches(cache: Mapping[str, Variable]) -> list[str]:
    """Those for the whole suite that are on."""
    return sorted(_switches(cache, ALL_TESTS, True))


def unset_switches(
    script: Iterable[tuple[str, list[str]]], cache: Mapping[str, Variable]
) -> set[str]:
    """Those for the whole suite that are not on. A script may ask for one and never declare it."""
    asked = {word.strip("${}") for name, words in script if name in CONDITIONS for word in words}
    return _switches(dict.fromkeys(asked, Variable("", "")) | dict(cache), ALL_TESTS, False) & asked


def extra_switches(cache: Mapping[str, Variable]) -> set[str]:
    """The options that are on for parts that neither the product nor its tests need."""
    return _switches(cache, EXTRAS, True)


def _switches(cache: Mapping[str, Variable], part: str, on: bool) -> set[str]:
    project = re.sub(r"\W", "_", cache.get("CMAKE_PROJECT_NAME", Variable("", "")).value)
    switch = re.compile(SWITCH.format(project=project, part=part), re.IGNORECASE)
    return {
        name
        for name, variable in cache.items()
        if switch.fullmatch(name) and is_true(variable.value) == on and not words(name) & NEGATIONS
    }
