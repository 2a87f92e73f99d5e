"""The command line. A command's module is imported only when it is wanted."""

import gc
import os
import signal
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from bus import messages
from persistence.errors import ConfigError, StorageError
from persistence.layout import Project
from toolchain.profiles import has_build

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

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
    "acp": "ui.acp.command:acp",
    "export": "ui.cli.export:export",
    "tap": "ui.cli.tap:tap",
    "doctor": "ui.cli.doctor:doctor",
    "log": "ui.cli.log:log",
    "completion": "ui.cli.completion:completion",
    "demo": "ui.demo.command:demo",
}
# These use few types of message.
BRIEF = {"build", "test", "analyze", "undo", "redo", "restore", "worktrees", "export"}
BRIEF |= {"ps", "stop", "sessions", "memory", "trust", "--help", "-h"}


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
        if cmd_name not in COMMANDS:
            return None
        gc.disable()  # Imports make no garbage worth looking for.
        command: click.Command = resolve_name(COMMANDS[cmd_name])
        gc.freeze()
        gc.enable()
        if ctx.resilient_parsing:  # The shell is completing.
            from ui.cli.completion import offer_values

            offer_values(command)
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """Names alone: their descriptions would cost the import of every command."""
        from click.shell_completion import CompletionItem

        if not incomplete.startswith("-"):
            return [CompletionItem(name) for name in COMMANDS if name.startswith(incomplete)]
        chat = self.get_command(ctx, "chat")
        assert chat
        version = [CompletionItem("--version")] * "--version".startswith(incomplete)
        return [*chat.shell_complete(ctx, incomplete), *version]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`air` and `air PROMPT` mean `air chat`."""
        if ctx.resilient_parsing and not args:
            return super().parse_args(ctx, args)
        if not args or args[0] not in (*COMMANDS, *ctx.help_option_names, "--version"):
            if args and args[0].isalpha() and not ctx.resilient_parsing:
                _refuse_a_typo(args[0], ctx)
            args = ["chat", *args]
        messages.build_on_use = args[0] in BRIEF or ctx.resilient_parsing
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signum != signal.SIGHUP or signal.getsignal(signum) != signal.SIG_IGN:  # nohup
                signal.signal(signum, signal.default_int_handler)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If ignored, every exit code reads as 0.
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(130)
        except BrokenPipeError:
            os._exit(128 + signal.SIGPIPE)  # A normal exit would flush the pipe again.
        except (ConfigError, StorageError, OSError) as error:
            click.echo(f"air: {error}", err=True)
            _log(ctx, error, str(error))
            sys.exit(2 if isinstance(error, ConfigError) else 1)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            _log(ctx, error)
            raise


def _log(ctx: click.Context, error: Exception, told: str = "") -> None:
    from ui.logbook import log_failure

    log_failure(ctx.invoked_subcommand or "", error, told)


@click.group(cls=Air, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="aircoding", prog_name="air")
def air() -> None:
    """A coding agent for C++ projects. It builds and tests its work, and gives a receipt.

    With no command, or with just a prompt, it opens the TUI.

    \b
    air demo
    air "Loading an empty file crashes. Fix it."
    air run --json "Add a test for empty input."
    air doctor
    """
