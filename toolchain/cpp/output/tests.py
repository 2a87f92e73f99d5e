"""Why one test program failed: GoogleTest, Catch2, doctest, Boost.Test, assert, sanitizers."""

import re
from collections import Counter

from bus.messages.evidence import Inside, Status, TestCase
from toolchain.cpp.files import is_code
from toolchain.cpp.framework import frameworks
from toolchain.cpp.output.cases import CaseOutput
from toolchain.cpp.output.harness import HarnessOutput
from toolchain.cpp.output.names import plain
from toolchain.cpp.output.sanitizer import FRAME, HEADER, SanitizerReport
from toolchain.findings import MESSAGE_CHARS, NOWHERE, Finding, Tree

FINDINGS = 10  # Keeps an assertion that fails in a loop from filling the result.
CASE_FINDINGS = 4  # Keeps one case from hiding the failures of the next.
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
UNDEFINED = re.compile(rf"{AT}(?::\d+)?: (?P<text>runtime error: .*)")
HINT = re.compile(r"Failure|FAILED|ERROR|terminat|Assertion|error: |Sanitizer")
MARKER = re.compile(r"\[[ A-Z=-]{10}\]|[=-]{20}")


class TestOutput:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._harness = HarnessOutput(tree)
        self._findings: list[Finding] = []
        self._more = 0
        self._per_case: Counter[str] = Counter()
        self._paragraph: Finding | None = None
        self._sanitizer: SanitizerReport | None = None
        self._undefined: list[Finding] = []
        self._undefined_stack: SanitizerReport | None = None
        self._cases = CaseOutput()
        self._readers = [one.reader(tree) for one in frameworks() if one.reader]

    @property
    def ran_nothing(self) -> bool:
        """A framework exits with 0 when its filter matches no case, or all are skipped."""
        inside = self._inside()
        return inside is not None and not inside.passed and not inside.failed

    @property
    def saw_failure(self) -> bool:
        """A loop in a recipe or a script can lose the exit code of the program that said so."""
        inside = self._inside()
        return bool(inside and inside.failed)

    def passed(self, name: str, seconds: float) -> TestCase:
        """The result of a test that its build system holds to have passed.

        Its diagnostics are UBSan's reports, which are yet to be judged.
        """
        inside = self._inside()
        if inside and inside.stopped_in and inside.failed == 1 and not self._findings:
            return self.failed(name, seconds, "exited", abnormal=True)
        status: Status = "skipped" if self.ran_nothing else "passed"
        # Its failures were expected, as with WILL_FAIL, so it counts as one test.
        inside = None if inside and inside.failed else inside
        for finding in self._undefined:
            finding.message = plain(finding.message)
        found = [self._tree.diagnostic(finding, name) for finding in self._undefined]
        return TestCase(name=name, status=status, seconds=seconds, diagnostics=found, inside=inside)

    def failed(self, name: str, seconds: float, ending: str, abnormal: bool = False) -> TestCase:
        """An `ending` that starts with "crashed" or "timed out" is a crash or a hang."""
        inside = self._inside()
        if inside and inside.stopped_in and not abnormal and not self._findings:
            abnormal, ending = True, "exited"
        crashed = ending.startswith("crashed") or self._cases.caught_signal
        return TestCase(
            name=name,
            status="failed",
            seconds=seconds,
            diagnostics=[self._tree.diagnostic(f, name) for f in self.findings(ending, abnormal)],
            ending="hang" if ending.startswith("timed out") else "crash" if crashed else "exit",
            inside=inside,
        )

    def read(self, line: str) -> None:
        if self._sanitizer:
            if not self._sanitizer.read(line):
                self._sanitizer = None
            return
        if self._undefined_stack and "#" in line and FRAME.match(line):
            self._undefined_stack.read(line)
            return
        self._cases.read(line)
        for reader in self._readers:
            reader.read(line)
        self._harness.read(line)
        if HINT.search(line) and self._begin(line):
            return
        if not line or MARKER.match(line):
            self._paragraph = None
        elif self._paragraph and len(self._paragraph.message) < 2 * MESSAGE_CHARS:
            self._paragraph.message += f" {line.strip()}"

    def findings(self, ending: str, abnormal: bool = False) -> list[Finding]:
        """`ending` says how the program ended; one that is `abnormal` is always reported."""
        checks = [finding for reader in self._readers for finding in reader.findings][:FINDINGS]
        found = [*checks, *self._findings] or self._harness.findings()
        for finding in found:
            finding.message = plain(" ".join(finding.message.split()))
        # TSan reports a race on an object once for each of its members.
        found = [
            f for n, f in enumerate(found) if "Sanitizer" not in f.message or f not in found[:n]
        ]
        if self._more:
            found = [*found, Finding("test", f"{self._more} more checks failed")]
        if found and not abnormal:
            return found
        if self._findings and not self._more and "SIGABRT" in ending and _aborts(found[-1]):
            found[-1].notes.append(ending)
            return found
        message = f"{ending} in {case}" if (case := self._cases.current) else ending
        last = [line for line in self._harness.tail if not MARKER.match(line)]
        tail = [] if found else [f"output: {line}" for line in last]
        return [Finding("test", message, notes=tail), *found]

    def _inside(self) -> Inside | None:
        told = (reader.inside() for reader in self._readers)
        return next(filter(None, told), None) or self._cases.inside()

    def _begin(self, line: str) -> bool:
        self._undefined_stack = None
        # A test of an interpreter may print the same words about a script.
        if (match := UNDEFINED.match(line)) and _is_compiled(match["path"]):
            place = self._tree.place(match["path"], match["line"]) or NOWHERE
            self._undefined_stack = SanitizerReport(self._tree, match["text"], place)
            self._paragraph = None
            finding = self._add(self._undefined_stack.finding)
            self._undefined += [finding] if len(self._undefined) < FINDINGS else []
        elif match := HEADER.search(line):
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
        if self._cases.current:
            finding.message = f"{self._cases.current}: {finding.message}"
        self._per_case[self._cases.current] += 1
        crowding = self._cases.current and self._per_case[self._cases.current] > CASE_FINDINGS
        if len(self._findings) < FINDINGS and not crowding:
            self._findings.append(finding)
        else:
            self._more += 1
        return finding


def _is_compiled(path: str) -> bool:
    return is_code(path) or "/include/" in path  # The standard headers have no suffix.


def _aborts(finding: Finding) -> bool:
    return bool(re.search(r"Assertion |terminat|Sanitizer", finding.message))
