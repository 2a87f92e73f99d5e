"""/memory."""

import asyncio
from typing import TYPE_CHECKING

from persistence.layout import Project
from persistence.memory import wording
from persistence.memory.harvest import catch_up
from persistence.memory.memory import KNOWLEDGE, Memory
from ui.items import Listing, Note
from ui.remembering import change

if TYPE_CHECKING:
    from ui.tui.desk import Desk

USAGE = "/memory takes words to search for, or show, promote, forget, restore or erase with an id."


async def run(desk: "Desk", line: str) -> None:
    desk.show(await asyncio.to_thread(answer, desk.project, line))


def answer(project: Project, line: str) -> Listing | Note:
    with Memory(project) as memory:
        catch_up(memory)
        match line.split():
            case ["show", id]:
                entry = memory.entry(id)
                rows = [(a, text) for a, all in wording.facts(entry) for text in all.splitlines()]
                return Listing(title=entry.id, rows=list(rows))
            case ["promote" | "forget" | "erase" | "restore" as action, id]:
                return Note(text=change(memory, action, id, "/memory"))
            case [] | ["list"] | ["all"] as verb:
                found = memory.latest(KNOWLEDGE, 20, every=verb == ["all"])
            case ["search", *words] | [*words]:
                found = memory.search(" ".join(words))
    if not found:
        return Note(text=f"Nothing found. {USAGE}")
    return Listing(title="Memory", rows=[wording.row(entry) for entry in found])
