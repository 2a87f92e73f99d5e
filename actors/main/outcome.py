"""How a job ended. It follows from the ledger and the tree, never from what a model says."""

from actors.ledger import Job
from bus.messages.base import Failure
from bus.messages.job import Outcome

CURES = {
    "design": "Run it again with --yes, or in the TUI.",
    "permission": "Run it in the TUI, or allow it in permissions.yaml.",
}


def outcome_of(
    job: Job, changed: list[str], receipt_holds: bool, failure: Failure | None
) -> tuple[Outcome, str]:
    """With what stopped the job, if anything did. `failure` is that of Main's last model call."""
    if job.interrupted:
        return "interrupted", ""
    ends = [task.finished for task in job.tasks if task.finished]
    if ends and ends[-1].status != "completed":
        return ends[-1].status, ends[-1].problem
    problem = failure.reason if failure else ""
    only_report_missing = bool(ends) and receipt_holds and job.tasks[-1].created.kind == "change"
    if failure and not only_report_missing:
        return "blocked" if failure.kind == "budget" else "failed", problem
    unasked = [job.questions[a.question] for a in job.answers.values() if not a.by_person]
    if unasked and not changed:
        return "blocked", f"{unasked[-1].title} Nobody was there to ask. {CURES[unasked[-1].kind]}"
    if not changed:
        unfinished = next((end for end in ends if end.status != "completed"), None)
        return ("failed", unfinished.problem) if unfinished else ("answered", problem)
    if job.receipt is None or not receipt_holds:
        return "unverified", "Files kept changing after the gate had checked them."
    return job.receipt.verdict, problem
