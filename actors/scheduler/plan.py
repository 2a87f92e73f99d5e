"""The way of a plan: design, planning, its parts, and the checks of the merged tree."""

from itertools import takewhile

from actors.jobs.tasks import Attempt, Task
from actors.scheduler.areas import overlap
from actors.scheduler.change import change_step
from actors.scheduler.steps import COMPLETED, End, Start
from bus.messages.task import Aborted, ArchitectResult

REWORK_ROUNDS = 3  # Of the architect's reviews that ask for changes.


def plan_step(plan: Task) -> Start | End | None:
    """For a plan that has no attempt of its own running."""
    step, until = _revision(plan), plan.created.until
    if until and (step is None or (until == "design" and step == Start("planner"))):
        return COMPLETED
    if step:
        return step
    if any(part.finished is None for part in plan.parts):
        unreviewed = {part.id for part in plan.parts if part.status == "completed"} - _settled(plan)
        waiting = [part for part in plan.live_parts if part.status == "waiting"]
        at_rest = not (_active(plan) or _ready(plan))
        awaited = any(unreviewed.intersection(part.created.depends_on) for part in waiting)
        return Start("architect", "phase") if at_rest and awaited else None
    for part in plan.live_parts:
        if (end := part.finished) and end.status != "completed":
            return End(end.status, f"{part.id}: {end.problem}")
    return _closing(plan)


def is_steady(plan: Task) -> bool:
    """While a plan is rethought, no part takes another step: it may be the wrong one."""
    return not (plan.running or _revision(plan))


def first_step(part: Task, plan: Task, workers: int) -> Start | None:
    """A part gets a worktree only if another can run beside it."""
    ready, active = _ready(plan), _active(plan)
    if not is_steady(plan) or all(part is not each for each in ready) or len(active) >= workers:
        return None
    if not all(other.isolated and _independent(part, other) for other in active):
        return None
    company = workers > 1 and any(_independent(part, other) for other in (*active, *ready))
    return Start("executor", isolated=company)


def _revision(plan: Task) -> Start | End | None:
    last = plan.attempts[-1] if plan.attempts else None
    if last and last.started.role in ("architect", "planner"):
        match last.result:
            case Aborted():
                return End(last.result.status, last.result.summary)
            case ArchitectResult(status="blocked"):
                return End("blocked", last.result.summary)
    designs = plan.made_for("design", "impact")
    levels = {each.level for each in plan.steering[designs[-1].steering if designs else 0 :]}
    if not designs:
        levels.add(plan.created.level)
    if levels - {"execution"}:
        return Start("architect", "design" if "design" in levels else "impact")
    if last is None or plan.unheard_steering or (designs and last is designs[-1]):
        return Start("planner")
    if last.started.role == "architect" and _objects(last):
        if sum(map(_objects, plan.made_for("phase", "final"))) < REWORK_ROUNDS:
            return Start("planner")
        return End("blocked", "The architect still asks for changes.")
    return None


def _objects(review: Attempt) -> bool:
    return review.result is not None and review.result.status == "changes_requested"


def _closing(plan: Task) -> Start | End:
    def closes(attempt: Attempt) -> bool:
        return attempt.started.role != "planner" and attempt.started.purpose != "phase"

    roles = [attempt.started.role for attempt in takewhile(closes, plan.attempts[::-1])]
    if not roles:
        return Start("verifier")
    if roles[0] == "architect":
        return COMPLETED
    step = change_step(plan)
    if isinstance(step, Start) and step.role == "reviewer" and _is_reviewed(plan):
        step = COMPLETED
    many_hands = len(plan.live_parts) > 1 or plan.made_for("design", "impact")
    if step == COMPLETED and many_hands and plan.receipt and plan.receipt.changed:
        return Start("architect", "final")
    return step


def _is_reviewed(plan: Task) -> bool:
    """Its parts were, but not a repair of the merged tree, or what a stopped task left behind."""
    repaired = plan.made_by("executor") or plan.made_by("debugger")
    dropped = any(part.cancelled and part.attempts and not part.isolated for part in plan.parts)
    return not (repaired or dropped or plan.created.depends_on)


def _settled(plan: Task) -> set[str]:
    """The parts that others may build on. Under a design, the architect sees them first."""
    if plan.made_for("design", "impact"):
        return {id for review in plan.made_for("phase", "final") for id in review.parts_done}
    return {part.id for part in plan.parts if part.status == "completed"}


def _active(plan: Task) -> list[Task]:
    return [part for part in plan.parts if part.status == "running"]


def _ready(plan: Task) -> list[Task]:
    settled = _settled(plan)
    waiting = (part for part in plan.live_parts if part.status == "waiting")
    return [part for part in waiting if settled.issuperset(part.created.depends_on)]


def _independent(one: Task, other: Task) -> bool:
    a, b = one.created, other.created
    return one is not other and not (a.alone or b.alone or overlap(a.write_area, b.write_area))
