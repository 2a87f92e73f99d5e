"""The one table of slash commands. Completion, the palette, the leader key and /help read it."""

import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from persistence.errors import ConfigError
from persistence.layout import Project
from ui import meanings
from ui.custom_commands import CALL
from ui.items import Listing
from ui.tui import actions, custom, permissions, undoing, viewers
from ui.tui.dialogs import Picker

if TYPE_CHECKING:
    from ui.tui.desk import Desk

WELCOME = "air builds and tests what it changes, and gives you a receipt."
FIRST_STEPS: list[tuple[str, ...]] = [
    ("try", "Loading an empty file crashes. Fix it."),
    ("", "How does the parser report errors?"),
    ("/test", "build and run the tests, with no model"),
    ("/help", "every command and key"),
]
KEYS: list[tuple[str, ...]] = [
    ("Enter", "send; while a job runs, ask or steer"),
    ("Tab", "while a job runs, queue for afterwards"),
    ("Esc", "interrupt, and keep what was changed"),
    ("Ctrl+J", "new line (also Alt+Enter, or \\ and Enter)"),
    ("Up, Ctrl+R", "history, and its search"),
    ("Ctrl+G", "write in $EDITOR"),
    ("@, !", "name a file; run a shell command"),
    ("PgUp, PgDn", "scroll; a click unfolds, and a drag copies"),
    ("Ctrl+P, O, T", "/commands, /details, /agents"),
    ("Shift+Tab", "/mode"),
    ("Ctrl+C", "clear the prompt or interrupt; twice, quit"),
]


@dataclass(frozen=True)
class SlashCommand:
    name: str
    help: str
    run: Callable[["Desk", str], Awaitable[None]]  # Gets the rest of the line.
    aliases: tuple[str, ...] = ()
    leader: str = ""  # Its key after Ctrl+X.
    observers: bool = False  # It changes nothing in the session.
    lingers: bool = False  # What the user enters next need not wait for it.
    offline: bool = False  # It needs no running cluster.


async def _help(desk: "Desk", _: str) -> None:
    rows = [(f"/{c.name}", c.help + f" (Ctrl+X {c.leader})" * bool(c.leader)) for c in COMMANDS]
    desk.show(Listing(title="Commands", rows=list(rows)))
    custom.show_help(desk)
    desk.show(Listing(title="Keys", rows=KEYS))


async def _palette(desk: "Desk", _: str) -> None:
    choices = [(command.name, f"/{command.name}", command.help) for command in COMMANDS]
    choices += [(name, f"/{name}", help) for name, help in custom.listed(desk.project)]
    if len(desk.app.screen_stack) > 1:
        return
    if name := await desk.app.push_screen_wait(Picker("Commands", choices)):
        await desk.enter(f"/{name}", False)


def _run_of(module: str) -> Callable[["Desk", str], Awaitable[None]]:
    """It is imported at its first use, which keeps it off the way to the first frame."""
    return lambda desk, line: import_module(f"ui.tui.{module}").run(desk, line)


_looks = partial(SlashCommand, observers=True)
_local = partial(SlashCommand, observers=True, offline=True)
COMMANDS = [
    SlashCommand(
        "build", "build, or build one target", partial(actions.run, "build"), lingers=True
    ),
    SlashCommand(
        "test", "run the tests, or those that match", partial(actions.run, "test"), lingers=True
    ),
    SlashCommand("shell", "run a command, as ! does", partial(actions.run, "shell"), lingers=True),
    _looks("diff", "show the uncommitted changes", viewers.diff, leader="d"),
    SlashCommand("review", meanings.COMMANDS["review"], actions.review),
    SlashCommand("goal", "start one, or show, pause, resume, edit or cancel it", _run_of("goal")),
    SlashCommand("undo", meanings.COMMANDS["undo"], undoing.undo, leader="u"),
    SlashCommand("redo", meanings.COMMANDS["redo"], undoing.redo, leader="r"),
    SlashCommand("rewind", "go back to before an earlier message", undoing.rewind, leader="g"),
    SlashCommand("permissions", "read-only, ask, auto or trusted", permissions.choose),
    SlashCommand("direct", meanings.COMMANDS["direct"], actions.direct),
    SlashCommand("done", meanings.COMMANDS["done"], actions.done),
    SlashCommand("mode", "switch between direct mode and the team", actions.mode),
    SlashCommand("model", "choose the model", actions.model, ("models",), "m"),
    _looks("agents", "watch one worker's own transcript", viewers.worker, ("workers",), "a"),
    _local("nodes", "the machines, and where requests run", _run_of("nodes")),
    SlashCommand("mcp", "the MCP servers, and their state", _run_of("mcp"), lingers=True),
    _looks("cost", "tokens and cost by role", actions.cost, ("usage",)),
    SlashCommand("budget", "give a paused job more: 200k tokens, or $5", actions.budget),
    _looks("context", "what fills Main's context", actions.context),
    SlashCommand(
        "memory", "list, search, show, promote or forget", _run_of("memory"), offline=True
    ),
    SlashCommand("compact", "summarise Main's conversation now", actions.compact),
    SlashCommand(
        "init", "scan the project, and record its profile", _run_of("profiling"), lingers=True
    ),
    *(
        SlashCommand(name, help, partial(actions.stage, name))
        for name, help in meanings.STAGES.items()
    ),
    SlashCommand("new", "start a new session", actions.new, ("clear",), "n", offline=True),
    _local("sessions", "go to another session", actions.sessions, ("resume",), "l"),
    _local("export", "write the session as Markdown", actions.export, leader="x"),
    _local("doctor", "check the tools, keys and nodes", _run_of("doctor"), lingers=True),
    _local("copy", "copy Main's last reply", actions.copy, leader="y"),
    _local("editor", "write the prompt in $EDITOR", actions.editor, leader="e"),
    _local("details", "unfold or fold every tool call", actions.details),
    _local("sidebar", "show or hide the sidebar", actions.sidebar, leader="b"),
    _local("hud", "full, essential or minimal", partial(actions.prefer, "hud"), leader="s"),
    _local("theme", "dark or light", partial(actions.prefer, "theme"), ("themes",), "t"),
    _local("language", "en or zh, for the labels", partial(actions.prefer, "language")),
    _local("commands", "search the commands", _palette, lingers=True),
    _local("help", "commands and keys", _help),
    _local("quit", "leave air", actions.quit, ("exit",), "q"),
]


def find(text: str, project: Project, queued: bool) -> tuple[SlashCommand | None, str]:
    """The command that the text names, with its argument. `/tmp is full, why?` names none."""
    line = re.sub(r"^!\s*(?=\S)", "/shell ", text.strip())
    if not (found := CALL.fullmatch(line)):
        return None, ""
    for command in COMMANDS:
        if found[1].lower() in (command.name, *command.aliases):
            return command, found[2] or ""
    if called := custom.catalog(project).called_by(line):
        own, arguments = called
        return SlashCommand(own.name, own.description, partial(custom.run, own, queued)), arguments
    if os.path.exists(f"/{found[1]}") or re.search("[.:]", found[1]):
        return None, ""
    raise ConfigError(f"There is no /{found[1]}. See /help; Up brings back what you typed.")
