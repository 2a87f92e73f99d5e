"""The merger brings a task's changes home from its worktree, or gives the worktree back.

Under a goal on GitHub it publishes them first. It has no model, and always runs at home.
"""

from actors.bases.worker import Worker
from actors.merger.github import ByWayOfGitHub
from bus.messages.task import Aborted, MergerResult
from bus.messages.worktrees import MergeTask, ReleaseWorktree, Settled


class Merger(Worker):
    """loading -> publishing -> merging"""

    def abort(self) -> Aborted | None:
        """A merge takes moments, and half of one would help nobody."""
        return super().abort() if self.state == "publishing" else None

    def attempt(self) -> None:
        if self.own.started.purpose == "release":
            order = ReleaseWorktree(task=self.task.id, worktree=self.worktree, base=self.start_tree)
            self.finish(self._settle(order))
        elif goal := self.ledger.published_goal(self.task):
            self.state = "publishing"
            self.finish(ByWayOfGitHub(self, goal).merge(self._merge))
        else:
            self.finish(self._merge())

    def _merge(self) -> MergerResult:
        job, task = self.task.created.job, self.task.id
        return self._settle(
            MergeTask(job=job, task=task, worktree=self.worktree, base=self.start_tree)
        )

    def _settle(self, order: MergeTask | ReleaseWorktree) -> MergerResult:
        self.state = "merging"
        return self.ask_builder(order, Settled, self.launch.name).result
