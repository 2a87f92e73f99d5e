"""`air log`."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from persistence import logs
from persistence.settings.parsing import content_of
from ui.inert import inert


@click.command()
@click.argument("session", default="")
@click.option("--developer", is_flag=True, help="Decrypt the tracebacks and timings.")
@click.option(
    "--key",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An age key, if not ~/.air/log-key.txt.",
)
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A copy of someone's logs/developer.",
)
@click.option("--json", "as_json", is_flag=True, help="The developer log, one JSON object a line.")
def log(
    session: str, developer: bool, key: Path | None, source: Path | None, as_json: bool
) -> None:
    """Print what has gone wrong lately, in any project or in one SESSION.

    \b
    air log | tail
    air log --developer 20270102-0903
    """
    if developer or key or source or as_json:
        from persistence import developer_log

        records = [
            record
            for record in developer_log.read(key, source)
            if record.get("session", session).startswith(session)
        ]
        records.sort(key=lambda record: record["time"])
        lines = list(map(json.dumps if as_json else _as_text, records))
    else:
        text = b"".join(map(content_of, logs.files())).decode(errors="replace")
        lines = [line for line in text.splitlines() if session in line]
    for line in lines:
        click.echo(inert(line))
    if not lines:
        click.echo("Nothing is logged.", err=True)


def _as_text(record: dict[str, Any]) -> str:
    when = f"{datetime.fromtimestamp(record['time']):%Y-%m-%d %H:%M:%S.%f}"[:-3]
    who = f"{record.get('session', '')} {record['process']}[{record.get('pid', '')}]".strip()
    figures = "".join(f" {name}={round(n, 3):g}" for name, n in record.get("timings", {}).items())
    head = f"{when} {record['level']} {who}: {record['text']}{figures}"
    return f"{head}\n{record.get('traceback', '')}".rstrip()
