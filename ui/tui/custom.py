"""The user's own slash commands in the TUI. Their files are read afresh at each use."""

import asyncio
from typing import TYPE_CHECKING

from persistence.layout import Project
from ui.custom_commands import Catalog, CustomCommand, find_commands
from ui.expansion import expanded
from ui.inert import one_line
from ui.items import Listing, Note
from ui.tui.dialogs import Question

if TYPE_CHECKING:
    from ui.tui.desk import Desk


def catalog(project: Project) -> Catalog:
    from ui.tui.commands import COMMANDS

    return find_commands(project, {name for c in COMMANDS for name in (c.name, *c.aliases)})


def listed(project: Project) -> list[tuple[str, str]]:
    own = catalog(project).commands.values()
    return [(each.name, one_line(f"{each.hint} {each.description}".strip())) for each in own]


def offer(desk: "Desk") -> None:
    """Give the prompt every command to complete."""
    from ui.tui.commands import COMMANDS

    desk.app.prompt.commands = [(each.name, each.help) for each in COMMANDS] + listed(desk.project)


def show_help(desk: "Desk") -> None:
    offer(desk)
    if rows := listed(desk.project):
        desk.show(Listing(title="Your commands", rows=[(f"/{name}", help) for name, help in rows]))
    for problem in catalog(desk.project).problems.values():
        desk.show(Note(text=problem, level="warning"))


async def run(command: CustomCommand, queued: bool, desk: "Desk", arguments: str) -> None:
    async def allows(title: str, detail: str) -> bool:
        question = Question(title, detail, [("no", "No", "n"), ("yes", "Yes", "y")])
        return await desk.app.push_screen_wait(question) == "yes"

    expanding = expanded(command, arguments, desk.project, desk.policy(), allows)
    desk.expansion = expansion = asyncio.create_task(expanding)
    try:
        await asyncio.wait([expansion])
    finally:
        expansion.cancel()  # If the TUI is ending.
    if expansion.cancelled():
        desk.show(Note(text=f"/{command.name} is cancelled, and nothing was sent."))
    else:
        await desk.submit(expansion.result(), queued=queued)
