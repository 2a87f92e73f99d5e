"""Main's tool under a goal."""

from typing import Literal

from pydantic import Field

from actors.goals.state import Goal
from actors.jobs.ledger import Job, Ledger
from actors.main.calls import new_task, refuse_if_held
from actors.specialists.roster import Roster
from actors.step.calls import Effect
from bus.messages.goal import GoalBlocked, GoalChange, GoalEdited, Stage
from tools.tool import Arguments, ToolError


class GoalCall(Arguments):
    """Report on the goal. `done` asks for the verifier, and ends your turn; `blocked` pauses it
    for the user, with a `reason`; `edit` adds `criteria`; `stage` ticks a finished `stage`."""

    name = "goal"
    writes = True  # The gate needs a starting tree.
    # `complete` is known only to be refused in plain words.
    op: Literal["done", "blocked", "edit", "stage", "complete"] = Field(
        json_schema_extra={"enum": ["done", "blocked", "edit", "stage"]}
    )
    reason: str = ""
    criteria: list[str] = []
    stage: str = ""

    def perform(self, ledger: Ledger, job: Job, roster: Roster) -> Effect:
        if (goal := ledger.carried) is None:
            raise ToolError("There is no goal any more.")
        match self.op:
            case "done":
                return _ask_verifier(ledger, job, goal)
            case "blocked":
                blocked = GoalBlocked(reason=self.reason.strip() or "It needs your help.")
                return Effect("It will pause. Tell the user what you need.", [blocked])
            case "edit":
                if not (added := [each.strip() for each in self.criteria if each.strip()]):
                    raise ToolError("Give the `criteria` to add. Only the user changes the rest.")
                return _edited(GoalChange(criteria=list(dict.fromkeys([*goal.criteria, *added]))))
            case "stage":
                if self.stage not in goal.stages:
                    raise ToolError(f"Its stages are: {', '.join(goal.stages) or 'none'}.")
                done: list[Stage] = [s for s in goal.stages if s in (*goal.done, self.stage)]
                return _edited(GoalChange(done=done))
        raise ToolError("Only the verifier completes a goal. Ask for it with `done`.")


def _ask_verifier(ledger: Ledger, job: Job, goal: Goal) -> Effect:
    refuse_if_held(ledger)
    if goal.status != "active":
        raise ToolError("The goal is paused, and only the user resumes it.")
    if any(task.created.kind == "verify" for task in job.open_tasks):
        raise ToolError("The verifier is at work already.")
    task = new_task(ledger, job.id, "verify", goal.objective)
    task = task.model_copy(update={"acceptance": goal.criteria})
    return Effect("The verifier has started.", [task])


def _edited(change: GoalChange) -> Effect:
    return Effect("Recorded.", [GoalEdited(change=change, by="main")])
