"""The command line. A command's module is imported only when it is wanted."""

import os
import signal
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from persistence.errors import ConfigError, StorageError
from persistence.layout import Project
from toolchain.profiles import has_build

COMMANDS = {
    "chat": "ui.cli.tui:chat",
    "attach": "ui.cli.tui:attach",
    "run": "ui.cli.jobs:run",
    "resume": "ui.cli.jobs:resume",
    "goal": "ui.cli.goal:goal",
    "init": "ui.cli.init:init",
    "build": "ui.cli.toolchain:build",
    "test": "ui.cli.toolchain:test",
    "analyze": "ui.cli.analyze:analyze",
    "ps": "ui.cli.clusters:ps",
    "stop": "ui.cli.clusters:stop",
    "sessions": "ui.cli.clusters:sessions",
    "undo": "ui.cli.undo:undo",
    "redo": "ui.cli.undo:redo",
    "restore": "ui.cli.undo:restore",
    "worktrees": "ui.cli.worktrees:worktrees",
    "memory": "ui.cli.memory:memory",
    "node": "ui.cli.node:node",
    "mcp": "ui.cli.mcp:mcp",
    "trust": "ui.cli.trust:trust",
    "export": "ui.cli.clusters:export",
    "acp": "ui.acp.command:acp",
    "tap": "ui.cli.tap:tap",
    "demo": "ui.demo.command:demo",
}


def this_project() -> Project:
    return Project.around(Path.cwd(), has_build)


def _refuse_a_typo(word: str, ctx: click.Context) -> None:
    from difflib import get_close_matches

    if meant := get_close_matches(word, COMMANDS, n=1, cutoff=0.75):
        ctx.fail(f"Did you mean `air {meant[0]}`? For a prompt, use `air chat {word}`.")


class Air(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(COMMANDS[cmd_name]) if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`air` and `air PROMPT` mean `air chat`."""
        if not args or args[0] not in (*COMMANDS, *ctx.help_option_names, "--version"):
            if args and args[0].isalpha():
                _refuse_a_typo(args[0], ctx)
            args = ["chat", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signum != signal.SIGHUP or signal.getsignal(signum) != signal.SIG_IGN:  # nohup
                signal.signal(signum, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(130)
        except BrokenPipeError:
            os._exit(128 + signal.SIGPIPE)  # A normal exit would flush the pipe again.
        except (ConfigError, StorageError, OSError) as error:
            click.echo(f"air: {error}", err=True)
            sys.exit(2 if isinstance(error, ConfigError) else 1)


@click.group(cls=Air, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="aircoding", prog_name="air")
def air() -> None:
    """A coding agent for C++ projects. It builds and tests its work, and gives a receipt.

    With no command, or with just a prompt, it opens the TUI.
    """
