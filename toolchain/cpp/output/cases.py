"""Which cases a test program ran, and how each ended, as far as its output tells."""

import re
from collections import Counter

from bus.messages.evidence import Inside, Status

NAMES = 20_000  # Keeps a generated suite from filling a message; the rest are only counted.
TITLE_LINES = 8  # More than this after a rule is other output, not a title.
CATCH_RULE = "-" * 79
# A case's own output may lack its line end, so GoogleTest's markers are sought anywhere.
GTEST = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([^\s,]+)")
GTEST_PLAN = re.compile(r"\[==========\] Running (\d+) tests? from")
GTEST_STATUS: dict[str, Status] = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}
DOCTEST_CASE = re.compile(r"(?:TEST CASE:  |(?=  Scenario: ))(.*)")
CHECK_FAILED = re.compile(r".*:\d+: (?:FAILED:|(?:FATAL )?ERROR:)")
CATCH_SKIPPED = re.compile(r".*:\d+: SKIPPED:$")
BOOST_PLAN = re.compile(r"Running (\d+) test cases?\.\.\.$")
BOOST_FAILED = re.compile(r'.*\(\d+\): (?:fatal )?error: in "(.+?)": ')
BOOST_END = re.compile(r"\*\*\* (?:No errors detected|\d+ failures? (?:is|are) detected)")
# Catch2, doctest and Boost.Test catch a fatal signal, and say so.
SIGNAL = re.compile(
    r"(?:  |.*test case CRASHED: )SIG[A-Z]+ - "
    r"|.*fatal error: in \".*\": (?:memory access violation|signal: )"
)
TABLE = re.compile(r"(?:\[doctest\] )?test cases: +\d+ \|")
P, F, T = r"(?P<passed>\d+)", r"(?P<failed>\d+)", r"(?P<total>\d+)"
TESTS = r"(?:tests?|test cases?|checks?)"
SUMMARIES = [
    re.compile(rf"\W*(?:(?:success|failure|ok|test results|results?|summary)\W+)?{shape}", re.I)
    for shape in (
        rf"All tests passed \(\d+ assertions? in {P} test cases?\)",
        rf"pass(?:ed)?:? {P}\W+fail(?:ed)?:? {F}\W*$",
        rf"{P} (?:{TESTS} )?passed\W+{F} (?:{TESTS} )?failed\W*$",
        rf"{P}(?:/| of | out of ){T} {TESTS} passed\b",
        rf"{F}(?:/| of | out of ){T} {TESTS} failed\W*$",
        rf"{T} {TESTS},? {F} fail(?:ures?|ed)\b",
        rf"(?:all )?{P} {TESTS} passed\W*$",
    )
]
HARNESS_FAILED = re.compile(
    r"Testing (\S+): FAILED$|Test (\S+) failed\b|\[fail\] ([^\[]+?)(?: \[|$)", re.I
)
NOTHING = re.compile(r"\[  PASSED  \] 0 tests|No tests ran$")
HINT = re.compile(r"pass|fail|test|error|SKIPPED|SIG|Scenario", re.I)


