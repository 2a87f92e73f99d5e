"""Where a goal is kept for people to read and edit.

Main calls a tracker after each change, and again after a crash, so every method is idempotent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bus.messages.goal import Stage


class TrackerError(Exception):
    """It pauses the goal. One line that names the cure."""


@dataclass(frozen=True)
class Sheet:
    objective: str
    criteria: list[str] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    done: list[Stage] = field(default_factory=list)  # The stages that are ticked.

    @property
    def boxes(self) -> list[str]:
        return [f"[{'x' if stage in self.done else ' '}] {stage}" for stage in self.stages]


@dataclass(frozen=True)
class TaskRow:
    id: str  # Unique within the goal.
    goal: str
    status: str  # waiting, running, or a `TaskStatus`.


class Tracker(Protocol):
    def open(self, goal: str, sheet: Sheet) -> str:
        """The name of the record for the goal with this id, which is made only once."""

    def read(self, record: str) -> Sheet: ...

    def write(self, record: str, sheet: Sheet) -> None:
        """After an edit, or when a stage is ticked."""

    def record_tasks(self, record: str, tasks: Sequence[TaskRow]) -> None:
        """Adds or updates these, and leaves the others."""

    def close(self, record: str, status: str, summary: str) -> None:
        """`status` is complete or cancelled."""
