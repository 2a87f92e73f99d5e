"""How a job begins when the user's message is for a stage."""

from collections.abc import Sequence
from dataclasses import dataclass

from actors.context.prompts import joined, prompt, tagged
from actors.goals.state import Goal
from actors.jobs.ledger import Job, Ledger
from actors.stages import record
from actors.stages.methods import Methods
from actors.stages.names import TALKED, split
from actors.stages.record import Settled
from bus.messages.base import Event
from bus.messages.goal import GoalResumed
from bus.messages.job import JobFinished, JobStarted, Terms, UserSpoke
from bus.messages.policy import Rule
from bus.messages.stage import StageClosed, StageName
from bus.messages.task import TaskCreated
from persistence.errors import ConfigError
from persistence.layout import Project

STEP_OF_ROLE = {"architect": "design", "planner": "tasks", "executor": "code", "reviewer": "review"}
# Any command could publish, and a restriction outranks every mode and every `allow`.
ASK_FIRST = [Rule(action="ask", tool="shell"), Rule(action="ask", tool="mcp")]


@dataclass(frozen=True)
class Opening:
    started: JobStarted
    then: Sequence[Event] = ()  # They follow once the message is heard.
    text: str = ""  # For Main's model. If there is none, it hears only the report.

    @property
    def writes(self) -> bool:
        """Its first task needs the starting tree."""
        return any(isinstance(event, TaskCreated) and event.kind == "plan" for event in self.then)


def joins_job(spoke: UserSpoke) -> bool:
    """Whether it is for the job that is running. A stage never is, and waits for its end."""
    return not (spoke.queued or spoke.review or split(spoke.text)[0])


def is_open(job: Job) -> bool:
    """Whether its stage is a conversation that waits for the user."""
    stage = job.started.stage
    over = job.stage_closed or job.interrupted or job.rewound or (stage == "flow" and job.tasks)
    return stage in TALKED and not over


def opening(spoke: UserSpoke, task: TaskCreated, ledger: Ledger, project: Project) -> Opening:
    """`task` is a blank for the new job's first, should it need no model to decide on one."""
    stage, words = split("/review" if spoke.review else spoke.text)
    started = JobStarted(job=task.job, text=spoke.text, terms=spoke.terms)
    last = next(reversed(ledger.jobs.values()), None)
    # A goal goes on by itself, so it must never find itself in a release.
    if not (stage or spoke.goal) and last and is_open(last):
        stage, methods = last.started.stage, last.started.methods
        return Opening(_staged(started, stage, methods), text=spoke.text)
    if not stage:
        return Opening(started, text=spoke.text)
    try:
        skills = Methods(project, spoke.terms.policy)
        if stage in TALKED and (words or stage != "flow"):
            methods = _methods(skills, Settled()) if stage == "flow" else {}
            method = skills.of("triage" if stage == "flow" else stage)
            text = joined(prompt("stages/entered", stage=stage), method, spoke.text)
            return Opening(_staged(started, stage, methods), text=text)
        settled = record.load(project)
        task = task.model_copy(update={"words": [spoke.text]})
        if stage == "review" and not settled.coded:
            aim = spoke.text if spoke.review else f"Review my uncommitted changes. {words}".strip()
            return Opening(started, [task.model_copy(update={"kind": "review", "goal": aim})])
        first = _first_task(stage, words, task, settled)
        staged = _staged(started, stage, _methods(skills, settled))
        goal, then = ledger.goal, [first, StageClosed(job=task.job)]
        if stage == "flow" and goal and _awaits(goal, settled) and not spoke.goal:
            return Opening(staged, [GoalResumed(job=task.job), *then])
        return Opening(staged, then)
    except ConfigError as error:
        why = str(error)
        end = JobFinished(
            job=task.job,
            outcome="blocked",
            summary=why,
            problem=why,
            changed=[],
            receipt=None,
            usage={},
        )
        return Opening(started, [end])


def _awaits(goal: Goal, settled: Settled) -> bool:
    """Whether it is the PRD's own, and may go on."""
    return goal.status == "paused" and goal.objective == settled.objective and not goal.overdrawn


def _staged(started: JobStarted, stage: StageName, methods: dict[str, str]) -> JobStarted:
    terms = _guarded(started.terms) if stage == "release" else started.terms
    return started.model_copy(update={"stage": stage, "methods": methods, "terms": terms})


def _guarded(terms: Terms) -> Terms:
    """It goes first, as the last restriction that matches wins, and that may be a `deny`."""
    own = [rule for rule in terms.policy.restrictions if rule.action != "allow"]
    policy = terms.policy.model_copy(update={"restrictions": [*ASK_FIRST, *own]})
    return terms.model_copy(update={"policy": policy})


def _methods(skills: Methods, settled: Settled) -> dict[str, str]:
    """The planner and the workers of a plan have the design from their task."""
    prd, design = tagged("prd", settled.requirements), tagged("design", settled.design)
    methods = {role: joined(prd, skills.of(step)) for role, step in STEP_OF_ROLE.items()}
    return methods | {"architect": joined(design, methods["architect"])}


def _first_task(stage: StageName, words: str, task: TaskCreated, settled: Settled) -> TaskCreated:
    """Raises `ConfigError` if the stage before has left nothing to go on from."""
    if stage in ("design", "flow") and not (words or settled.prd or settled.design):
        raise ConfigError(f"Say what to build, as in `/{stage} WISH`, or start with /requirements.")
    if stage in ("tasks", "code") and not settled.design:
        raise ConfigError("There is no confirmed design yet. Start with /design.")
    if stage in ("code", "flow") and settled.coded:
        raise ConfigError("All tasks are complete. Go on with /review.")
    if stage == "code" and not settled.graph:
        raise ConfigError("There are no tasks to carry out. Make them with /tasks.")
    goal = prompt(f"stages/{stage}")
    if stage == "review":
        goal = joined(goal, tagged("design", settled.design))
        return task.model_copy(update={"kind": "review", "goal": goal, "since": settled.base})
    designs = stage == "design" or not settled.design
    return task.model_copy(
        update={
            "kind": "plan",
            "goal": goal,
            "words": [*settled.words, *task.words],
            "level": "design" if designs else "execution",
            "until": stage if stage in ("design", "tasks") else "",
            "design": "" if designs else settled.design,
            "graph": settled.graph if stage in ("code", "flow") else "",
        }
    )
