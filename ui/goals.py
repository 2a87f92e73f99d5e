"""What `air goal` and /goal share: finding a goal, and putting it in words."""

from actors.goals.state import Goal
from bus.messages.goal import GoalTerms
from bus.messages.store import Fetch
from persistence.errors import ConfigError
from persistence.layout import Project, Session
from ui.journal import stored
from ui.sessions import ledger_of
from ui.words import allowance, cost, count


def goal_in(session: Session) -> Goal | None:
    if not session.database.exists():
        return None
    with stored(session) as journal:
        return ledger_of(journal.read(Fetch(stream="job"))).goal


def latest_goal(project: Project, prefix: str | None = None) -> tuple[Session, Goal]:
    for session in [project.session(prefix)] if prefix else project.sessions():
        if goal := goal_in(session):
            return session, goal
    raise ConfigError("There is no goal. Start one with `air run --goal`, or /goal in the TUI.")


def terms_to_adopt(session: Session, goal: Goal) -> GoalTerms:
    """For going on in another session."""
    if not goal.is_open:
        raise ConfigError(f"The latest goal is {goal.status}. Start a new one.")
    if goal.status == "active" and session.is_running:
        raise ConfigError(f"The goal is active in session {session.id}. Pause it first.")
    now = {"criteria": goal.criteria, "stages": goal.stages, "budget": goal.left}
    where = {"record": goal.record, "start_tree": goal.start_tree}
    return goal.created.terms.model_copy(update=now | where)


def goal_rows(goal: Goal) -> list[tuple[str, str]]:
    limit = f" of {allowance(goal.budget)}" if goal.budget else ""
    rows = [
        ("objective", goal.objective),
        ("status", f"{goal.status}: {goal.reason}" if goal.reason else goal.status),
        *(("criterion", each) for each in goal.criteria),
        ("stages", "  ".join(f"[{'x' if s in goal.done else ' '}] {s}" for s in goal.stages)),
        ("spent", f"{count(goal.spent.tokens)} tokens, {cost(goal.spent)}{limit}"),
        ("record", goal.record),
    ]
    return [(label, text) for label, text in rows if text]
