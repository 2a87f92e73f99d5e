"""`air memory`."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, TextIO

import click

from persistence.memory import sharing, wording
from persistence.memory.harvest import catch_up
from persistence.memory.memory import KINDS, KNOWLEDGE, Memory
from persistence.memory.shelf import Entry
from persistence.secrets import secret_variables
from tools.masking import learn, learn_root, mask
from ui.cli.app import this_project
from ui.inert import inert, one_line
from ui.remembering import change

as_json = click.option("--json", "as_json", is_flag=True, help="As JSON.")


def listing_options(command: Callable[..., None]) -> Callable[..., None]:
    kinds = click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True)
    most = click.option("-n", "most", type=click.IntRange(1, 10**9), default=30, help="At most.")
    return kinds(most(as_json(command)))


class Verbs(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`air memory` means `air memory list`."""
        bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if bare else args)


@click.group(cls=Verbs)
def memory() -> None:
    """What air remembers of this project: lessons, repairs, decisions and past sessions.

    \b
    air memory search undefined reference
    """


@memory.command("list")
@listing_options
@click.option("--all", "every", is_flag=True, help="What is forgotten or archived, too.")
def list_(kinds: Sequence[str], most: int, as_json: bool, every: bool) -> None:
    """The latest lessons, skills and repairs.

    \b
    air memory list --kind lesson -n 10
    """
    found = _opened().latest(kinds or KNOWLEDGE, most, every)
    _list(found, as_json, "Nothing yet. `air memory search WORDS` finds past sessions too.")


@memory.command()
@click.argument("words", nargs=-1, required=True)
@listing_options
def search(words: Sequence[str], kinds: Sequence[str], most: int, as_json: bool) -> None:
    """Everything that has all of these words.

    \b
    air memory search undefined reference
    """
    found = _opened().search(" ".join(words), kinds or KINDS, most)
    _list(found, as_json, "Nothing has all of those words.")


@memory.command()
@click.argument("id")
@as_json
def show(id: str, as_json: bool) -> None:
    """One entry, with its origin.

    \b
    air memory show 3fa9c1
    """
    entry = _opened().entry(id)
    if as_json:
        click.echo(json.dumps(_fields(entry)))
        return
    for label, text in wording.facts(entry):
        click.echo(f"{label}: " + inert(text).replace("\n", "\n    "))


@memory.command()
@click.argument("id")
def promote(id: str) -> None:
    """Make a lesson a rule, or a mined skill one of the project's.

    \b
    air memory promote 3fa9c1
    """
    click.echo(change(_opened(), "promote", id, "air memory"))


@memory.command()
@click.argument("id")
def forget(id: str) -> None:
    """Keep an entry from models and from searches.

    \b
    air memory forget 3fa9c1
    """
    click.echo(change(_opened(), "forget", id, "air memory"))


@memory.command()
@click.argument("id")
def erase(id: str) -> None:
    """Delete an entry's text from memory, for good.

    \b
    air memory erase 3fa9c1
    """
    click.echo(change(_opened(), "erase", id, "air memory"))


@memory.command()
@click.argument("id")
def restore(id: str) -> None:
    """Bring back what was forgotten or archived.

    \b
    air memory restore 3fa9c1
    """
    click.echo(change(_opened(), "restore", id, "air memory"))


@memory.command()
@click.argument("file", type=click.File("w", encoding="utf-8"), default="-")
@click.option("--diffs", is_flag=True, help="With the fixes' diffs, which are source code.")
def export(file: TextIO, diffs: bool) -> None:
    """Write the repairs as JSON, redacted. Nothing is sent anywhere.

    \b
    air memory export repairs.json
    """
    known = _opened()
    learn(secret_variables(os.environ))
    learn_root(known.project.root)
    count = sharing.export(known, sharing.JsonStore(file), mask, diffs)
    click.echo(f"Exported: {count}. Read it before you share it.", err=True)


def _opened() -> Memory:
    known = click.get_current_context().with_resource(Memory(this_project()))
    for problem in catch_up(known):
        click.echo(f"air: {inert(problem)}", err=True)
    return known


def _fields(entry: Entry) -> dict[str, Any]:
    fields = asdict(entry)
    detail: dict[str, Any] = fields.pop("detail")
    return fields | detail


def _list(entries: list[Entry], as_json: bool, otherwise: str) -> None:
    if as_json:
        click.echo(json.dumps([_fields(entry) for entry in entries]))
        return
    rows = [wording.row(entry) for entry in entries]
    width = max((len(row[2]) for row in rows), default=0)
    lines = [f"{id}  {day}  {kind:{width}}  {one_line(text, 120)}" for id, day, kind, text in rows]
    click.echo("\n".join(lines) or otherwise)