class CaseOutput:
    def __init__(self) -> None:
        self.current = ""  # The case that the output is about, with its sections.
        self.caught_signal = False
        self._case = ""
        self._running = ""
        self._statuses: dict[str, Status] = {}
        self._counts: Counter[str] = Counter()  # By a framework.
        self._summary: Counter[str] | None = None  # By any other harness.
        self._last_summary: Counter[str] = Counter()
        self._planned = 0
        self._counted = False
        self._boost_open = 0
        self._boost_failed: set[str] = set()
        self._title: list[str] | None = None

    def read(self, line: str) -> None:
        if self._title is not None or line == CATCH_RULE:
            self._read_title(line)
        if match := GTEST.search(line):
            self._read_gtest(match[1], match[2])
        elif not self._running and HINT.search(line):  # A case may print anything.
            self._read_verdict(line)

    def inside(self) -> Inside | None:
        """None if the output has no count of cases, and names none."""
        statuses, counts = dict(self._statuses), self._counts.copy()
        if not self._counted:
            counts = self._summary or Counter()
        if self._running:
            statuses[self._running] = "failed"
            counts["failed"] += 1
        if not (self._counted or self._summary is not None or statuses):
            return None
        named = sum(status == "failed" for status in statuses.values())
        unreached = max(0, self._planned - counts.total()) if self._running else 0
        return Inside(
            passed=counts["passed"],
            failed=max(counts["failed"], named),
            skipped=counts["skipped"],
            statuses=statuses,
            stopped_in=self._running or (self._case if self.caught_signal else ""),
            hidden=None if self.caught_signal else unreached,
        )

    def _read_gtest(self, marker: str, name: str) -> None:
        if marker == "RUN":
            self.current = self._running = name
        elif name == self._running:  # The list at the end repeats the failures.
            self._name(name, GTEST_STATUS[marker])
            self._count(GTEST_STATUS[marker], 1)
            self.current = self._running = ""

    def _read_verdict(self, line: str) -> None:
        if (self._case or self._boost_open) and SIGNAL.match(line):
            self.caught_signal = True
        if match := GTEST_PLAN.match(line):
            self._planned += int(match[1])
        elif match := DOCTEST_CASE.match(line):
            self.current = self._case = match[1].strip()
        elif self._case and CHECK_FAILED.match(line):
            self._name(self._case, "failed")
        elif self._case and CATCH_SKIPPED.match(line):
            self._name(self._case, "skipped")
        elif TABLE.match(line):
            self._read_table(line)
        elif NOTHING.match(line):
            self._counted = True
        elif not self._read_boost(line):
            self._read_harness(line)

    def _read_table(self, line: str) -> None:
        counts = {word: int(n) for n, word in re.findall(r"\| +(\d+) ([a-z ]*[a-z])", line)}
        self._count("passed", counts.get("passed", 0) + counts.get("failed as expected", 0))
        self._count("failed", counts.get("failed", 0))
        if not line.startswith("[doctest]"):  # It counts what a filter leaves out as skipped.
            self._count("skipped", counts.get("skipped", 0))

    def _read_boost(self, line: str) -> bool:
        if match := BOOST_PLAN.match(line):
            self._boost_open, self._boost_failed = int(match[1]), set()
        elif match := BOOST_FAILED.match(line):
            self._case = match[1]
            self._boost_failed.add(self._case)
            self._name(self._case, "failed")
        elif (match := BOOST_END.match(line)) and self._boost_open:
            self._count("failed", len(self._boost_failed))
            if not self.caught_signal:  # Else it does not say how far it came.
                self._count("passed", max(0, self._boost_open - len(self._boost_failed)))
        return bool(match)

    def _read_harness(self, line: str) -> None:
        if match := next(filter(None, (shape.match(line) for shape in SUMMARIES)), None):
            said = {key: int(n) for key, n in match.groupdict().items()}
            rest = max(0, said.pop("total", 0) - sum(said.values()))
            self._add_summary(Counter({"passed": rest, "failed": rest} | said))
        elif match := HARNESS_FAILED.match(line):
            self._name(next(filter(None, match.groups())), "failed")

    def _add_summary(self, counts: Counter[str]) -> None:
        """A script may run several programs. A repeat or a grand total adds nothing."""
        if self._summary is None:
            self._summary = counts
        elif counts not in (self._last_summary, self._summary):
            self._summary = self._summary + counts
        self._last_summary = counts

    def _read_title(self, line: str) -> None:
        """Catch2 prints a case, and indented its sections, between two rules."""
        if line == CATCH_RULE and self._title:
            first, *rest = self._title
            self._case = " ".join([first, *(one for one in rest if not one.startswith(" "))])
            self.current, self._title = " / ".join(map(str.strip, self._title)), None
        elif self._title is None or line == CATCH_RULE:
            self._title = []
        elif line and len(self._title) < TITLE_LINES:
            self._title.append(line)
        else:
            self._title = None

    def _count(self, status: str, n: int) -> None:
        self._counted = True
        self._counts[status] += n

    def _name(self, name: str, status: Status) -> None:
        room = NAMES * (2 if status == "failed" else 1)
        if len(self._statuses) < room and self._statuses.get(name) != "failed":
            self._statuses[name] = status
