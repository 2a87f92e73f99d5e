"""What Main's model is told when a task has ended."""

from collections.abc import Collection

from actors.context.assignment import progress_of
from actors.context.prompts import joined, prompt, tagged
from actors.context.results import describe_receipt, describe_results
from actors.goals.rules import approval
from actors.jobs.ledger import Job
from actors.jobs.tasks import Task
from actors.stages.closing import went_straight
from bus.messages.task import PlannerResult

RED_GATES_TOLD = 2  # In direct mode: how often a red gate goes back to the model.


def report(task: Task, job: Job, reported: Collection[str]) -> str:
    """Empty if there is nothing to tell, or nothing yet."""
    if task.finished is None or task.cancelled:
        return ""
    if went_straight(job) and task is job.tasks[0]:
        ending = f"It is {task.finished.status}. {task.finished.problem}".strip()
        text = tagged("report", joined(ending, progress_of(task), describe_results(task.outcomes)))
        return prompt("stages/reported", request=job.started.text, report=text)
    match task.created.kind:
        case "gate":
            told = sum(t.created.kind == "gate" and t.id in reported for t in job.tasks)
            if task.receipt and task.receipt.verdict == "failed" and told < RED_GATES_TOLD:
                return prompt("main/red_gate", receipt=describe_receipt(task.receipt))
            return ""
        case "verify":  # A rejection comes with the goal's next continuation.
            passed = approval(task)
            return prompt("goals/verified", summary=passed.summary) if passed else ""
        case "review":
            review = describe_results(task.outcomes)
            return prompt("main/reviewed", request=task.created.goal, review=review)
        case "consult" if any(other.created.kind == "consult" for other in job.open_tasks):
            return ""  # Those who went off side by side are heard together, in one model call.
    who = f" ({task.created.specialist.name})" if task.created.specialist else ""
    verdict = f"Task {task.id}{who} is {task.finished.status}. {task.finished.problem}".strip()
    results = describe_results([r for r in task.outcomes if not isinstance(r, PlannerResult)])
    late = "Your last `steer` came too late for it." if task.unheard_steering else ""
    return tagged("report", joined(verdict, progress_of(task), results, late))
