"""/undo, /redo and /rewind."""

import asyncio
from typing import TYPE_CHECKING

from bus.messages.job import JobStarted, Rewind, Rewound
from bus.messages.store import Fetch, Recorded
from persistence.errors import ConfigError
from persistence.history.undo import Move
from persistence.layout import Session
from ui.items import Listing, Note
from ui.journal import stored
from ui.tui.dialogs import Picker, Question
from ui.undoing import heading, idle_history, rows, undo_as_typed, undo_jobs

if TYPE_CHECKING:
    from ui.tui.desk import Desk

PARTS = [
    ("both", "Files and conversation", "b"),
    ("files", "Files only", "f"),
    ("conversation", "Conversation only", "c"),
]


async def undo(desk: "Desk", words: str) -> None:
    move = await asyncio.to_thread(undo_as_typed, desk.project, words)
    _show(desk, [move] if move else [], "Nothing to undo.")


async def redo(desk: "Desk", _: str) -> None:
    move = await asyncio.to_thread(lambda: idle_history(desk.project).redo())
    _show(desk, [move] if move else [], "Nothing to redo.")


async def rewind(desk: "Desk", _: str) -> None:
    if desk.busy:
        raise ConfigError("A job is running. Wait for it, or interrupt it with Esc.")
    texts, left_out = await asyncio.to_thread(_requests, desk.session)
    choices = [(job, text, "") for job, text in reversed(texts.items()) if job not in left_out]
    if not choices:
        raise ConfigError("This conversation has no message to go back to.")
    if not (job := await desk.app.push_screen_wait(Picker("Go back to before", choices))):
        return
    part = await desk.app.push_screen_wait(Question("What goes back?", texts[job], PARTS))
    if part in ("both", "files"):
        jobs = list(texts)[list(texts).index(job) :]
        moves = await asyncio.to_thread(undo_jobs, desk.project, desk.session.id, jobs)
        _show(desk, moves, "No file has been changed since.")
    if part in ("both", "conversation"):
        await desk.ask("main", Rewind(job=job), Recorded)
        desk.app.prompt.text = "\n".join(filter(None, [texts[job], desk.app.prompt.text]))


def _requests(session: Session) -> tuple[dict[str, str], set[str]]:
    """The text of every job, and the jobs that are rewound already."""
    with stored(session) as journal:
        query = Fetch(stream="job", types=[JobStarted.type, Rewound.type])
        events = [entry.message for entry in journal.read(query)]
    texts = {event.job: event.text for event in events if isinstance(event, JobStarted)}
    return texts, {job for event in events if isinstance(event, Rewound) for job in event.jobs}


def _show(desk: "Desk", moves: list[Move], otherwise: str) -> None:
    if not moves:
        desk.show(Note(text=otherwise))
    for move in moves:
        desk.show(Listing(title=heading(move), rows=rows(move)))
        if left := sum(bool(step.problem) for step in move.steps):
            desk.show(Note(text=f"Left untouched: {left} of those files.", level="warning"))
