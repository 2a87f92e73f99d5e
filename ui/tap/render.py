"""A row as text or as JSON."""

import json
from datetime import datetime
from textwrap import indent

import click

from bus.messages.base import Failure, tagged
from ui.inert import inert, one_line
from ui.tap.row import Row
from ui.tap.summary import summary

COLOURS = {"job": "green", "step": "cyan", "live": "blue", "command": "yellow", "answer": "magenta"}
SUMMARY_CHARACTERS = 140
NAME_CHARACTERS = 80  # Ids and names are foreign text too.


def as_text(row: Row, *, full: bool = False) -> str:
    """With colours, which `click.echo` takes out where they are not wanted."""
    when = f"{datetime.fromtimestamp(row.time):%H:%M:%S.%f}"[:-3] if row.time else ""
    route = f"{row.sender or '?'} > {row.to}" if row.to else row.sender
    colour = "red" if isinstance(row.message, Failure) else COLOURS[row.kind]
    columns = [
        click.style(f"{when:12} {row.seq or '':>5}", dim=True),
        f"{one_line(route, NAME_CHARACTERS):29}",
        click.style(f"{row.topic:22}", fg=colour),
        click.style(one_line(row.id, NAME_CHARACTERS), dim=True),
    ]
    if row.cause and (full or row.kind == "answer"):
        columns.append(click.style(f"<- {one_line(row.cause, NAME_CHARACTERS)}", dim=True))
    if row.message is None:
        return " ".join([*columns, "(not in the journal)"])
    if not full:
        return " ".join([*columns, one_line(summary(row.message), SUMMARY_CHARACTERS)]).rstrip()
    body = json.dumps(row.message.model_dump(), indent=2, ensure_ascii=False, default=_size)
    return f"{' '.join(columns)}\n{indent(inert(body), '    ')}"


def as_json(row: Row) -> str:
    """All ASCII, so it is exact and yet cannot steer a terminal."""
    names = ("type", "topic", "id", "cause", "sender", "to", "seq", "time")
    fields = {name: getattr(row, name) for name in names}
    fields["incarnation"] = row.entry.incarnation if row.entry else None
    fields["message"] = tagged(row.message) if row.message else None
    return json.dumps(fields, default=_size)


def _size(content: bytes) -> dict[str, int]:
    return {"bytes": len(content)}
