"""What the user may do to a goal, and when the verifier has completed it."""

from actors.goals.continuation import overdraft
from actors.goals.state import Goal
from actors.jobs.ledger import Job, Ledger
from actors.jobs.tasks import Task
from bus.messages.base import Event, Failure
from bus.messages.goal import (
    CancelGoal,
    EditGoal,
    GoalCancelled,
    GoalEdited,
    GoalPaused,
    PauseGoal,
)
from bus.messages.job import Submit
from bus.messages.task import VerifierResult

NO_GOAL = "There is no goal. Start one with `air run --goal`, or /goal in the TUI."
PAUSED_BY_USER = "You paused it. Go on with `air goal resume`."


def objection(submit: Submit, ledger: Ledger) -> str:
    """To a message that creates or resumes a goal."""
    goal = ledger.goal
    if any(spoke.goal for spoke in ledger.unheard.values()):
        return "A goal is about to start already."
    if goal and goal.status == "active":
        return "A goal is active already. Follow it with `air resume`, or pause or cancel it."
    if submit.goal != "resume":
        return "A paused goal's job is still open. Resume or cancel it." if ledger.carried else ""
    if goal is None or not goal.is_open:
        return _closed(goal)
    return f"The goal stays paused. {overdraft(goal)}" if goal.overdrawn else ""


def goal_event(command: PauseGoal | CancelGoal | EditGoal, goal: Goal | None) -> Event | Failure:
    if goal is None or not goal.is_open:
        reason = _closed(goal)
    elif isinstance(command, CancelGoal):
        return GoalCancelled()
    elif isinstance(command, PauseGoal):
        if goal.status == "active":
            return GoalPaused(reason=PAUSED_BY_USER)
        reason = "The goal is paused already."
    elif command.change.objective is not None and not command.change.objective.strip():
        reason = "The objective is empty. Say what you want done."
    else:
        return GoalEdited(change=command.change, by="user")
    return Failure(kind="invalid", reason=reason)


def latest_check(job: Job) -> Task | None:
    return next((task for task in reversed(job.tasks) if task.created.kind == "verify"), None)


def approval(task: Task) -> VerifierResult | None:
    """A model's verdict on a green gate, with no criterion unmet."""
    for result in task.results(VerifierResult)[-1:]:
        judged = result.criteria is not None and all(each.met for each in result.criteria)
        if judged and result.status == result.receipt.verdict == "verified":
            return result
    return None


def covers(task: Task, goal: Goal) -> bool:
    """Whether the verifier was asked about the goal as it is now."""
    return task.created.goal == goal.objective and {*goal.criteria} <= {*task.created.acceptance}


def _closed(goal: Goal | None) -> str:
    return f"The goal is {goal.status}, and can no longer be changed." if goal else NO_GOAL
