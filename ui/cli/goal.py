"""`air goal`."""

import json
from typing import get_args

import click

from actors.goals.rules import goal_event
from actors.goals.state import Goal
from bus.messages.base import Failure
from bus.messages.conversation import Budget
from bus.messages.goal import CancelGoal, EditGoal, GoalChange, GoalTerms, PauseGoal, Stage
from bus.messages.policy import Mode
from bus.messages.store import Recorded
from persistence.errors import ConfigError
from persistence.settings.budget import parse_budget
from ui.cli import options
from ui.cli.app import this_project
from ui.goals import goal_rows, latest_goal, terms_to_adopt
from ui.headless import CARRY_ON, Request, carry, refusals_explained
from ui.inert import inert
from ui.launch import cluster_for
from ui.link import Link
from ui.sessions import ledger_of
from ui.terms import terms_now

STAGES = get_args(Stage)

in_session = click.option("--session", "prefix", metavar="ID", help="[the latest with a goal]")


@click.group(invoke_without_command=True)
@in_session
@options.json_array
@click.pass_context
def goal(ctx: click.Context, prefix: str | None, as_json: bool) -> None:
    """Show, pause, resume, edit or cancel the goal. `air run --goal` starts one.

    \b
    air goal
    air goal pause
    """
    if ctx.invoked_subcommand:
        return
    session, found = latest_goal(this_project(), prefix)
    if not as_json:
        _show(found)
        return
    names = ("objective", "status", "reason", "criteria", "stages", "done", "stage", "record")
    row = {name: getattr(found, name) for name in (*names, "continuations")}
    budget = found.budget.model_dump() if found.budget else None
    spent = found.spent.model_dump()
    click.echo(json.dumps([row | {"session": session.id, "budget": budget, "spent": spent}]))


@goal.command()
@in_session
def pause(prefix: str | None) -> None:
    """Let the running tasks end, and start no other.

    \b
    air goal pause
    """
    _send(PauseGoal(), prefix)


@goal.command()
@in_session
def cancel(prefix: str | None) -> None:
    """Give the goal up, and keep what was changed.

    \b
    air goal cancel --session 20270102-0903
    """
    _send(CancelGoal(), prefix)


@goal.command()
@click.option("--objective")
@click.option("--criterion", "criteria", multiple=True, help="These replace all criteria.")
@click.option("--stage", "stages", multiple=True, type=click.Choice(STAGES), help="The checklist.")
@click.option("--budget", metavar="TOKENS|'$5'|0", help="In all; 0 removes it.")
@in_session
def edit(
    objective: str | None,
    criteria: tuple[str, ...],
    stages: tuple[Stage, ...],
    budget: str | None,
    prefix: str | None,
) -> None:
    """Change an active or paused goal.

    \b
    air goal edit --criterion "No test leaks." --budget '$40'
    """
    change = GoalChange(
        objective=objective,
        criteria=[each for each in criteria if each.strip()] if criteria else None,
        stages=list(stages) or None,
        budget=Budget() if budget == "0" else parse_budget(budget) if budget else None,
    )
    if change == GoalChange():
        raise ConfigError("Say what to change. See `air goal edit --help`.")
    _send(EditGoal(change=change), prefix)


@goal.command()
@click.argument("message", default=CARRY_ON)
@options.more_budget
@click.option("--new", is_flag=True, help="In a new session, from its handoff document.")
@click.option("--record", metavar="FILE", help="From this plan file, in a new session.")
@options.yes
@options.permissions
@in_session
@options.json_lines
def resume(
    message: str,
    budget: str | None,
    new: bool,
    record: str | None,
    yes: bool,
    permissions: Mode | None,
    prefix: str | None,
    as_json: bool,
) -> None:
    """Carry the goal on, with no TUI. MESSAGE may answer what it was blocked by.

    \b
    air goal resume "Keep the old API."
    air goal resume --new --budget '$10'
    """
    project, more = this_project(), parse_budget(budget) if budget else None
    terms = terms_now(project, permissions, plans_confirmed=yes)
    if record:
        aim = GoalTerms(record=record, budget=more)
        carry(project, None, Request(message, terms, goal=aim), as_json)
    session, found = latest_goal(project, prefix)
    if new:
        aim = terms_to_adopt(session, found).model_copy(update={"budget": more} if more else {})
        carry(project, None, Request(message, terms, goal=aim), as_json)
    if found.status == "active":  # Its cluster was stopped, or is still at work.
        words = Request(message, terms, more=more) if message != CARRY_ON else None
        carry(project, session, words or more, as_json)
    carry(project, session, Request(message, terms, goal="resume", more=more), as_json)


def _send(command: PauseGoal | CancelGoal | EditGoal, prefix: str | None) -> None:
    project = this_project()
    session, found = latest_goal(project, prefix)
    if isinstance(refusal := goal_event(command, found), Failure):  # It needs no cluster.
        raise ConfigError(refusal.reason)
    with refusals_explained():
        cluster, owned = cluster_for(project, session, None, tied=True)
        try:
            _show(_changed(Link(cluster, "ui"), command, owned))
        finally:
            cluster.stop() if owned else cluster.leave()


def _changed(link: Link, command: PauseGoal | CancelGoal | EditGoal, owned: bool) -> Goal:
    """A cluster that was started for this lives until the tracker shows the change."""
    link.bus.call("main", command, Recorded)
    history, head = link.history()
    ledger = ledger_of(history)
    link.follow(head, lambda entry: ledger.apply(entry.message), live=[])
    found = ledger.goal
    assert found
    while owned and (found.tracked != found.revision or (not found.is_open and ledger.open_job)):
        link.bus.poll()
    return found


def _show(found: Goal) -> None:
    for label, text in goal_rows(found):
        click.echo(f"{label:<11}{inert(text)}")
