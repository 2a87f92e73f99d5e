"""A goal, as the ledger knows it."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

from actors.goals.tracker import Sheet
from bus.messages.base import Message
from bus.messages.conversation import Budget, Usage
from bus.messages.goal import (
    GoalBlocked,
    GoalCancelled,
    GoalCompleted,
    GoalContinued,
    GoalCreated,
    GoalEdited,
    GoalPaused,
    GoalResumed,
    GoalSpent,
    GoalTracked,
    Stage,
)
from bus.messages.job import JobFinished, JobPaused, JobResumed, StartTreeTaken, UserHeard
from bus.messages.task import TaskCreated, TaskFinished

Status = Literal["active", "paused", "complete", "cancelled"]
START_LOST = (
    "The tree that it began with is no longer stored, so a test weakened before now would go "
    "unnoticed. Look at the tests; `air goal resume` then measures from the present tree."
)


def tree_owner(record: str) -> str:
    """Under which a goal's starting tree is kept, however its file or issue is spelt."""
    return f"goal {PurePath(record).name.lstrip('#')}"


@dataclass
class Goal:
    created: GoalCreated
    objective: str
    criteria: list[str]
    stages: list[Stage]
    budget: Budget | None
    jobs: list[str]  # Those that have carried it.
    record: str  # What its tracker calls it.
    start_tree: str
    done: list[Stage] = field(default_factory=list)
    status: Status = "active"
    reason: str = ""  # Why it is paused; of a complete one, the verifier's summary.
    blocked: str = ""  # Main's report.
    held: bool = False  # It was paused, and the user has not spoken since.
    continuations: int = 0  # Since the user last spoke.
    recent_tasks: int = 0  # Main's, since then or since the last continuation.
    usage: dict[str, Usage] = field(default_factory=dict)  # By job.
    unfunded: bool = False  # Its job's budget has yet to be set to what is left.
    unread: bool = False  # The tracker's record may be newer than this.
    start_lost: bool = False  # Its starting tree is gone, and the user has yet to be told.
    edition: int = 0  # Main is told of each.
    revision: int = 1  # The tracker is told of each.
    tracked: int = 0
    sheet_at: int = 1  # The last revision that rewrites what the user may edit in the record.
    _starved: bool = False  # Its job waits for budget.

    @classmethod
    def of(cls, created: GoalCreated) -> "Goal":
        terms = created.terms
        return cls(
            created,
            created.objective,
            terms.criteria,
            terms.stages,
            terms.budget,
            jobs=[created.job],
            record=terms.record,
            start_tree=terms.start_tree,
            unfunded=terms.budget is not None,
            unread=bool(terms.record),
        )

    @property
    def id(self) -> str:
        return self.created.goal

    @property
    def is_open(self) -> bool:
        return self.status in ("active", "paused")

    @property
    def on_github(self) -> bool:
        return self.created.terms.tracker == "github"

    def row_id(self, task: str) -> str:
        """A goal from another session has tasks whose ids this one would repeat."""
        session = self.id.rpartition("-")[0]
        return f"{session[-4:]}-{task}" if self.created.terms.record else task

    @property
    def sheet(self) -> Sheet:
        return Sheet(self.objective, self.criteria, self.stages, self.done)

    @property
    def stage(self) -> str:
        """The first that is not ticked."""
        return next((stage for stage in self.stages if stage not in self.done), "")

    @property
    def spent(self) -> Usage:
        return sum(self.usage.values(), Usage())

    @property
    def left(self) -> Budget | None:
        if self.budget is None:
            return None
        tokens, dollars, spent = self.budget.tokens, self.budget.dollars, self.spent
        return Budget(
            tokens=tokens and max(0, tokens - spent.tokens),
            dollars=dollars and max(0, dollars - spent.cost),
        )

    @property
    def overdrawn(self) -> bool:
        return (left := self.left) is not None and 0 in (left.tokens, left.dollars)

    def budget_with(self, more: Budget) -> Budget:
        spent = self.spent
        return Budget(
            tokens=more.tokens and more.tokens + spent.tokens,
            dollars=more.dollars and more.dollars + spent.cost,
        )

    def apply(self, event: Message) -> None:
        if isinstance(event, GoalTracked):
            self.record, self.tracked = event.record, event.revision
        elif self.is_open and getattr(event, "job", self.jobs[-1]) == self.jobs[-1]:
            self._apply(event)
        elif self.is_open and isinstance(event, GoalResumed):
            self.jobs.append(event.job)
            self._starved = False
            self._apply(event)

    def _apply(self, event: Message) -> None:
        match event:
            case GoalEdited():
                self._edit(event)
            case GoalContinued():
                self.continuations, self.recent_tasks = event.count, 0
            case GoalBlocked():
                self.blocked = event.reason
            case GoalSpent():
                self.usage[event.job] = event.usage
            case JobFinished():
                self.usage[event.job] = sum(event.usage.values(), Usage())
            case UserHeard():
                self.continuations, self.recent_tasks, self.blocked, self.held = 0, 0, "", False
            case StartTreeTaken():
                self.start_lost |= self.start_tree not in ("", event.tree)
                self.start_tree = event.tree
                self.revision += 1
            case TaskCreated() | TaskFinished():
                self.recent_tasks += isinstance(event, TaskCreated) and not event.plan
                self.revision += 1
            case GoalPaused():
                self._become("paused", event.reason)
                self.sheet_at = self.revision
                self.start_lost &= event.reason != START_LOST
            case GoalResumed():
                self._become("active")
                self.unfunded, self.unread = bool(self.budget or self._starved), bool(self.record)
                self.edition += 1
            case JobPaused():
                self._starved = True
            case JobResumed():
                self._fund(event.budget)
            case GoalCompleted():
                self._become("complete", event.summary)
            case GoalCancelled():
                self._become("cancelled")

    def _become(self, status: Status, reason: str = "") -> None:
        self.status, self.reason, self.held = status, reason, status == "paused"
        self.revision += 1
        if status == "active":
            self.continuations, self.recent_tasks, self.blocked = 0, 0, ""

    def _fund(self, more: Budget) -> None:
        """What the user gives its job, they give the goal."""
        if not (self.unfunded and self.status == "active"):
            self.budget = self.budget and self.budget_with(more)
            if self._starved and self.status == "paused":
                self._become("active")
        self.unfunded = self._starved = False

    def _edit(self, edited: GoalEdited) -> None:
        change = edited.change
        for name in ("objective", "criteria", "stages", "done"):
            if (value := getattr(change, name)) is not None:
                setattr(self, name, value)
                self.sheet_at = self.revision + 1
        if change.budget is not None:
            self.budget = None if change.budget == Budget() else change.budget
            self.unfunded = True
        self.unread &= edited.by != "tracker"
        self.edition += edited.by != "main"
        self.revision += 1
