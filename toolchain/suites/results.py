"""Gathers what a test runner says of single cases into tests."""

import json
import re
import signal
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bus.messages.evidence import Inside, Status, TestCase
from persistence.text import read_text
from toolchain.findings import NOWHERE, Finding, Tree
from toolchain.profile import Exit
from toolchain.suites.files import is_library

MESSAGE_LINES = 8
CALLERS = 4
FAILURES = 50  # Of one test. The others are counted and named, and the log has their details.
TAIL_LINES = 400

Ending = Literal["exit", "crash", "hang"]


class Frame(NamedTuple):
    path: str
    line: int = 0
    function: str = ""


@dataclass
class Suite:
    """A file of tests, or a program."""

    statuses: dict[str, Status] = field(default_factory=dict)
    failures: list[tuple[str, Finding]] = field(default_factory=list)  # "": outside any case.
    seconds: float = 0
    ending: Ending = "exit"
    stopped_in: str = ""
    hidden: int | None = 0


class Results:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.suites: dict[str, Suite] = {}
        self.tail: deque[str] = deque(maxlen=TAIL_LINES)
        self._seen = Counter[tuple[str, str]]()

    def suite(self, test: str) -> Suite:
        return self.suites.setdefault(test, Suite())

    def unique(self, test: str, case: str) -> str:
        """Some runners let several cases have one name."""
        self._seen[test, case] += 1
        return case if (count := self._seen[test, case]) == 1 else f"{case} #{count}"

    def note(self, test: str, case: str, status: Status, seconds: float = 0) -> None:
        suite = self.suite(test)
        suite.seconds += seconds
        if suite.statuses.get(case) != "failed":
            suite.statuses[case] = status

    def fail(self, test: str, case: str, said: Sequence[str], stack: Sequence[Frame] = ()) -> None:
        """`stack` begins with the innermost frame. With no `case`, the test failed as a whole."""
        if case:
            self.note(test, case, "failed")
        if len(failures := self.suite(test).failures) < FAILURES:
            failures.append((case, finding(self.tree, said, stack)))

    def stop(
        self, test: str, case: str, ended: Exit, hidden: int | None, stack: Sequence[Frame] = ()
    ) -> None:
        """The process did not get to the end of its cases."""
        suite = self.suite(test)
        suite.ending, how = ending(ended)
        suite.stopped_in, suite.hidden = case, hidden
        self.fail(test, case, [how], stack)

    def account_for(self, name: str, ended: Exit, stack: Sequence[Frame] = ()) -> None:
        """A command that failed is red, whatever its cases say."""
        suites = self.suites.values()
        if ended.timed_out and not any(suite.ending == "hang" for suite in suites):
            self.stop(name, "", ended, None)
        elif ended.code and not any(suite.failures for suite in suites):
            last = [line for line in self.tail if line.strip()][1 - MESSAGE_LINES :]
            self.fail(name, "", [f"failed with exit code {ended.code}", *last], stack)

    def add_cure(self, missing: re.Pattern[str], cure: str) -> None:
        """To each failure that names a module which was not found."""
        for suite in self.suites.values():
            for _, found in suite.failures:
                if module := missing.search("\n".join([found.message, *found.notes])):
                    found.notes.insert(0, f"If {module[1]} is a dependency, {cure}.")

    def tests(self, wanted: Callable[[str, str], bool]) -> list[TestCase]:
        found = (self._test(name, suite, wanted) for name, suite in self.suites.items())
        return [test for test in found if test]

    def _test(self, name: str, suite: Suite, wanted: Callable[[str, str], bool]) -> TestCase | None:
        def kept(case: str) -> bool:
            return case == suite.stopped_in or wanted(name, case)

        statuses = {case: status for case, status in suite.statuses.items() if kept(case)}
        failures = [(case, found) for case, found in suite.failures if not case or kept(case)]
        if not (statuses or failures):
            return None
        counts = Counter(statuses.values())
        status: Status = "passed" if counts["passed"] else "skipped"
        inside = Inside(
            passed=counts["passed"],
            failed=counts["failed"],
            skipped=counts["skipped"],
            statuses=statuses,
            stopped_in=suite.stopped_in,
            hidden=suite.hidden,
        )
        for case, found in failures:
            found.message = f"{case}: {found.message}" if case else found.message
        return TestCase(
            name=name,
            status="failed" if failures or counts["failed"] else status,
            seconds=round(suite.seconds, 3),
            diagnostics=[self.tree.diagnostic(found, f"{name} {c}") for c, found in failures],
            ending=suite.ending,
            inside=inside,
        )


def finding(tree: Tree, said: Sequence[str], stack: Sequence[Frame]) -> Finding:
    """At the innermost of the user's own lines, with its callers. Libraries are only counted."""
    message, *notes = [line.strip() for line in said if line.strip()][:MESSAGE_LINES] or ["failed"]
    placed = ((tree.place(frame.path, frame.line), frame) for frame in stack)
    own = {
        place: (depth, frame.function)
        for depth, (place, frame) in reversed(list(enumerate(placed)))
        if place and not is_library(place.path)
    }
    places = sorted(own, key=own.__getitem__)
    if places and (depth := own[places[0]][0]):
        notes.append(f"raised {depth} library frame{'s' * (depth > 1)} deeper")
    for place in places[1 : CALLERS + 1]:
        notes.append(f"from {place} in {own[place][1]}".removesuffix(" in "))
    return Finding("test", message, places[0] if places else NOWHERE, notes, kind="")


def ending(ended: Exit) -> tuple[Ending, str]:
    if ended.timed_out:
        return "hang", "timed out; `build.test_seconds` is the limit for a whole run"
    if -ended.code in set(signal.Signals):
        return "crash", f"crashed with {signal.Signals(-ended.code).name}"
    return "exit", f"ended its process early, with exit code {ended.code}"


def events(file: Path) -> Iterator[dict[str, Any]]:
    """One JSON object a line. A process that is killed may leave half of the last."""
    return map(json.loads, read_text(file).split("\n")[:-1])
