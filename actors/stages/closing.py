"""What a stage's job has come to. It follows from the ledger, never from what a model says."""

from pathlib import PurePath

from actors.context.assignment import design_of, short_id
from actors.goals.state import Goal
from actors.jobs.ledger import Job
from actors.jobs.tasks import Task
from actors.planner.graph import Plan
from actors.stages import record
from actors.stages.checklist import goal_of, ticks
from actors.stages.names import split
from actors.stages.opening import is_open
from actors.stages.record import Settled
from bus.messages.base import Event
from bus.messages.conversation import Notice
from bus.messages.job import Outcome
from bus.messages.task import PlannerResult, ReviewerResult
from persistence.errors import ConfigError
from persistence.layout import Project
from toolchain.interfaces import is_build_configuration
from tools.guard.roles import DOCUMENTS

WAITS = '/{} waits for your answer. Give it with `air run -c "..."`; `--yes` confirms a document.'
RELEASE_WAITS = "/release waits for you. Go on in the TUI, with `air -c`."


def stage_outcome(
    job: Job, changed: list[str], outcome: Outcome, problem: str
) -> tuple[Outcome, str]:
    """Amends what the job would come to outside a stage."""
    stage = job.started.stage
    if not stage:
        return outcome, problem
    coded = any(task.made_by("executor") for task in job.every_task)
    if outcome == "unverified" and not (coded or job.receipt) and all(map(_is_document, changed)):
        outcome, problem = "documented", ""
    unasked = any(not answer.by_person for answer in job.answers.values())
    went_well = outcome in ("answered", "documented", "verified")
    if is_open(job) and not job.attended and (went_well or (unasked and outcome == "blocked")):
        return "blocked", RELEASE_WAITS if stage == "release" else WAITS.format(stage)
    if stage == "review" and went_well and not _approved(job.tasks[0]):
        return "blocked", "The reviewer has not approved it. Have it mended, and /review again."
    return outcome, problem


def close(job: Job, goal: Goal | None, project: Project) -> list[Event]:
    """Record what the job has settled, and return what that means for the goal.

    A PRD's goal begins only now, or else this job would carry it.
    """
    try:
        if job.stage_closed and job.stage_closed.prd:
            return goal_of(record.load(project), job, goal)
        if not went_straight(job):
            return []
        settled = settled_after(job, record.load(project))
        record.save(project, settled)
    except (ConfigError, OSError) as error:
        return [Notice(text=f"The next stage cannot go on from this one. {error}")]
    return ticks(settled, _finishes_the_feature(job), goal)


def settled_after(job: Job, settled: Settled) -> Settled:
    """For a job that went straight to a role. Applying it twice changes nothing."""
    task, stage = job.tasks[0], job.started.stage
    completed = task.status == "completed"
    if _finishes_the_feature(job):
        return Settled()  # The feature is done, and the next must not inherit from it.
    if stage == "review":
        return settled
    news: dict[str, object] = {}
    designs = [each.result for each in task.made_for("design", "impact")]
    if designs and designs[-1] and designs[-1].status in ("approved", "changes_requested"):
        words = [text for text in dict.fromkeys(task.words) if split(text)[1]]
        news |= {"design": design_of(task), "words": words, "graph": "", "coded": False}
    if plans := task.results(PlannerResult):
        news |= {"graph": _left_of(plans[-1].graph, task), "coded": stage == "code" and completed}
        if stage in ("code", "flow"):
            news["base"] = settled.base or job.start_tree
    return settled.model_copy(update=news)


def went_straight(job: Job) -> bool:
    """Whether the runtime made its first task from what the stages had settled."""
    stage, (command, words) = job.started.stage, split(job.started.text)
    return stage in ("design", "tasks", "code", "review") or (
        stage == command == "flow" and not words
    )


def _finishes_the_feature(job: Job) -> bool:
    task, stage = job.tasks[0], job.started.stage
    return _approved(task) if stage == "review" else (stage, task.status) == ("flow", "completed")


def _left_of(graph: str, plan: Task) -> str:
    done = {short_id(part.id) for part in plan.parts if part.status == "completed"}
    left = [
        task.model_copy(update={"depends_on": [id for id in task.depends_on if id not in done]})
        for task in Plan.model_validate_json(graph).tasks
        if task.id not in done
    ]
    return Plan(tasks=left).model_dump_json() if left else ""


def _approved(review: Task) -> bool:
    return any(result.status == "approved" for result in review.results(ReviewerResult))


def _is_document(path: str) -> bool:
    file = PurePath(path)
    return file.suffix.lower() in DOCUMENTS and not is_build_configuration(file.name)
