"""/init."""

import asyncio
from typing import TYPE_CHECKING

from actors.runtime.cluster import Cluster, ClusterGone
from persistence.layout import Session
from ui.items import Listing, Note
from ui.profiling import MIGRATION, Draft
from ui.tui.dialogs import Field, Picker, Question

if TYPE_CHECKING:
    from ui.tui.desk import Desk

CHOICES = [("save", "Save it", "y"), ("correct", "Correct a field", "c"), ("no", "Discard it", "n")]


async def run(desk: "Desk", _: str) -> None:
    session, ask = desk.session, desk.app.push_screen_wait
    desk.show(Note(text="Scanning the project. You can go on meanwhile."))
    draft = await asyncio.to_thread(Draft, desk.project)
    desk.show(Note(text=await asyncio.to_thread(draft.scan)))
    desk.show(Note(text=await asyncio.to_thread(_consult, draft, session)))
    news = [MIGRATION] if draft.migrates else []
    sudden = bool(desk.app.prompt.text)  # The user has gone on typing.
    while True:
        detail = "\n".join([*news, *(f"{name:<16}{value}" for name, value in draft.rows)])
        choice = await ask(Question("Is this the project?", detail, CHOICES, sudden=sudden))
        if choice != "correct":
            break
        sudden, fields = False, [(name, name, value) for name, value in draft.rows]
        if field := await ask(Picker("Which field?", fields)):
            old = draft.values.get(field, "")
            if value := await ask(Field(field, "`unknown` clears it.", old)):
                news = [draft.correct(field, value), *[MIGRATION] * draft.migrates]
    if choice == "save":
        desk.show(Listing(title=draft.save(), rows=list(draft.rows)))
    else:
        desk.show(Note(text="Nothing is saved."))


def _consult(draft: Draft, session: Session) -> str:
    """On a line of its own, as the TUI's belongs to another thread."""
    if (cluster := Cluster.find(session)) is None:
        raise ClusterGone
    try:
        return draft.consult(cluster)
    finally:
        cluster.leave()
