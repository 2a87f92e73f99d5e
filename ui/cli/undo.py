"""`air undo`, `air redo` and `air restore`."""

import json
import os
import sys
from dataclasses import asdict
from datetime import datetime

import click

from persistence.errors import ConfigError
from persistence.history.backups import Backup, Backups
from persistence.history.undo import Move
from ui.cli import options
from ui.cli.app import this_project
from ui.inert import inert, one_line
from ui.undoing import heading, idle_history, rows


@click.command()
@click.option(
    "--all", "unsure", is_flag=True, help="Also what changed beside a background command."
)
def undo(unsure: bool) -> None:
    """Take back the latest request's changes.

    Your own edits stay. Run it again for the request before.

    \b
    air undo
    air redo
    """
    _report(idle_history(this_project()).undo(unsure=unsure), "undo")


@click.command()
def redo() -> None:
    """Bring back what was last undone.

    \b
    air redo
    """
    _report(idle_history(this_project()).redo(), "redo")


@click.command()
@click.argument("file", required=False)
@click.option("--at", metavar="TIME", help="As it was then, such as '2027-01-31 14:05'.")
@click.option("--session", metavar="ID", help="As it was before that session changed it.")
@options.json_array
def restore(file: str | None, at: str | None, session: str | None, as_json: bool) -> None:
    """Restore files outside the project.

    FILE alone gets its latest backup. With no argument, list the backups.

    \b
    air restore ~/.gdbinit --at '2027-01-31 14:05'
    """
    backups = Backups(this_project())
    if file is None and at is None and session is None:
        _list(backups.all(), as_json)
        return
    done = []
    for backup in _choose(backups.all(), file, at, session):
        action = "restored" if backup.existed else "removed"
        done.append({"path": backup.path, "action": action if backups.restore(backup) else "same"})
        if not as_json:
            click.echo(f"{done[-1]['action']:8}  {inert(backup.path)}")
    if as_json:
        click.echo(json.dumps(done))


def _report(move: Move | None, verb: str) -> None:
    if move is None:
        click.echo(f"Nothing to {verb}.")
        return
    click.echo(heading(move))
    for action, path in rows(move):
        click.echo(f"  {action:8}  {path}")
    if any(step.problem for step in move.steps):
        sys.exit(1)


def _choose(
    found: list[Backup], file: str | None, at: str | None, session: str | None
) -> list[Backup]:
    if file is not None:
        path = os.path.realpath(os.path.expanduser(file))
        found = [backup for backup in found if backup.path == path]
    if session is not None:
        found = [b for b in found if session and b.session.startswith(session)]
        if len(sessions := {backup.session for backup in found}) > 1:
            raise ConfigError(
                f"{len(sessions)} sessions start with {session}. Give more of the id."
            )
    if at is not None:  # The first backup after a moment holds what the file was at that moment.
        moment = _moment(at)
        found = [backup for backup in found if backup.time >= moment]
    if not found:
        raise ConfigError(
            "No backup matches. `air restore` lists them; for the project's files, use `air undo`."
        )
    if at is None and session is None:
        return found[-1:]
    return list({backup.path: backup for backup in reversed(found)}.values())


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise ConfigError(f"--at takes a time such as '2027-01-31 14:05', not {text!r}.") from None


def _list(backups: list[Backup], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps([asdict(each) | {"existed": each.existed} for each in backups]))
    elif not backups:
        click.echo("No backups: air has changed no file outside this project.")
    for each in () if as_json else backups:
        when = f"{datetime.fromtimestamp(each.time):%Y-%m-%d %H:%M:%S}"
        what = inert(each.path) + ("" if each.existed else " (did not exist)")
        click.echo(
            f"{when}  {each.session or '-'}  {each.role}  {what}  {one_line(each.reason, 40)}"
        )
