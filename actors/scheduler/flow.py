"""The flow rules, without I/O: from the ledger to the events that should happen next."""

from typing import Literal, NamedTuple

from actors.ledger import Ledger, Task
from bus.messages.evidence import Receipt
from bus.messages.job import (
    Aborted,
    AttemptFinished,
    AttemptStarted,
    DebuggerResult,
    ExecutorResult,
    Result,
    ReviewerResult,
    TaskFinished,
    VerifierResult,
    WorkerRole,
)

DEBUG_ROUNDS = 3
REVIEW_ROUNDS = 3  # So two repairs.
FIRST_ROLE: dict[str, WorkerRole] = {"change": "executor", "gate": "verifier", "review": "reviewer"}

Decision = AttemptStarted | AttemptFinished | TaskFinished


class End(NamedTuple):
    status: Literal["completed", "blocked", "failed", "interrupted"]
    problem: str = ""


def decide(ledger: Ledger) -> list[Decision]:
    job = ledger.open_job
    decisions = (_decide(task, ledger, job.interrupted) for task in job.open_tasks) if job else ()
    return [decision for decision in decisions if decision]


def _decide(task: Task, ledger: Ledger, interrupted: bool) -> Decision | None:
    if attempt := task.running:
        if not attempt.lost:
            return None
        summary = f"The {attempt.started.role} kept dying: {attempt.lost}"
        result = Aborted(status="failed", summary=summary)
        return AttemptFinished(task=task.id, attempt=attempt.started.attempt, result=result)
    step = End("interrupted") if interrupted else _next_step(task, ledger)
    if isinstance(step, End):
        return TaskFinished(task=task.id, status=step.status, problem=step.problem)
    return _start(task, step) if step else None


def _start(task: Task, role: WorkerRole) -> AttemptStarted:
    number = 1 + sum(attempt.started.role == role for attempt in task.attempts)
    attempt = f"{task.id}-{role}-{number}"
    # The executor goes on where it stopped, with a warm cache; the others start afresh.
    conversation = f"{task.id}-executor" if role == "executor" else attempt
    return AttemptStarted(task=task.id, attempt=attempt, role=role, conversation=conversation)


def _next_step(task: Task, ledger: Ledger) -> WorkerRole | End | None:
    for other in task.created.depends_on:
        if (finished := ledger.tasks[other].finished) is None:
            return None
        if finished.status != "completed":
            return End(finished.status, f"It was not started, as {other} is {finished.status}.")
    if not task.outcomes:
        return FIRST_ROLE[task.created.kind]
    result = task.outcomes[-1]
    if isinstance(result, Aborted):
        return End(result.status, result.summary)
    if task.created.kind != "change":
        return End("completed")
    return "executor" if task.unheard_steering else _after(result, task)


def _after(result: Result, task: Task) -> WorkerRole | End:
    match result:
        case ExecutorResult(status="completed"):
            return "verifier"
        case ExecutorResult(status="stuck"):
            return "debugger" if _may_debug(task) else End("failed", result.summary)
        case DebuggerResult() if task.results(ExecutorResult)[-1].status == "stuck":
            return "executor" if result.status == "fixed" else End("failed", result.summary)
        case DebuggerResult():
            return "verifier"
        case VerifierResult():
            return _after_gate(result.receipt, task)
        case ReviewerResult(status="approved"):
            return End("completed")
        case ReviewerResult(status="changes_requested"):
            if len(task.results(ReviewerResult)) < REVIEW_ROUNDS:
                return "executor"
            return End("blocked", f"The reviewer still asks for changes: {result.summary}")
    return End("blocked" if result.status == "blocked" else "failed", result.summary)


def _after_gate(receipt: Receipt, task: Task) -> WorkerRole | End:
    if receipt.verdict == "failed":
        return "debugger" if _may_debug(task) else End("failed", " ".join(receipt.reasons))
    # A test that failed before may be the very one that the user wants mended: look once.
    if receipt.failed_before and not task.results(DebuggerResult):
        return "debugger"
    return "reviewer" if receipt.changed else End("completed")


def _may_debug(task: Task) -> bool:
    rounds = task.results(DebuggerResult)
    return len(rounds) < DEBUG_ROUNDS and not (rounds and rounds[-1].status == "escalated")
