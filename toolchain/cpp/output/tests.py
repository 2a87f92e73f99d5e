"""Why one test program failed: GoogleTest, Catch2, doctest, Boost.Test, assert, sanitizers."""

import re

from toolchain.cpp.output.harness import HarnessOutput
from toolchain.cpp.output.names import plain
from toolchain.cpp.output.sanitizer import HEADER, SanitizerReport
from toolchain.findings import MESSAGE_CHARS, NOWHERE, Finding, Tree

FINDINGS = 10  # Keeps an assertion that fails in a loop from filling the result.
TITLE_LINES = 8  # More than this after a rule is other output, not a title.
AT = r"(?P<path>.+?):(?P<line>\d+)"
# These go on until an empty line or the framework's next marker.
PARAGRAPHS = re.compile(
    rf"(?:{AT}|unknown file): (?:Failure$|FAILED:|(?:FATAL )?ERROR:)(?P<text>.*)"
    r"|(?P<thrown>terminate called .*|libc\+\+abi: terminating .*)"
)
ONE_LINERS = [
    re.compile(rf".*?: {AT}: .*?(?P<text>Assertion [`'].*' failed)"),
    re.compile(rf"{AT}:\d+: (?P<text>runtime error: .*)"),
    re.compile(r"(?P<path>.+?)\((?P<line>\d+)\): (?:fatal )?error: (?P<text>in \".*)"),
]
HINT = re.compile(r"Failure|FAILED|ERROR|terminat|Assertion|error: |Sanitizer")
MARKER = re.compile(r"\[[ A-Z=-]{10}\]|[=-]{20}")
CASE = re.compile(r"(?:\[ RUN      \]|TEST CASE: ) (.*)")
CASE_ENDED = re.compile(r"\[ +(?:OK|FAILED|SKIPPED) +\]")
CATCH_RULE = "-" * 79
RAN_NOTHING = re.compile(
    r"\[  PASSED  \] 0 tests|No tests ran$|\[doctest\] test cases: +0 \|"
    r"|test cases: \d+ \| \d+ skipped$"
)
RAN_SOME = re.compile(r"\[  PASSED  \] [1-9]|All tests passed")


class TestOutput:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._harness = HarnessOutput(tree)
        self._findings: list[Finding] = []
        self._more = 0
        self._paragraph: Finding | None = None
        self._sanitizer: SanitizerReport | None = None
        self._case = ""
        self._title: list[str] | None = None
        self._ran: bool | None = None

    @property
    def ran_nothing(self) -> bool:
        """A framework exits with 0 when its filter matches no case, or all are skipped."""
        return self._ran is False

    def read(self, line: str) -> None:
        if self._sanitizer:
            if not self._sanitizer.read(line):
                self._sanitizer = None
            return
        self._follow_cases(line)
        self._harness.read(line)
        if HINT.search(line) and self._begin(line):
            return
        if not line or MARKER.match(line):
            self._paragraph = None
        elif self._paragraph and len(self._paragraph.message) < 2 * MESSAGE_CHARS:
            self._paragraph.message += f" {line.strip()}"

    def findings(self, ending: str, abnormal: bool = False) -> list[Finding]:
        """`ending` says how the program ended; one that is `abnormal` is always reported."""
        found = self._findings or self._harness.findings()
        for finding in found:
            finding.message = plain(" ".join(finding.message.split()))
        if self._more:
            found = [*found, Finding("test", f"{self._more} more checks failed")]
        if found and not abnormal:
            return found
        if self._findings and not self._more and "SIGABRT" in ending and _aborts(found[-1]):
            found[-1].notes.append(ending)
            return found
        message = f"{ending} in {self._case}" if self._case else ending
        last = [line for line in self._harness.tail if not MARKER.match(line)]
        tail = [] if found else [f"output: {line}" for line in last]
        return [Finding("test", message, notes=tail), *found]

    def _follow_cases(self, line: str) -> None:
        if match := CASE.match(line):
            self._case = match[1]
        elif CASE_ENDED.match(line):
            self._case = ""
        elif self._title is not None and line != CATCH_RULE:
            self._title.append(line.strip())
        elif RAN_SOME.match(line):
            self._ran = True
        elif RAN_NOTHING.match(line):
            self._ran = bool(self._ran)
        self._follow_title(line)

    def _follow_title(self, line: str) -> None:
        """Catch2 prints a case and its sections between two rules."""
        if line == CATCH_RULE and self._title:
            self._case, self._title = " / ".join(self._title), None
        elif line == CATCH_RULE:
            self._title = []
        elif self._title and (not line or len(self._title) > TITLE_LINES):
            self._title = None

    def _begin(self, line: str) -> bool:
        if match := HEADER.search(line):
            self._sanitizer = SanitizerReport(self._tree, match[1])
            self._paragraph = None
            self._add(self._sanitizer.finding)
        elif match := PARAGRAPHS.match(line):
            self._paragraph = self._found(match, match["thrown"] or match["text"])
        elif match := next(filter(None, (one.match(line) for one in ONE_LINERS)), None):
            self._paragraph = None
            self._found(match, match["text"])
        return bool(match)

    def _found(self, match: re.Match[str], text: str) -> Finding:
        place = self._tree.place(match["path"], match["line"]) if match["path"] else None
        return self._add(Finding("test", text, place or NOWHERE))

    def _add(self, finding: Finding) -> Finding:
        if self._case:
            finding.message = f"{self._case}: {finding.message}"
        if len(self._findings) < FINDINGS:
            self._findings.append(finding)
        else:
            self._more += 1
        return finding


def _aborts(finding: Finding) -> bool:
    return bool(re.search(r"Assertion |terminat|Sanitizer", finding.message))
