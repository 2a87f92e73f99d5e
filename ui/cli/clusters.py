"""`air ps`, `air stop` and `air sessions`."""

import json
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from persistence import project_index
from ui.cli import options
from ui.cli.app import this_project
from ui.cli.console import table
from ui.inert import inert, one_line

if TYPE_CHECKING:
    from actors.runtime.cluster import Cluster


@click.command()
@click.argument("session", required=False)
@options.json_array
def ps(session: str | None, as_json: bool) -> None:
    """List the running actors.

    \b
    air ps --json
    """
    rows: list[dict[str, Any]] = []
    if cluster := _running(session):
        from actors.runtime.cluster import ClusterGone

        with suppress(ClusterGone):  # It has just ended, so nothing runs.
            rows = [row.model_dump() for row in cluster.actors()]
    if as_json:
        click.echo(json.dumps(rows))
    elif rows:
        table(list(rows[0]), [list(row.values()) for row in rows])
    else:
        click.echo("Nothing is running.")


@click.command()
@click.argument("session", required=False)
def stop(session: str | None) -> None:
    """End the cluster. An unfinished job can be resumed.

    \b
    air stop
    air stop 20270102-0903
    """
    if cluster := _running(session):
        cluster.stop()
    click.echo(f"Stopped {cluster.session.id}." if cluster else "Nothing is running.")


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Of every project that air knows.")
@options.json_array
def sessions(everywhere: bool, as_json: bool) -> None:
    """List this project's sessions, the latest first.

    \b
    air sessions --all
    """
    from ui.sessions import summarise
    from ui.words import cost, count

    projects = [here := this_project()]
    if here.sessions():  # It may have been moved here, or be older than the index.
        project_index.remember(here)
    if everywhere:
        projects += [other for other in project_index.known_projects() if other != here]
    found = [(p.root, summarise(session)) for p in projects for session in p.sessions()]
    if everywhere:
        found.sort(key=lambda pair: -pair[1].started)
    if as_json:
        click.echo(json.dumps([each.model_dump() | {"project": str(root)} for root, each in found]))
    elif found:
        rows = [
            [
                each.id,
                f"{datetime.fromtimestamp(each.started):%Y-%m-%d %H:%M}",
                each.status,
                count(each.usage.tokens),
                cost(each.usage),
                *[inert(str(root))] * everywhere,
                one_line(each.title, 60),
            ]
            for root, each in found
        ]
        header = ["session", "started", "status", "tokens", "cost", *["project"] * everywhere]
        table([*header, "request"], rows)
    else:
        click.echo("No sessions yet. Start one with `air` or `air run`.")


def _running(session: str | None) -> "Cluster | None":
    project = this_project()
    sessions = [project.session(session)] if session else project.sessions()
    if not (candidates := [each for each in sessions if each.sockets.is_symlink()]):
        return None
    from actors.runtime.cluster import Cluster  # With every message type, most of the time taken.

    return next(filter(None, map(Cluster.find, candidates)), None)
