"""What builds, tests and the gate find out. Every path is relative to the project."""

from typing import Literal

from bus.messages.base import Data, Message

Status = Literal["passed", "failed", "skipped"]
SEPARATOR = "::"  # Between the name of a test and that of a case inside it.


class Artifact(Message):
    """Stands for content that is too big to travel in a message."""

    hash: str
    size: int
    summary: str

    @property
    def address(self) -> str:
        """What a model passes to `read` or `grep`."""
        return f"artifact:{self.hash[:12]}"


class Diagnostic(Data):
    stage: Literal["configure", "compile", "link", "test"]
    severity: Literal["error", "warning"] = "error"
    path: str = ""  # The user's own line, where one is known.
    line: int = 0
    message: str
    source: str = ""  # The text of that line.
    notes: list[str] = []
    signature: str  # Stays the same when lines move.


class BuildResult(Message):
    status: Literal["passed", "failed", "unavailable"]
    problem: str = ""  # Why nothing could be built, with the cure.
    commands: list[str] = []
    seconds: float = 0
    diagnostics: list[Diagnostic] = []  # A failed build always has at least one error.
    folder: str = ""  # The user's own build tree, if the build was there.
    switches: list[str] = []  # The options that are on to let the whole suite in.
    more_errors: int = 0  # Found, but too many to list in `diagnostics`.
    more_warnings: int = 0
    denied: str = ""  # What the sandbox seems to have kept from a failed build, or from its tests.
    uncompiled: list[str] = []  # Sources that the job changed, and the build does not list.
    past: str = ""  # Past repairs of its errors, or of its tests' failures.
    log: Artifact | None = None


class Inside(Data):
    """The cases inside one test program."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    statuses: dict[str, Status] = {}  # Of those cases whose names are known.
    stopped_in: str = ""  # The case that the program did not outlive.
    hidden: int | None = 0  # Cases that therefore never ran. None: their number is unknown.


class TestCase(Data):
    """One test as the build system knows it, which may be a program with many cases."""

    name: str
    status: Status
    seconds: float = 0
    diagnostics: list[Diagnostic] = []  # A failed test always has at least one.
    ending: Literal["exit", "crash", "hang"] = "exit"
    evidence: Artifact | None = None  # What a debugger said of it.
    inside: Inside | None = None
    flaky: list[str] = []  # Those of `outcomes` that failed, and passed when run again.
    part: str = ""  # Of a mixed project.

    def full_name(self, case: str) -> str:
        return case if case == self.name else f"{self.name}{SEPARATOR}{case}"

    @property
    def outcomes(self) -> dict[str, str]:
        """Each named case. The test's own name stands for whatever they do not account for."""
        inside = self.inside or Inside()
        found: dict[str, str] = {self.full_name(n): s for n, s in inside.statuses.items()}
        named = list(found.values()).count("failed")
        if not found or (self.status == "failed" and named < max(1, inside.failed)):
            found[self.name] = self.status
        return found | dict.fromkeys(self.flaky, "flaky")

    def count(self, status: Status) -> int:
        """Of cases. A test that tells of none is one."""
        counted: int = getattr(self.inside, status) if self.inside else 0
        return max(counted, int(status == self.status))


class CompiledOut(Data):
    """Cases that a source of the build defines, and that the preprocessor drops."""

    path: str
    cases: int
    condition: str
    switch: str = ""  # The macro that would let them in, unless it is a platform's or a feature's.


class TestResult(Message):
    build: BuildResult
    filter: str = ""  # Empty when every test was asked for.
    narrowed: bool = False  # The filter chose cases inside the tests.
    problem: str = ""  # Why a build that passed has no `cases`, or not all, with the cure.
    incomplete: bool = False  # Some tests cannot run on this machine; `problem` says why.
    idle_parts: list[str] = []  # Those that were built and ran no test, each with the reason.
    commands: list[str] = []
    seconds: float = 0
    cases: list[TestCase] = []
    compiled_out: list[CompiledOut] = []
    log: Artifact | None = None

    def named(self, status: str) -> list[str]:
        """The build system's tests."""
        return [case.name for case in self.cases if case.status == status]

    def cases_named(self, outcome: str) -> list[str]:
        return [n for case in self.cases for n, its in case.outcomes.items() if its == outcome]

    def count(self, status: Status) -> int:
        return sum(case.count(status) for case in self.cases)

    @property
    def total(self) -> int:
        return self.count("passed") + self.count("failed") + self.count("skipped")

    @property
    def errors(self) -> list[Diagnostic]:
        failures = (d for case in self.cases if case.status == "failed" for d in case.diagnostics)
        return [d for d in (*self.build.diagnostics, *failures) if d.severity == "error"]

    @property
    def green(self) -> bool:
        return bool(self.named("passed")) and not (self.named("failed") or self.incomplete)


class Change(Data):
    path: str
    status: Literal["added", "modified", "deleted"]


class Weakening(Data):
    """One way in which the final tree checks less than the starting tree did."""

    subject: str  # The file or test, as the user would name it to excuse it.
    detail: str


class Receipt(Message):
    """Written by the gate, never by a model."""

    verdict: Literal["verified", "unverified", "failed"]
    reasons: list[str] = []  # Why it is not `verified`.
    tree: str
    start_tree: str
    changed: list[str] = []
    commands: list[str] = []
    built: bool = False
    passed: int = 0
    failed: list[str] = []
    skipped: list[str] = []
    flaky: list[str] = []  # They failed, and passed when run again.
    failed_before: list[str] = []  # Those of `failed` that fail on the starting tree too.
    mended: list[str] = []  # They pass now, and were seen to fail on the starting tree.
    edited_tests: list[str] = []
    extended_tests: list[str] = []  # Those of `edited_tests` to which lines were only added.
    weakened: list[Weakening] = []
    excused: list[str] = []
    scope: str
    node: str = ""  # Where it was built and tested, if not here.
    not_checked: list[str] = []
    evidence: str = ""  # The failures, as a model is shown them.
