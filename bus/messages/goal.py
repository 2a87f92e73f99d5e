"""A goal: work that goes on by itself until the verifier completes it.

One is created or resumed by a `Submit` that has a `goal`.
"""

from typing import Literal

from bus.messages.base import Command, Data, Event
from bus.messages.conversation import Budget, Usage

Stage = Literal["setup", "requirements", "design", "tasks", "code", "review", "release"]
TrackerKind = Literal["files", "github"]


class GoalTerms(Data):
    """What the user sets for a goal. Its objective is the text of the message."""

    criteria: list[str] = []
    stages: list[Stage] = []
    budget: Budget | None = None  # Over every role and all of its jobs.
    tracker: TrackerKind = "files"
    record: str = ""  # One that the tracker has already, and that the goal is read from.
    start_tree: str = ""  # Of a goal that began in another session.


class PauseGoal(Command):
    """To Main. Running tasks end as usual, and no other starts."""


class CancelGoal(Command):
    """To Main. It interrupts the job that carries the goal, and keeps what was changed."""


class GoalChange(Data):
    """None leaves a field as it is."""

    objective: str | None = None
    criteria: list[str] | None = None
    stages: list[Stage] | None = None
    done: list[Stage] | None = None  # The stages that are ticked.
    budget: Budget | None = None  # One with no limit removes it.


class EditGoal(Command):
    change: GoalChange


class GoalCreated(Event):
    stream = "job"
    goal: str  # Unique among all sessions.
    job: str
    objective: str
    terms: GoalTerms


class GoalEdited(Event):
    stream = "job"
    change: GoalChange
    by: Literal["user", "main", "tracker"]


class GoalContinued(Event):
    """In one commit with the message that it counts."""

    stream = "job"
    count: int


class GoalBlocked(Event):
    """Main reports that it cannot go on. The goal pauses when all has come to rest."""

    stream = "job"
    reason: str


class GoalSpent(Event):
    stream = "job"
    job: str
    usage: Usage  # That job's, so far.


class GoalPaused(Event):
    stream = "job"
    reason: str  # With the cure.


class GoalResumed(Event):
    stream = "job"
    job: str


class GoalCompleted(Event):
    stream = "job"
    task: str  # The verifier's.
    tree: str
    summary: str


class GoalCancelled(Event):
    stream = "job"


class GoalTracked(Event):
    """The tracker's record shows the goal as it was at this revision."""

    stream = "job"
    record: str
    revision: int
