"""CTest's verbose output: each line of a test comes with the test's number."""

import re
from collections.abc import Callable, Mapping

from bus.messages.evidence import TestCase
from toolchain.cpp.output.tests import TestOutput
from toolchain.findings import Tree

OUTPUT = re.compile(r"(\d+):(?: (.*))?$")
RESULT = re.compile(r" *\d+/\d+ Test +#(\d+): (.*)")
SECONDS = re.compile(r" *(\d+\.\d+) sec$")
SIGNALS = {
    "SegFault": "SIGSEGV",
    "aborted": "SIGABRT",
    "Numerical": "SIGFPE",
    "Illegal": "SIGILL",
    "Bus error": "SIGBUS",
    "Interrupt": "SIGINT",
    "killed": "SIGKILL",
    "terminated": "SIGTERM",
}


class CTestOutput:
    def __init__(
        self, tree: Tree, names: Mapping[int, str], progress: Callable[[int], None]
    ) -> None:
        self._tree, self._names, self._progress = tree, names, progress
        self._running: dict[int, TestOutput] = {}
        self._cases: dict[int, TestCase] = {}
        self._unfinished = ""  # A result that quotes a regular expression takes several lines.
        self._said = ""  # What CTest itself said last, such as why a test cannot start.

    def read(self, line: str) -> None:
        if self._unfinished:
            line, self._unfinished = f"{self._unfinished} {line}", ""
        if match := OUTPUT.match(line):
            self._output(int(match[1]), match[2] or "")
        elif (match := RESULT.match(line)) and int(match[1]) in self._names:
            if seconds := SECONDS.search(match[2]):
                self._finish(int(match[1]), match[2][: seconds.start()], float(seconds[1]))
            else:
                self._unfinished = line
        elif line.startswith(("Unable to find", "Failed test dep", "Failed to change")):
            self._said = line

    def cases(self, expected: list[int]) -> list[TestCase]:
        """Fixtures may add tests. One that was expected and has no result has failed."""
        for number in expected:
            if number not in self._cases:
                self._fail(number, "ctest ended without a result for this test", True, 0)
        return [self._cases[number] for number in sorted(self._cases)]

    def _output(self, number: int, text: str) -> None:
        if output := self._running.get(number):
            output.read(text)
        elif text.startswith("Test timeout computed"):  # The last line of CTest's own preamble.
            self._running[number] = TestOutput(self._tree)

    def _finish(self, number: int, text: str, seconds: float) -> None:
        name = self._names[number]
        verdict = text.removeprefix(name).strip(" .")
        if verdict == "Passed":
            self._cases[number] = self._ended(number).passed(name, seconds)
        elif verdict.startswith(("***Skipped", "***Not Run (Disabled)")):
            self._ended(number)
            self._cases[number] = TestCase(name=name, status="skipped", seconds=seconds)
        else:
            ending = self._ending(verdict, seconds)
            self._fail(number, ending, not verdict.startswith("***Failed"), seconds)
        self._said = ""
        self._progress(len(self._cases))

    def _ending(self, verdict: str, seconds: float) -> str:
        if "***Exception" in verdict:
            said = verdict.replace("***Exception:", "").strip()
            return f"crashed with {next((SIGNALS[key] for key in SIGNALS if key in said), said)}"
        if verdict.startswith("***Timeout"):
            return f"timed out (a hang, or its TIMEOUT property is too low) after {seconds:.0f} s"
        if verdict.startswith("***Not Run"):
            return f"did not start. {self._said}".strip()
        return verdict.removeprefix("***Failed").strip() or "failed by its exit code"

    def _fail(self, number: int, ending: str, abnormal: bool, seconds: float) -> None:
        output = self._ended(number)
        self._cases[number] = output.failed(self._names[number], seconds, ending, abnormal)

    def _ended(self, number: int) -> TestOutput:
        return self._running.pop(number, None) or TestOutput(self._tree)
