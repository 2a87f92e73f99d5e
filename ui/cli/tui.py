"""`air` and `air attach`."""

import sys

import click

from persistence.errors import ConfigError
from ui.cli import options
from ui.cli.app import this_project
from ui.killed import offer_to_resume
from ui.tui.opening import Opening, in_terminal, open_tui


@click.command()
@click.argument("prompt", nargs=-1)
@click.option("--continue", "-c", "carry_on", is_flag=True, help="Open the latest session.")
@options.direct
@options.model
@options.budget
@click.option("--permissions", metavar="MODE", help="read-only, ask, auto or trusted [auto].")
@options.on
def chat(
    prompt: list[str],
    carry_on: bool,
    direct: bool | None,
    model: str | None,
    budget: str | None,
    permissions: str | None,
    on: str | None,
) -> None:
    """Open the TUI. This is the default command.

    \b
    air "How does the parser report errors?"
    air -c --permissions ask
    """
    _need_terminal()
    mode = None
    if permissions:
        from persistence.settings.permissions import mode_named

        mode = mode_named(permissions)
    project, session = this_project(), "" if carry_on else None
    opening = Opening(
        project,
        session,
        " ".join(prompt),
        direct=direct,
        model=model,
        budget=budget,
        permissions=mode,
        on=on,
        notice="" if carry_on else offer_to_resume(project, "attach"),
    )
    sys.exit(open_tui(opening))


@click.command()
@click.argument("session", default="")
@click.option("--observe", is_flag=True, help="Only watch.")
def attach(session: str, observe: bool) -> None:
    """Open the TUI on a session, and show all that has happened in it.

    SESSION may be ssh://[USER@]HOST[:PORT]/PATH, for a project on another machine.

    \b
    air attach --observe
    air attach ssh://me@build-host/~/app
    """
    _need_terminal()
    if session.startswith("ssh:"):
        from ui.cli.elsewhere import run_there

        run_there(session, terminal=True)
    sys.exit(open_tui(Opening(this_project(), session, observe=observe)))


def _need_terminal() -> None:
    if not in_terminal():
        raise ConfigError(
            "The TUI needs a terminal. For plain lines, use `air run` or `air resume`."
        )
