"""`air worktrees`."""

import json
import os
from typing import Any

import click

from actors.builder.worktrees import changes_in, merge
from persistence.errors import ConfigError, StorageError
from persistence.history.snapshots import Snapshots
from persistence.layout import Project
from persistence.worktrees.landing import Landing
from persistence.worktrees.slots import Claim, Slot, slots_of, turn
from ui.cli import options
from ui.cli.app import this_project
from ui.inert import inert, one_line


@click.command()
@click.option("--diff", "shown", type=int, metavar="N", help="Show its changes.")
@click.option("--merge", "taken", type=int, metavar="N", help="Take its changes into the checkout.")
@click.option("--drop", "dropped", type=int, metavar="N", help="Delete it, with its changes.")
@options.json_array
def worktrees(shown: int | None, taken: int | None, dropped: int | None, as_json: bool) -> None:
    """List the worktrees of parallel tasks, or see to work that one has kept.

    \b
    air worktrees --diff 2
    """
    checkout = this_project().origin
    if sum(number is not None for number in (shown, taken, dropped)) + as_json > 1:
        raise click.UsageError("Give only one of --diff, --merge, --drop and --json.")
    if shown is not None:
        _show(_slot(checkout, shown))
    elif taken is not None:
        _merge(_slot(checkout, taken))
    elif dropped is not None:
        _drop(_slot(checkout, dropped))
    else:
        _list([_row(slot) for slot in slots_of(checkout)], as_json)


def _slot(checkout: Project, number: int) -> Slot:
    if (slot := Slot(checkout, number)) not in slots_of(checkout):
        raise ConfigError(f"There is no worktree {number}. `air worktrees` lists them.")
    return slot


def _claim(slot: Slot) -> Claim:
    if (claim := slot.claim) is None:
        raise ConfigError(f"Worktree {slot.number} is free, and holds no changes.")
    return claim


def _refuse_if_in_use(slot: Slot) -> None:
    if slot.status == "in use":
        raise StorageError(
            f"Session {_claim(slot).session} is using worktree {slot.number}. "
            "Wait for it, interrupt it, or end it with `air stop`."
        )


def _show(slot: Slot) -> None:
    claim, snapshots = _claim(slot), Snapshots(slot.project)
    paths = [os.fsdecode(path) for path in changes_in(slot, claim)]
    click.echo(inert(snapshots.diff(claim.base, snapshots.take(), paths)), nl=False)


def _merge(slot: Slot) -> None:
    _refuse_if_in_use(slot)
    claim = _claim(slot)
    result = merge(slot, claim.session, f"worktree of {claim.task}", claim.task, lambda _: None)
    if result.conflicts:
        raise StorageError(
            f"Nothing was merged. {inert(result.summary)} "
            f"Make those places agree, here or in {slot.project.root}, and merge again."
        )
    click.echo(f"Merged worktree {slot.number}, untested. `air undo` takes it back.")


def _drop(slot: Slot) -> None:
    with turn(slot.checkout):
        _refuse_if_in_use(slot)
        Landing(slot.checkout).roll_back()
        slot.remove()
    click.echo(f"Dropped worktree {slot.number}.")


def _row(slot: Slot) -> dict[str, Any]:
    claim, changed, problem = slot.claim, [], ""
    try:
        if claim and claim.base:
            changed = [path.decode(errors="replace") for path in changes_in(slot, claim)]
    except StorageError as error:
        problem = str(error)
    return {
        "number": slot.number,
        "status": slot.status,
        "path": str(slot.project.root),
        "session": claim.session if claim else "",
        "task": claim.task if claim else "",
        "changed": changed,
        "problem": problem,
    }


def _list(rows: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(rows))
    elif not rows:
        click.echo("No worktrees: no tasks have run side by side in this project.")
    for row in () if as_json else rows:
        click.echo(f"{row['number']:<2}  {row['status']:7}  {inert(row['path'])}")
        if row["task"]:
            what = row["problem"] or ", ".join(row["changed"]) or "no changes"
            click.echo(f"    {row['session']}  {row['task']}: {one_line(what, 300)}")
