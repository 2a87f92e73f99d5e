"""A worker makes one attempt at a task, records a typed result and exits."""

from abc import abstractmethod
from pathlib import Path

from actors.bases.member import Member
from actors.context.prompts import prompt
from actors.context.results import listed
from actors.jobs.ledger import Job
from actors.jobs.tasks import Attempt, Task
from bus.client import Refused
from bus.messages.conversation import Notice
from bus.messages.nodes import BringHome, Landed, Mirror, Mirrored
from bus.messages.store import Recorded
from bus.messages.task import Aborted, AttemptFinished, MergerResult, Result
from bus.messages.worktrees import PlaceTask
from persistence.layout import Project
from tools.host import Interrupted
from tools.tool import ToolError


class Worker(Member):
    fresh_copy = False  # This process has not found the files as the attempt had left them.
    _in_copy = False

    @property
    def own(self) -> Attempt:
        return self.ledger.attempts[self.launch.name]

    @property
    def task(self) -> Task:
        return self.ledger.tasks[self.own.started.task]

    @property
    def job(self) -> Job:
        return self.ledger.jobs[self.task.created.job]

    @property
    def task_id(self) -> str:
        return self.task.id

    @property
    def worktree(self) -> int:
        return self.task.placed.worktree if self.task.placed else 0

    @property
    def start_tree(self) -> str:
        placed = self.task.placed
        return placed.base if placed else self.job.start_tree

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
        notices = []
        try:
            if (landed := self.land()) and landed.conflicts:
                text = f"{self.task.id}'s changes conflict with yours, and are in {landed.patch}."
                notices.append(Notice(text=text))
        except Refused as refused:
            result = Aborted(
                status="failed", summary=f"Its changes could not be brought home. {refused}"
            )
        self.commit(*notices, self.ending(result))

    def bring_home(self) -> None:
        if (landed := self.land()) and landed.conflicts:
            raise ToolError(prompt("step/clash", files=listed(landed.conflicts)))

    def land(self) -> Landed | None:
        """Not even an interrupt stops it, as an interrupt keeps what was changed."""
        if not self._in_copy or self.launch.role == "reviewer":
            return None
        with self.clock.standing_still():
            order = BringHome(worktree=self.worktree, job=self.task.created.job)
            return self.bus.call(self.builder(), order, Landed)

    def _take_place(self) -> None:
        """A part that should have a worktree and gets none fails; it never uses the checkout."""
        task = self.task
        if (task.created.kind == "part" or task.isolated) and self.launch.role == "executor":
            place = PlaceTask(task=task.id, isolated=task.isolated)
            if isinstance(merge := next(reversed(task.outcomes), None), MergerResult):
                place = place.model_copy(update={"base": merge.base, "tree": merge.tree})
            if task.placed is None or (place.base and task.placed_after < len(task.attempts)):
                at_home = "builder" if self.launch.node else self.builder()
                id = f"{self.own.started.conversation}@{self.launch.name}:place"
                self.await_seq(self.ask_builder(place, Recorded, id, at_home).seqs)
        if self.launch.node:
            order = Mirror(attempt=self.launch.name, also=[self.start_tree])
            copy = self.ask_builder(order, Mirrored)
            self.root, self.fresh_copy, self._in_copy = Path(copy.root), copy.fresh, True
        else:
            self.root = Project(self.root).worktree(self.worktree).root
            self.fresh_copy = bool(self.own.moves)
