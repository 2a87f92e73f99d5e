"""A task in words: the user's own, its goal, and a part's place in its plan."""

from collections.abc import Iterable

from actors.context.prompts import joined, prompt, tagged
from actors.jobs.ledger import Ledger
from actors.jobs.tasks import Task
from bus.messages.task import ArchitectResult, ExecutorResult, TaskCreated, TaskSteered

GOAL_CHARACTERS = 200  # Of another part's.


def assignment(task: Task, ledger: Ledger) -> str:
    whole = ledger.tasks.get(task.created.plan, task)
    words = [tagged("user_request", text) for text in whole.words]
    if whole.created.kind in ("change", "plan") and whole.created.acceptance:
        criteria = "\n".join(f"- {criterion}" for criterion in whole.created.acceptance)
        words.append(prompt("context/criteria", criteria=criteria))
    if whole is task:
        quoted = task.created.kind == "verify" and ledger.published_goal(task)
        notice = prompt("goals/github/judging") if quoted else ""
        return joined(*words, tagged("task", task.created.goal), notice)
    others = [_other(part, task) for part in whole.live_parts if part is not task]
    return joined(
        *words,
        tagged("design", design_of(whole)),
        tagged("other_tasks", "\n".join(others)),
        tagged("task", terms_of(task.created)),
        prompt("context/part") if others else "",
    )


def terms_of(part: TaskCreated) -> str:
    criteria = "".join(f"\n- {criterion}" for criterion in part.acceptance)
    lines = [part.goal, f"Write area: {', '.join(part.write_area)}"]
    return "\n".join([*lines, f"Done when:{criteria}"] if criteria else lines)


def design_of(plan: Task) -> str:
    """The latest. An impact check that approves has left it as it was."""
    for attempt in reversed(plan.made_for("design", "impact")):
        result, anew = attempt.result, attempt.started.purpose == "design"
        if isinstance(result, ArchitectResult) and (anew or result.status != "approved"):
            return result.summary
    return plan.created.design


def updates(steering: Iterable[TaskSteered]) -> str:
    return joined(
        *(
            joined(
                *(tagged("user_request", w) for w in each.words),
                tagged("task_update", each.guidance),
            )
            for each in steering
        )
    )


def short_id(task: str) -> str:
    """The id that the plan gave a part."""
    return task.partition(".")[2]


def progress_of(plan: Task) -> str:
    """Each part with its state and, once it has ended, what came of it."""
    lines = []
    for part in plan.parts:
        status = "dropped" if part.cancelled else part.status
        problem = part.finished.problem if part.finished else ""
        said = " ".join(filter(None, [_report(part), problem]))
        lines.append(f"- {short_id(part.id)} ({status}): {said or part.created.goal}")
    return tagged("tasks", "\n".join(lines))


def _other(part: Task, reader: Task) -> str:
    line = f"- {short_id(part.id)} ({part.status}): {part.created.goal[:GOAL_CHARACTERS]}"
    if part.id not in reader.created.depends_on:
        return line
    return f"{line}\n  Its report: {_report(part)}"


def _report(part: Task) -> str:
    return "\n  Later: ".join(result.summary for result in part.results(ExecutorResult))
