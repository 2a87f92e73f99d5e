"""A test framework: CppUTest, under any build system."""

import re

from bus.messages.evidence import Inside
from toolchain.cpp.framework import Framework
from toolchain.findings import NOWHERE, Finding, Tree

FAILURE = re.compile(r"(.+?):(\d+): error: Failure in TEST\((\w+), (\w+)\)")
SUMMARY = re.compile(r"(?:OK|Errors) \(.*?(\d+) ran, \d+ checks, (\d+) ignored")


class Output:
    def __init__(self, tree: Tree) -> None:
        self.findings: list[Finding] = []
        self._tree = tree
        self._failed: list[str] = []
        self._counts: tuple[int, int] | None = None
        self._in_failure = False

    def read(self, line: str) -> None:
        if match := FAILURE.match(line):
            self._failed.append(case := f"{match[3]}.{match[4]}")
            place = self._tree.place(match[1], match[2]) or NOWHERE
            self.findings.append(Finding("test", f"{case}:", place))
            self._in_failure = True
        elif match := SUMMARY.match(line):
            self._counts = int(match[1]), int(match[2])
        elif self._in_failure and line:
            self.findings[-1].message += f" {line.strip()}"
        else:
            self._in_failure = False

    def inside(self) -> Inside | None:
        if self._counts is None:
            return None
        (ran, ignored), failed = self._counts, set(self._failed)
        return Inside(
            passed=ran - len(failed),
            failed=len(failed),
            skipped=ignored,
            statuses=dict.fromkeys(self._failed, "failed"),
        )


CPPUTEST = Framework(
    mark=b"21CommandLineTestRunner",
    listing=("-ln",),
    names=lambda lines: " ".join(lines).split(),
    selecting=lambda names: ["TEST({}, {})".format(*name.split(".")) for name in names],
    reader=Output,
)
