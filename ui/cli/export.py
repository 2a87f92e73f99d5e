"""`air export`."""

import json

import click

from persistence.errors import ConfigError
from ui.asciicast import TIMING, Ran, as_asciicast, commands_of
from ui.cli.app import this_project
from ui.cli.console import table
from ui.export import as_markdown
from ui.inert import one_line
from ui.sessions import session_of


@click.command()
@click.argument("session", required=False)
@click.option("--commands", is_flag=True, help="List its commands, builds and test runs.")
@click.option("--cast", metavar="N|last", help="One of those as an asciicast.")
@click.option("--json", "as_json", is_flag=True, help="With --commands: one JSON array.")
def export(session: str | None, commands: bool, cast: str | None, as_json: bool) -> None:
    """Print a session as Markdown, or a command as an asciicast.

    \b
    air export > session.md
    air export --commands
    air export --cast 3 > build.cast && asciinema play build.cast
    """
    if (commands and cast is not None) or (as_json and not commands):
        raise click.UsageError("Give either --cast, or --commands with or without --json.")
    chosen = session_of(this_project(), session)
    if commands:
        _list(commands_of(chosen), as_json)
    elif cast is not None:
        click.echo("\n".join(as_asciicast(chosen, _pick(commands_of(chosen), cast))))
        click.echo(f"air: {TIMING}", err=True)
    else:
        for part in as_markdown(chosen):
            click.echo(part)


def _list(found: list[Ran], as_json: bool) -> None:
    header = ["number", "role", "seconds", "command"]
    rows = [(n, ran.call.role, round(ran.seconds, 2), ran.line) for n, ran in enumerate(found, 1)]
    if as_json:
        click.echo(json.dumps([dict(zip(header, row, strict=True)) for row in rows]))
    elif rows:
        table(header, [(*row[:-1], one_line(row[-1])) for row in rows])
    else:
        click.echo("That session has run no command.")


def _pick(found: list[Ran], number: str) -> Ran:
    numbered = {str(n): ran for n, ran in enumerate(found, 1)}
    if not (ran := numbered.get(str(len(found)) if number == "last" else number)):
        raise ConfigError(f"That session has no command {number!r}. See `air export --commands`.")
    return ran
