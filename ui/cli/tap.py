"""`air tap`."""

import os
import sys
import time
from functools import partial

import click

from actors.runtime.cluster import Cluster
from persistence.errors import ConfigError
from persistence.layout import Session
from ui.cli import options
from ui.cli.app import this_project
from ui.inert import inert
from ui.sessions import session_of
from ui.tap import causes, render
from ui.tap.filters import Filter
from ui.tap.rates import Rates
from ui.tap.row import Row
from ui.tap.traffic import Listener, journalled


@click.command()
@click.argument("session", required=False)
@click.option("--topic", "topics", multiple=True, help="A topic's start, a part of it, or a glob.")
@click.option("--actor", "actors", multiple=True, help="What this name or role sends or is sent.")
@click.option("--task", "tasks", multiple=True, help="The messages of this task, such as t1.")
@click.option("--from-start", is_flag=True, help="Begin with the journal; works on past sessions.")
@click.option("--why", metavar="ID", help="The chain of causes of this message id or seq.")
@click.option("--rates", is_flag=True, help="Messages and bytes a second, for each topic.")
@click.option("--full", is_flag=True, help="Whole bodies, and every cause.")
@options.json_lines
def tap(
    session: str | None,
    topics: list[str],
    actors: list[str],
    tasks: list[str],
    from_start: bool,
    why: str | None,
    rates: bool,
    full: bool,
    as_json: bool,
) -> None:
    """Show bus traffic: events, and routed commands with their answers.

    Each filter may be repeated. A message must match one value of every filter that is given.
    SESSION may be ssh://[USER@]HOST[:PORT]/PATH, for a project on another machine.

    \b
    air tap --actor executor
    air tap --from-start --json
    """
    if rates and (why is not None or full):
        raise click.UsageError("--rates shows no messages, so leave out --why and --full.")
    if session and session.startswith("ssh:"):
        from ui.cli.elsewhere import run_there

        run_there(session, terminal=sys.stdin.isatty() and sys.stdout.isatty())
    chosen = session_of(this_project(), session)
    wanted = Filter(topics, actors, tasks, partial(causes.issuer, chosen))
    terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    colour = terminal and not os.environ.get("NO_COLOR")

    def show(row: Row) -> None:
        if wanted.passes(row):
            line = render.as_json(row) if as_json else render.as_text(row, full=full)
            click.echo(line, color=colour)

    if why is not None:
        for row in causes.why(chosen, why.strip()):
            show(row)
    elif rates:
        table = Rates(in_place=terminal and not as_json, colour=colour)
        _measure(chosen, wanted, table, from_start, as_json)
    elif cluster := Cluster.find(chosen):
        _report_end(Listener(cluster, show).run(from_start, lambda: None))
    elif from_start:
        for row in journalled(chosen):
            show(row)
    else:
        raise ConfigError(f"Session {chosen.id} is not running. Add --from-start for its journal.")


def _measure(
    session: Session, wanted: Filter, rates: Rates, from_start: bool, as_json: bool
) -> None:
    def add(row: Row) -> None:
        if row.time:  # Also of a hidden row, so that a filter changes no rate.
            rates.note_time(row.time)
        if wanted.passes(row):
            rates.add(row)

    if not (cluster := Cluster.find(session)):
        for row in journalled(session):
            add(row)
        rates.conclude(as_json=as_json)
        return
    rates.note_time(time.time())
    try:
        reason = Listener(cluster, add).run(from_start, rates.refresh)
    finally:  # After Ctrl+C too.
        rates.note_time(time.time())
        rates.conclude(as_json=as_json)
    _report_end(reason)


def _report_end(reason: str) -> None:
    click.echo(f"The cluster has ended. {inert(reason)}".strip(), err=True)
