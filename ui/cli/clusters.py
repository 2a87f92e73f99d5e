"""`air ps`, `air stop`, `air sessions` and `air export`."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import click

from actors.runtime.cluster import Cluster, ClusterGone
from ui.cli.app import this_project
from ui.export import as_markdown
from ui.inert import one_line
from ui.launch import running_clusters
from ui.sessions import session_of, summarise
from ui.words import cost, count

as_json = click.option("--json", "as_json", is_flag=True, help="One JSON array.")


@click.command()
@click.argument("session", required=False)
@as_json
def ps(session: str | None, as_json: bool) -> None:
    """List the running actors."""
    rows: list[dict[str, Any]] = []
    if cluster := _running(session):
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
    """End the cluster. An unfinished job can be resumed."""
    if cluster := _running(session):
        cluster.stop()
    click.echo(f"Stopped {cluster.session.id}." if cluster else "Nothing is running.")


@click.command()
@as_json
def sessions(as_json: bool) -> None:
    """List this project's sessions, the latest first."""
    summaries = [summarise(session) for session in this_project().sessions()]
    if as_json:
        click.echo(json.dumps([summary.model_dump() for summary in summaries]))
    elif summaries:
        rows = [
            [
                each.id,
                f"{datetime.fromtimestamp(each.started):%Y-%m-%d %H:%M}",
                each.status,
                count(each.usage.tokens),
                cost(each.usage),
                one_line(each.title, 60),
            ]
            for each in summaries
        ]
        table(["session", "started", "status", "tokens", "cost", "request"], rows)
    else:
        click.echo("No sessions yet. Start one with `air` or `air run`.")


@click.command()
@click.argument("session", required=False)
def export(session: str | None) -> None:
    """Print a session as Markdown."""
    for part in as_markdown(session_of(this_project(), session)):
        click.echo(part)


def _running(session: str | None) -> Cluster | None:
    project = this_project()
    return (
        Cluster.find(project.session(session)) if session else next(running_clusters(project), None)
    )


def table(header: list[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[name.upper() for name in header], *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
