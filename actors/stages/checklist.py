"""What the stages mean for the session's goal."""

import secrets

from actors.goals.state import Goal
from actors.jobs.ledger import Job
from actors.stages.record import Settled
from bus.messages.base import Event
from bus.messages.goal import (
    GoalChange,
    GoalCreated,
    GoalEdited,
    GoalPaused,
    GoalTerms,
    Stage,
)

CHECKLIST: list[Stage] = ["requirements", "design", "tasks", "code", "review"]
NEXT = "Its requirements are confirmed. Go on with /design, or with /flow for all the stages."


def goal_of(prd: Settled, job: Job, goal: Goal | None) -> list[Event]:
    """It is paused, as confirming what to build is not yet the order to build it.

    It is measured from this job's tree, as /code may change the tests before it is resumed.
    """
    change = GoalChange(done=["requirements"])
    if goal and goal.is_open:
        news = {"objective": prd.objective, "criteria": prd.criteria, "stages": CHECKLIST}
        return [GoalEdited(change=change.model_copy(update=news), by="main")]
    terms = GoalTerms(
        criteria=prd.criteria,
        stages=CHECKLIST,
        tracker=job.tuning.tracker,
        start_tree=job.start_tree,
    )
    return [
        GoalCreated(goal=secrets.token_hex(4), job=job.id, objective=prd.objective, terms=terms),
        GoalEdited(change=change, by="main"),
        GoalPaused(reason=NEXT),
    ]


def ticks(settled: Settled, finished: bool, goal: Goal | None) -> list[Event]:
    """A new design takes back the ticks after it. `finished`: the review has approved."""
    if not (goal and goal.is_open):
        return []
    reached: dict[Stage, bool] = {
        "design": finished or bool(settled.design),
        "tasks": finished or settled.coded or bool(settled.graph),
        "code": finished or settled.coded,
        "review": finished,
    }
    done = [stage for stage in goal.stages if reached.get(stage, stage in goal.done)]
    return [] if done == goal.done else [GoalEdited(change=GoalChange(done=done), by="main")]
