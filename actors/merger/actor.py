"""The merger brings a part's changes home from its worktree, or gives the worktree back."""

from actors.worker import Worker
from bus.messages.base import Command
from bus.messages.task import Aborted
from bus.messages.worktrees import MergeTask, ReleaseWorktree, Settled


class Merger(Worker):
    """loading -> merging"""

    def abort(self) -> Aborted | None:
        """It takes moments, and half a merge would help nobody."""
        return None

    def attempt(self) -> None:
        self.state = "merging"
        job, task, base = self.ledger.jobs[self.task.created.job], self.task.id, self.start_tree
        order: Command = ReleaseWorktree(task=task, worktree=self.worktree, base=base)
        if self.own.started.purpose != "release":
            order = MergeTask(job=job.id, **dict(order))
        self.finish(self.ask_builder(order, Settled, self.launch.name).result)
