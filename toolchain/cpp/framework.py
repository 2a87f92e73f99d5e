"""What the C++ profile needs of a test framework."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from bus.messages.evidence import Inside
from toolchain.findings import Finding, Tree
from toolchain.plugins import loaded


class Reader(Protocol):
    """Gets the output of one test program, whichever framework that uses."""

    findings: list[Finding]  # The failed checks.

    def read(self, line: str) -> None: ...

    def inside(self) -> Inside | None:
        """None if the output was not this framework's."""


@dataclass(frozen=True)
class Framework:
    """An entry point in `aircoding.test_frameworks` names one."""

    mark: bytes  # Is in every program that uses it, even a stripped one.
    listing: tuple[str, ...]  # The arguments that make a program list its cases.
    names: Callable[[list[str]], Iterable[str]]  # From the lines of that list.
    selecting: Callable[[Sequence[str]], list[str]]  # The arguments that run just these cases.
    filters: tuple[str, ...] = ()  # Arguments that a selection takes the place of.
    counts_after_crash: bool = True
    reader: Callable[[Tree], Reader] | None = None  # For output that air does not know.
    rank: int = 50  # Where a program has several marks, the lowest counts.


@cache
def frameworks() -> list[Framework]:
    found = loaded("test_frameworks", lambda entry: entry.instance(Framework))
    return sorted(found.values(), key=lambda framework: framework.rank)
