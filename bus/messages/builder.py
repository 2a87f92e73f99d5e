"""The builder's commands and events. Trees are named by their hash in the snapshot store."""

from typing import Literal

from bus.messages.base import Command, Event, Message
from bus.messages.conversation import ToolOutput
from bus.messages.evidence import BuildResult, Change, TestResult, Weakening
from bus.messages.policy import Confinement


class Placed(Command):
    worktree: int = 0  # Where it is carried out; 0 is the user's checkout.
    mirrored: bool = False  # A node is to copy that place first.


class Confined(Placed):
    """It runs the project's own code."""

    confinement: Confinement = Confinement()


class Inquiry(Confined):
    """A tool's question that takes the build tree to answer. The answer is `Inquired`."""


class Inquired(Message):
    output: ToolOutput


class TakeSnapshot(Command):
    """A job is about to write. Answered with its starting tree."""

    job: str
    text: str
    unchecked: str = ""  # The starting tree of earlier changes that have no receipt.


SPAN = "@background"  # After a conversation: a change that lasts over several of its calls.


class BeginChange(Command):
    """A call is about to edit `path`; with no `path`, to run a command that may write."""

    job: str
    conversation: str
    call: str
    path: str = ""
    after: str = ""  # The file's intended hash.


class EndChange(Command):
    conversation: str


class BackUp(Command):
    """A call is about to change this file, which is outside the project."""

    path: str
    role: str
    reason: str


class ListOwnChanges(Command):
    """For a `Comparison` with `before` that holds only what these jobs' calls have changed."""

    before: str
    jobs: list[str]


class CoverFile(Placed):
    """A tool is about to change this file, so snapshots must hold it even if it is ignored."""

    path: str
    job: str
    start_tree: str  # In a worktree, its task's base, which is then placed again.
    task: str = ""


class Snapshot(Message):
    tree: str


class CompareTrees(Placed):
    before: str
    after: str = ""  # Empty for the project as it is now.
    with_diff: bool = False


class Comparison(Message):
    changes: list[Change]  # Without what builds and tests wrote into the tree.
    diff: str = ""


class ShowChanges(Command):
    """For a `Comparison` of what is not committed; without git, of all changes `since`."""

    since: str = ""
    committed: bool = False  # All changes `since` with git too, if that tree is still stored.


class RunCommand(Confined):
    """The user's own shell command, build or test run."""

    tool: Literal["shell", "build", "test"]
    command: str  # Or the target, or the filter.


class RunBuild(Confined):
    target: str = ""
    since: str = ""  # The tree from which the job's changes count.


class RunTests(Confined):
    filter: str = ""
    since: str = ""  # As for a build.
    reuse: bool = False  # The same run that has just passed on this very tree will do.


class TestOtherTree(Confined):
    """Runs tests on a copy of `tree`, with the `restored` files as they are in `origin`."""

    tree: str
    names: list[str] = []  # Empty for all.
    restored: list[str] = []
    origin: str = ""
    filter: str = ""  # In place of `names`.


class TestOldCode(Inquiry):
    """Runs the tests as they are now on the code as it was."""

    start_tree: str
    filter: str = ""


class AuditTests(Confined):
    before: str
    after: str


class Audited(Message):
    edited_tests: list[str]
    extended_tests: list[str]
    weakenings: list[Weakening]
    uncompiled: list[str] = []  # Changed sources that the build has no command for.
    # The changed files of each part of a mixed project. Under "", those that are in no part.
    by_part: dict[str, list[str]] = {}
    excused: list[str]  # The user's patterns, from project.json as it is in `before`.


class BuildProgress(Event):
    stream = "live"
    stage: str
    done: int
    total: int
    worktree: int = 0


class BuildFinished(Event):
    stream = "job"
    result: BuildResult
    worktree: int = 0


class TestsFinished(Event):
    """Also the answer to `RunTests` and `TestOtherTree`."""

    stream = "job"
    tree: str  # Empty for a mixture of two trees.
    left: str = ""  # The project afterwards, with what the run wrote.
    result: TestResult
    in_copy: bool = False
    moved: list[str] = []  # Sources that changed while it ran, which makes it void.
    worktree: int = 0


class CommandStarted(Event):
    stream = "job"
    id: str
    tool: str
    command: str


class CommandFinished(Event):
    stream = "job"
    id: str
    tool: str
    command: str
    output: ToolOutput
