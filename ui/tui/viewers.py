"""The commands that open a screen of their own."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from bus.messages.base import Envelope
from bus.messages.builder import Comparison, ShowChanges
from bus.messages.conversation import Delta, Step
from bus.messages.store import Fetch, Page
from persistence.errors import ConfigError
from ui.inert import one_line
from ui.items import Note
from ui.projection import Projection
from ui.tui.dialogs import Picker, Viewer
from ui.tui.painter import BLANK, Painter
from ui.tui.scroll import ItemView

if TYPE_CHECKING:
    from ui.tui.desk import Desk

DIFF_LINES = 5000  # Drawing more would hold up the keys.


@dataclass(frozen=True)
class _FileDiff:
    path: str
    patch: str

    def draw(self, painter: Painter, width: int, folded: bool) -> list[Strip]:
        name = Segment(one_line(self.path, width), Style(bold=True, color=painter.palette.accent))
        return [BLANK, Strip([name]), *([] if folded else painter.diff(self.patch, width))]


async def diff(desk: "Desk", _: str) -> None:
    changes = await desk.ask_builder(ShowChanges(since=desk.view.ledger.first_tree), Comparison)
    if not (lines := changes.diff.splitlines(keepends=True)):
        desk.show(Note(text="Nothing has changed."))
        return
    parts = re.split(r"(?m)^diff --git .*? \"?b/(.*?)\"?\n", "".join(lines[:DIFF_LINES]))
    files = [_FileDiff(path, patch) for path, patch in zip(parts[1::2], parts[2::2], strict=True)]
    view = ItemView(lambda file, width, toggled: file.draw(desk.screen.painter, width, toggled))
    view.following = False
    view.show(files)
    cut = f", the first {DIFF_LINES:,} of {len(lines):,} lines" if lines[DIFF_LINES:] else ""
    await desk.app.push_screen_wait(Viewer(f"Uncommitted changes{cut}", view))


async def worker(desk: "Desk", conversation: str) -> None:
    if not (conversation := conversation or await _pick_worker(desk)):
        return
    own, view, head = Projection(), ItemView(desk.screen.painter), 0
    early: list[Envelope] | None = []  # What arrives while the past is being fetched.

    def hear(entries: list[Envelope]) -> None:
        if early is not None:
            early.extend(entries)
            return
        news = (e for e in entries if not 0 < e.seq <= head and isinstance(e.message, Step | Delta))
        mine = (e for e in news if getattr(e.message, "conversation", "") == conversation)
        view.show(item for entry in mine for item in own.apply(entry))

    desk.screen.listeners.append(hear)
    try:
        page = Page(events=[], more=True, head=0)
        while page.more:
            after = page.events[-1].seq if page.events else 0
            page = await desk.ask("store", Fetch(conversation=conversation, after=after), Page)
            view.show(item for entry in page.events for item in own.apply(entry))
        if not view.items:
            view.show([Note(text="This worker has asked no model.")])
        head, waiting, early = page.head, early or [], None
        hear(waiting)
        await desk.app.push_screen_wait(Viewer(conversation, view))
    finally:
        desk.screen.listeners.remove(hear)


async def _pick_worker(desk: "Desk") -> str:
    ledger, facts = desk.view.ledger, desk.screen.facts
    latest = {each.started.conversation: each for each in ledger.attempts.values()}
    goals = {id: task.created.goal for id, task in ledger.tasks.items()}
    running_last = sorted(latest.items(), key=lambda pair: pair[1].result is None)
    choices = [
        (name, name, f"{each.title}, {facts.state_of(each)}  {goals[each.started.task]}")
        for name, each in reversed(running_last)
        if each.started.role not in ("verifier", "merger")
    ]
    if not choices:
        raise ConfigError("No worker has run in this session yet.")
    return await desk.app.push_screen_wait(Picker("Workers", choices))
