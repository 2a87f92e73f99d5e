"""How a job ended. It follows from the ledger and the tree, never from what a model says."""

from actors.jobs.ledger import Job
from bus.messages.base import Failure
from bus.messages.job import Outcome

CURE = "Run it in the TUI, or allow it in permissions.yaml."


def outcome_of(
    job: Job, changed: list[str], receipt_holds: bool, failure: Failure | None
) -> tuple[Outcome, str]:
    """With what stopped the job, if anything did. `failure` is that of Main's last model call."""
    if job.interrupted:
        return "interrupted", ""
    tasks = [task for task in job.tasks if not task.cancelled]
    tasks = [task for task in tasks if task.created.kind != "consult"] or tasks
    ends = [task.finished for task in tasks if task.finished]
    if ends and ends[-1].status not in ("completed", "cancelled"):
        return ends[-1].status, ends[-1].problem
    problem = failure.reason if failure else ""
    only_report_missing = (
        bool(ends) and receipt_holds and job.tasks[-1].created.kind in ("change", "plan")
    )
    if failure and not only_report_missing:
        return outcome_after(failure), problem
    unasked = [job.questions[a.question] for a in job.answers.values() if not a.by_person]
    if unasked and not changed:
        return "blocked", f"{unasked[-1].title} Nobody was there to ask. {CURE}"
    if not changed:
        unfinished = next((end for end in ends if end.status != "completed"), None)
        return ("failed", unfinished.problem) if unfinished else ("answered", problem)
    if job.receipt is None or not receipt_holds:
        return "unverified", "Files kept changing after the gate had checked them."
    return job.receipt.verdict, problem


def outcome_after(refusal: Failure) -> Outcome:
    return "blocked" if refusal.kind == "budget" else "failed"
