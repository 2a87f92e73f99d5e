"""The `plan` tool, and what makes a plan valid."""

import os
from collections import Counter
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from pydantic import BaseModel, Field, field_validator

from tools.tool import Arguments, ToolError

MOST_TASKS = 100  # Keeps a runaway plan from spending the budget on overhead.


class PlannedTask(BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True):
    id: str = Field(pattern=r"^\w[\w.-]*$", max_length=40)
    goal: str = Field(min_length=1)
    write_area: list[str] = Field(description="Every file, folder or glob that it may change")
    depends_on: list[str] = []
    acceptance: list[str] = Field([], description="Checkable criteria")
    tests: str = Field("", description="Regex on the names of the tests that concern it")
    minutes: float = Field(0, ge=0, description="Soft time limit, only to override the usual")
    max_turns: int = Field(0, ge=0, description="Limit on model replies, likewise")

    @field_validator("write_area", "depends_on", "acceptance", mode="before")
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given or []


class Plan(Arguments):
    """Give the task graph. When you revise it, list every task that is still to run or to go on."""

    name = "plan"
    tasks: list[PlannedTask]

    @property
    def subject(self) -> str:
        return ", ".join(task.id for task in self.tasks)

    def check(self, done: Collection[str], ended: Collection[str]) -> None:
        """`done` may be depended on without being listed; the ids in `ended` are used up."""
        ids = Counter(task.id for task in self.tasks)
        faults = [f"the id {id} is used {count} times" for id, count in ids.items() if count > 1]
        faults += [f"{id} has ended unfinished, so give it a new id" for id in ids if id in ended]
        faults += [
            f"{task.id} depends on the unknown id {other}"
            for task in self.tasks
            for other in task.depends_on
            if other not in ids and other not in done
        ]
        if not (ids or done):
            faults.append("it has no task")
        if len(ids) > MOST_TASKS:
            faults.append(f"it has over {MOST_TASKS} tasks, so merge some")
        try:
            TopologicalSorter({task.id: task.depends_on for task in self.tasks}).prepare()
        except CycleError as error:
            faults.append(f"it has a cycle: {' -> '.join(error.args[1])}")
        if faults:
            raise invalid("; ".join(faults))


def area_of(task: PlannedTask, root: Path) -> list[str]:
    """Relative to the project. No area at all, or the root, stands for everything."""
    area = [os.path.relpath(root / entry.strip(), root) for entry in task.write_area]
    if outside := [entry for entry in area if entry.split("/")[0] == ".."]:
        raise invalid(f"{task.id} would write to {outside[0]}, which is outside the project")
    return ["**"] if not area or "." in area else area


def invalid(reason: str) -> ToolError:
    return ToolError(f"The plan is invalid: {reason}. Call `plan` again with the whole of it.")
