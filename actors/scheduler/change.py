"""The way of one change: write, check, debug, review and, from a worktree, merge."""

from collections.abc import Sequence
from itertools import takewhile

from actors.jobs.tasks import Task
from actors.scheduler.steps import COMPLETED, End, Start
from bus.messages.evidence import Receipt
from bus.messages.task import (
    Aborted,
    DebuggerResult,
    ExecutorResult,
    MergerResult,
    ReviewerResult,
    Specialist,
    VerifierResult,
)
from toolchain.interfaces import risks

DEBUG_ROUNDS = 3
REVIEW_ROUNDS = 3  # So two repairs.
MERGE_ROUNDS = 3


def change_step(task: Task) -> Start | End:
    """For a task that has had an attempt, and has none running."""
    match result := task.outcomes[-1]:
        case Aborted(stalled=True) if task.attempts[-1].started.role in ("executor", "debugger"):
            return _give_up(task, result.summary)
        case Aborted():
            return End(result.status, result.summary)
        case MergerResult(status="merged"):
            return COMPLETED
        case _ if task.unheard_steering:
            return Start("executor")
        case ExecutorResult(status="completed"):
            return Start("verifier")
        case ExecutorResult(status="stuck"):
            return _debug(task, result.summary)
        case DebuggerResult() if task.outcomes[-2].status == "stuck":
            fixed = result.status == "fixed"
            return Start("executor") if fixed else _give_up(task, result.summary)
        case DebuggerResult():
            return Start("verifier")
        case VerifierResult():
            return _after_gate(result.receipt, task)
        case ReviewerResult(status="approved"):
            return _accept(task)
        case ReviewerResult(status="changes_requested"):
            verdicts = [review.status for review in task.results(ReviewerResult)]
            if verdicts.count("changes_requested") < REVIEW_ROUNDS:
                return Start("executor")
            return End("blocked", f"The reviewer still asks for changes: {result.summary}")
        case MergerResult():
            if len(task.results(MergerResult)) < MERGE_ROUNDS:
                return Start("executor")
            trouble = "CI stays red" if result.status == "red" else "merge keeps conflicting"
            return End("blocked", f"Its {trouble}. {result.summary}")
    if result.status == "blocked":
        return End("blocked", result.summary)
    return _give_up(task, result.summary)


def next_panelist(task: Task, panel: Sequence[Specialist]) -> Start | None:
    """Who has yet to join a panel that has begun."""
    sitting = list(takewhile(lambda each: each.started.purpose == "panel", task.attempts[::-1]))
    if not sitting or any(isinstance(each.result, Aborted) for each in sitting):
        return None
    asked = {each.title for each in sitting}
    return next((Start("reviewer", "panel", one) for one in panel if one.name not in asked), None)


def _after_gate(receipt: Receipt, task: Task) -> Start | End:
    if receipt.verdict == "failed":
        return _debug(task, " ".join(receipt.reasons))
    # A test that failed before may be the very one that the user wants mended: look once.
    # In a plan it may be another part's, so that waits for the merged tree.
    if receipt.failed_before and not (task.results(DebuggerResult) or task.created.plan):
        return Start("debugger")
    if not receipt.changed:
        return _accept(task)
    return Start("reviewer", "panel" if risks(receipt) else "")


def _accept(task: Task) -> Start | End:
    return Start("merger") if task.isolated else COMPLETED


def _debug(task: Task, problem: str) -> Start | End:
    rounds = task.made_by("debugger")
    gave_up = any(each.result and each.result.status != "fixed" for each in rounds[-1:])
    return _give_up(task, problem) if gave_up or len(rounds) >= DEBUG_ROUNDS else Start("debugger")


def _give_up(task: Task, problem: str) -> Start | End:
    return (
        End("failed", problem) if task.made_for("fresh look") else Start("executor", "fresh look")
    )
