"""The Makefiles that Automake writes, whose recipes are too long to be traced."""

import os
import re
from pathlib import Path

from toolchain.cpp.make.recursion import Whereabouts
from toolchain.cpp.make.rehearsal import Rehearsal
from toolchain.cpp.output.tests import TestOutput
from toolchain.cpp.system import Launch

QUIET = ("V=0", "-w")
QUIET_STEP = re.compile(r"  (?:CC|CXX|CCLD|CXXLD|AR) +\S+$")
VERDICT = re.compile(r"(?:FAIL|XPASS|ERROR): (\S+)")
CHATTER = re.compile(
    r"g?make(?:\[\d+\])?:? |# [A-Z]+: +\d+$|=+$|Testsuite summary|See \S+\.log$|Making \S+ in "
)
EXIT = re.compile(r"[A-Z]+ \S+ \(exit status: (\d+)\)$")


def has_tests(check: Rehearsal) -> bool:
    """Every such Makefile has a `check` target, tests or not."""
    return any(os.path.basename(step) in ("check-TESTS", "check-local") for step in check.steps)


def programs_by_folder(check: Rehearsal) -> dict[str, list[str]]:
    """What `make check` would link before it runs anything."""
    found: dict[str, list[str]] = {}
    for path, product in check.products.items():
        if path in check.steps and "-c" not in product.argv:
            folder = product.command.folder
            found.setdefault(folder, []).append(os.path.relpath(path, folder))
    return found


class CheckRun:
    """The harness prints only verdicts. What a test said is in a log beside it."""

    def __init__(self, output: TestOutput, root: Path) -> None:
        self.output, self.code = output, 0
        self.launch: Launch | None = None
        self._where = Whereabouts(root)

    def read(self, line: str) -> None:
        line = self._where.anchored(line)
        if (match := VERDICT.match(line)) and self._read_log(self._where.folder / match[1]):
            return
        if not CHATTER.match(line):
            self.output.read(line)

    def _read_log(self, test: Path) -> bool:
        logs = (Path(f"{test}.log"), test.with_suffix(".log"))
        if not (log := next(filter(os.path.isfile, logs), None)):
            return False
        with log.open(errors="replace") as lines:
            for line in map(str.rstrip, lines):
                if (ended := EXIT.match(line)) and not self.code:
                    self.code = int(ended[1])
                    self.launch = Launch([str(test)], self._where.folder)
                self.output.read(self._where.anchored(line))
        return True
