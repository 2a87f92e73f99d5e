"""Reads CMakeCache.txt, and tells its options apart by their names."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from toolchain.cpp.files import words
from toolchain.cpp.system import is_true
from toolchain.findings import read_text

ENTRY = re.compile(r"^([\w.+-]+):(\w+)=(?:'(.*[ \t])'|(.*))$", re.MULTILINE)
SWITCH = r"(?:(?:\w+_)?(?:BUILD|ENABLE|WITH)_?|{project}_)?(?:{part})"
TESTS = r"(?:UNIT_?)?TEST(?:S|ING)?"
EXTRAS = r"BENCH(?:MARK(?:S|ING)?)?|(?:EXAMPLE|SAMPLE|DEMO|DOC|FUZZER)S?|DOCUMENTATION|DOXYGEN"
NEGATIONS = frozenset({"no", "not", "skip", "disable", "without"})


class Variable(NamedTuple):
    type: str
    value: str


def read_cache(folder: Path) -> dict[str, Variable]:
    found = ENTRY.findall(read_text(folder / "CMakeCache.txt"))
    return {name: Variable(kind, padded or plain) for name, kind, padded, plain in found}


def test_switches(cache: Mapping[str, Variable], on: bool) -> set[str]:
    return _switches(cache, TESTS, on)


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
