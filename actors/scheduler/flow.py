"""The flow rules, without I/O: from the ledger to the events that should happen next."""

from collections.abc import Sequence

from actors.jobs.ledger import Job, Ledger
from actors.jobs.tasks import Task
from actors.scheduler.change import change_step, next_panelist
from actors.scheduler.placement import HOME, node_for
from actors.scheduler.plan import first_step, is_steady, plan_step
from actors.scheduler.steps import COMPLETED, End, Start
from bus.messages.nodes import AttemptMoved, NodeLost
from bus.messages.task import (
    Aborted,
    AttemptFinished,
    AttemptStarted,
    MergerResult,
    Specialist,
    TaskCancelled,
    TaskFinished,
    WorkerRole,
)

FIRST_ROLE: dict[str, WorkerRole] = {
    "change": "executor",
    "gate": "verifier",
    "verify": "verifier",
    "review": "reviewer",
}
# They go on where they stopped, with a warm cache. The others start afresh.
CONTINUING = ("executor", "architect", "planner")

Decision = AttemptStarted | AttemptMoved | AttemptFinished | TaskCancelled | TaskFinished


def decide(ledger: Ledger, panel: Sequence[Specialist] = ()) -> list[Decision]:
    """For one task at a time, so that each decision sees the one before it."""
    if job := ledger.open_job:
        for task in job.every_task:
            if task.finished is None and (decisions := _decide(task, job, ledger, panel)):
                return decisions
    return []


def _decide(task: Task, job: Job, ledger: Ledger, panel: Sequence[Specialist]) -> list[Decision]:
    if lost := next((attempt for attempt in task.running if attempt.lost), None):
        result = Aborted(status="failed", summary=f"The {lost.title} kept dying: {lost.lost}")
        return [AttemptFinished(task=task.id, attempt=lost.started.attempt, result=result)]
    if moves := _moves(task, job, ledger):
        return moves
    step = _next_step(task, job, ledger, panel)
    if isinstance(step, Start) and ledger.published_goal(task):
        step = _publishable(step, task)
    if isinstance(step, End):
        return _end(task, step)
    # A change of mind must not wait for the very workers whom it may stop.
    has_room = len(job.running) < job.tuning.workers or (
        task.created.kind == "plan" and not task.running
    )
    if not (step and has_room) or (node := node_for(step.role, task, job, ledger)) is None:
        return []
    return _end(task, node) if isinstance(node, End) else [_start(task, step, node)]


def _publishable(step: Start, task: Task) -> Start | End:
    """Only what is written in a worktree can be told from the user's own work, and be pushed."""
    if step.role not in ("executor", "debugger"):
        return step
    if task.created.kind == "plan":
        return End("failed", "Its tasks are merged, but the whole needs a repair: a new task.")
    return step._replace(isolated=not task.attempts)


def _moves(task: Task, job: Job, ledger: Ledger) -> list[Decision]:
    """An attempt whose node is lost goes on elsewhere. One that is to stop does that at home."""
    for attempt in task.running:
        state, stops = ledger.nodes.get(attempt.node), job.interrupted or task.cancelled
        if attempt.node and (isinstance(state, NodeLost) or (stops and state is None)):
            node = HOME if stops else node_for(attempt.started.role, task, job, ledger)
            if node is not None:
                node = HOME if isinstance(node, End) else node
                return [AttemptMoved(attempt=attempt.started.attempt, node=node)]
    return []


def _next_step(
    task: Task, job: Job, ledger: Ledger, panel: Sequence[Specialist]
) -> Start | End | None:
    created = task.created
    if task.results(MergerResult) and task.outcomes[-1].status == "merged":
        return COMPLETED
    if job.interrupted:
        return End("interrupted")
    if task.cancelled:
        return End("cancelled", task.cancelled)
    for other in (ledger.tasks[id] for id in created.depends_on):
        if other.finished is None:
            return None
        if (status := other.finished.status) not in ("completed", "cancelled"):
            return End(status, f"It was not started, as {other.id} is {status}.")
    if (panelist := next_panelist(task, panel)) or task.running:
        return panelist
    if created.kind == "plan":
        return plan_step(task)
    if created.kind == "part":
        plan = ledger.tasks[created.plan]
        if not task.attempts:
            return first_step(task, plan, job.tuning.workers)
        return change_step(task) if is_steady(plan) else None
    if not task.attempts:
        return Start(created.specialist.role if created.specialist else FIRST_ROLE[created.kind])
    if created.kind == "change":
        return change_step(task)
    result = task.outcomes[-1]
    return End(result.status, result.summary) if isinstance(result, Aborted) else COMPLETED


def _start(task: Task, step: Start, node: str = HOME) -> AttemptStarted:
    earlier, chosen = task.made_by(step.role), task.created.specialist
    attempt = f"{task.id}-{step.role}-{len(earlier) + 1}"
    goes_on = earlier and step.role in CONTINUING and step.purpose != "fresh look"
    return AttemptStarted(
        task=task.id,
        attempt=attempt,
        role=step.role,
        conversation=earlier[-1].started.conversation if goes_on else attempt,
        purpose=step.purpose,
        specialist=step.specialist or (chosen if chosen and chosen.role == step.role else None),
        isolated=step.isolated,
        node=node,
    )


def _end(task: Task, end: End) -> list[Decision]:
    """A task ends only after its workers and its parts, and once its worktree is seen to."""
    if unfinished := [part for part in task.parts if part.finished is None]:
        to_stop = [] if end.status == "interrupted" else unfinished
        reason = f"Its plan is {end.status}."
        return [
            TaskCancelled(task=part.id, reason=reason) for part in to_stop if not part.cancelled
        ]
    if task.running:
        return []
    releases = [attempt.result for attempt in task.made_for("release")]
    if task.placed and task.placed.worktree and end != COMPLETED and not releases:
        return [_start(task, Start("merger", "release"))]
    kept = [result.summary for result in releases if result and result.status != "released"]
    problem = " ".join([end.problem, *kept]).strip()
    return [TaskFinished(task=task.id, status=end.status, problem=problem)]
