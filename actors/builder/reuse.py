"""The latest test run in each place, and whether the gate may take it for its own."""

from actors.builder.workshop import Workshop
from bus.client import Client
from bus.messages.base import Message
from bus.messages.builder import CommandStarted, RunTests, TestsFinished
from bus.messages.conversation import BackgroundEnded, HookRan, ToolStarted
from bus.messages.store import Fetch
from bus.messages.task import TaskPlaced

# A command can change what no snapshot shows: ignored files, the build tree, the machine.
COMMANDS = [ToolStarted.type, CommandStarted.type, BackgroundEnded.type, HookRan.type]


class LatestRuns:
    def __init__(self) -> None:
        self._runs: dict[int, tuple[int, TestsFinished]] = {}  # By worktree, with its `seq`.
        self._worktrees: dict[str, int] = {}  # By task.

    def note(self, seq: int, run: TestsFinished) -> None:
        self._runs[run.worktree] = seq, run

    def note_placing(self, placed: TaskPlaced) -> None:
        if placed.worktree:
            self._runs.pop(placed.worktree, None)
            self._worktrees[placed.task] = placed.worktree

    def forget(self) -> None:
        self._runs.clear()

    def reusable(self, order: RunTests, workshop: Workshop, bus: Client) -> TestsFinished | None:
        seq, run = self._runs.get(order.worktree, (0, None))
        if run is None or run.moved or run.result.filter != order.filter or not run.result.green:
            return None
        since = bus.fetch(Fetch(after=seq, types=COMMANDS))
        if any(self._disturbs(entry.message, order.worktree) for entry in since):
            return None
        return None if run.left != workshop.snapshots.take() else run

    def _disturbs(self, started: Message, worktree: int) -> bool:
        if not isinstance(started, ToolStarted):
            return True
        if started.name == "mcp":  # A server works in the checkout, wherever its caller is.
            return True
        task = started.conversation.rsplit("-", 2)[0]  # It is named <task>-<role>-<number>.
        return started.unknown_effects and self._worktrees.get(task, worktree) == worktree
