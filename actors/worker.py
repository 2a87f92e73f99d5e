"""A worker makes one attempt at a task, records a typed result and exits."""

from abc import abstractmethod

from actors.member import Member
from actors.tasks import Attempt, Task
from bus.client import Refused
from bus.messages.store import Recorded
from bus.messages.task import Aborted, AttemptFinished, MergerResult, Result
from bus.messages.worktrees import PlaceTask
from persistence.layout import Project
from tools.host import Interrupted


class Worker(Member):
    @property
    def own(self) -> Attempt:
        return self.ledger.attempts[self.launch.name]

    @property
    def task(self) -> Task:
        return self.ledger.tasks[self.own.started.task]

    @property
    def task_id(self) -> str:
        return self.task.id

    @property
    def worktree(self) -> int:
        return self.task.placed.worktree if self.task.placed else 0

    @property
    def start_tree(self) -> str:
        placed = self.task.placed
        return placed.base if placed else self.ledger.jobs[self.task.created.job].start_tree

    @property
    def finished(self) -> bool:
        return self.own.result is not None

    @property
    def interrupted(self) -> bool:
        return self.abort() is not None

    def abort(self) -> Aborted | None:
        """The result, if the attempt has to end now."""
        if super().interrupted:
            return Aborted(status="interrupted", summary="The user interrupted it.")
        if reason := self.task.cancelled:
            return Aborted(status="cancelled", summary=reason)
        return None

    def run(self) -> None:
        self.state = "loading"
        self.catch_up()
        try:
            if not self.finished:
                self._take_place()
                self.attempt()
        except Interrupted:
            self.finish(self.abort() or Aborted(status="failed", summary="It was cut short."))
        except Refused as refused:
            if refused.failure.kind == "conflict":
                raise  # A restart reads what we missed.
            self.finish(Aborted(status="failed", summary=str(refused)))

    @abstractmethod
    def attempt(self) -> None:
        """Work until a result has been committed."""

    def ending(self, result: Result) -> AttemptFinished:
        return AttemptFinished(task=self.task.id, attempt=self.launch.name, result=result)

    def finish(self, result: Result) -> None:
        self.commit(self.ending(result))

    def _take_place(self) -> None:
        """A part that should have a worktree and gets none fails; it never uses the checkout."""
        task = self.task
        if task.created.kind == "part" and self.launch.role == "executor":
            place = PlaceTask(task=task.id, isolated=task.isolated)
            if isinstance(merge := next(reversed(task.outcomes), None), MergerResult):
                place = place.model_copy(update={"base": merge.base, "tree": merge.tree})
            if task.placed is None or (place.base and task.placed_after < len(task.attempts)):
                self.await_seq(self.ask_builder(place, Recorded).seqs)
        if self.worktree:
            self.root = Project(self.root).worktree(self.worktree).root
