"""What builds, tests and the gate find out. Every path is relative to the project."""

from typing import Literal

from bus.messages.base import Data, Message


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
    more_errors: int = 0  # Found, but too many to list in `diagnostics`.
    more_warnings: int = 0
    denied: str = ""  # What the sandbox seems to have kept from a failed build, or from its tests.
    log: Artifact | None = None


class TestCase(Data):
    name: str
    status: Literal["passed", "failed", "skipped"]
    seconds: float = 0
    diagnostics: list[Diagnostic] = []  # A failed test always has at least one.
    ending: Literal["exit", "crash", "hang"] = "exit"
    evidence: Artifact | None = None  # What a debugger said of it.


class TestResult(Message):
    build: BuildResult
    filter: str = ""  # Empty when every test was asked for.
    problem: str = ""  # Why a build that passed has no `cases`, with the cure.
    commands: list[str] = []
    seconds: float = 0
    cases: list[TestCase] = []
    log: Artifact | None = None

    def named(self, status: str) -> list[str]:
        return [case.name for case in self.cases if case.status == status]

    @property
    def green(self) -> bool:
        return bool(self.named("passed")) and not self.named("failed")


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
    failed_before: list[str] = []  # Those of `failed` that fail on the starting tree too.
    mended: list[str] = []  # They pass now, and were seen to fail on the starting tree.
    edited_tests: list[str] = []
    extended_tests: list[str] = []  # Those of `edited_tests` to which lines were only added.
    weakened: list[Weakening] = []
    excused: list[str] = []
    scope: str
    not_checked: list[str] = []
    evidence: str = ""  # The failures, as a model is shown them.
