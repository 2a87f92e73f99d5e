"""What the slash commands do. Each takes the desk and the rest of its line."""

import asyncio
import os
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from bus.messages.base import Done, Message
from bus.messages.builder import CommandFinished, RunCommand
from bus.messages.conversation import ChooseModel
from bus.messages.job import RaiseBudget, SetMode
from bus.messages.store import Recorded, Spent, Tally
from persistence.errors import ConfigError
from persistence.settings.budget import parse_budget
from ui import words
from ui.export import as_markdown
from ui.items import Listing, Note, Speech
from ui.meanings import REVIEW
from ui.models import models_on_offer
from ui.sessions import summarise
from ui.tui.dialogs import Picker, Question
from ui.tui.preferences import CHOICES

if TYPE_CHECKING:
    from ui.tui.desk import Desk

SESSIONS_LISTED = 100


async def run(tool: Literal["shell", "build", "test"], desk: "Desk", command: str) -> None:
    await desk.ask_builder(RunCommand(tool=tool, command=command), CommandFinished)


async def review(desk: "Desk", focus: str) -> None:
    await desk.submit(f"{REVIEW} {focus}".strip(), review=True)


async def direct(desk: "Desk", prompt: str) -> None:
    await desk.ask("main", SetMode(direct=True), Recorded)
    if prompt:
        await desk.submit(prompt)


async def done(desk: "Desk", _: str) -> None:
    await desk.ask("main", SetMode(direct=False), Recorded)


async def mode(desk: "Desk", _: str) -> None:
    await desk.ask("main", SetMode(direct=not desk.view.ledger.direct), Recorded)


async def model(desk: "Desk", name: str) -> None:
    if not name:
        current = desk.view.status.model
        names = models_on_offer(current)
        choices = [(each, each, "in use" * (each == current)) for each in names]
        picker = Picker("Choose a model, or type PROVIDER/MODEL", choices, or_typed=True)
        name = await desk.app.push_screen_wait(picker)
    if name:
        await desk.ask("gateway", ChooseModel(model=name), Done)


async def cost(desk: "Desk", _: str) -> None:
    spent = await desk.ask("store", Tally(), Spent)
    rows = [
        (role, f"{usage.requests}×", words.spending(usage))
        for role, usage in (spent.roles | {"total": spent.total}).items()
    ]
    desk.show(Listing(title="This session", rows=list(rows)))


async def budget(desk: "Desk", amount: str) -> None:
    """For the open job, or with no job for those that follow."""
    if not amount:
        raise ConfigError("Give an amount: /budget 200k for tokens, or /budget $5.")
    limit = parse_budget(amount.strip("'\""))
    if desk.view.ledger.open_job:
        await desk.ask("main", RaiseBudget(budget=limit), Message)
    else:
        desk.budget = limit
        desk.show(Note(text=f"Each request may spend {words.allowance(limit)}."))


async def context(desk: "Desk", _: str) -> None:
    from ui.context import context_listing

    desk.show(await asyncio.to_thread(context_listing, desk.session))


async def compact(desk: "Desk", _: str) -> None:
    from bus.messages.context import CompactNow

    await desk.ask("main", CompactNow(), Done)
    desk.show(Note(text="Summarising in the background. You can go on meanwhile."))


async def stage(name: str, desk: "Desk", words: str) -> None:
    """Main knows the stages, so they are sent as they were typed."""
    await desk.submit(f"/{name} {words}".strip())


async def new(desk: "Desk", _: str) -> None:
    await _go_to(desk, None)


async def sessions(desk: "Desk", prefix: str) -> None:
    if not prefix:
        latest = desk.project.sessions()[:SESSIONS_LISTED]
        summaries = await asyncio.to_thread(lambda: [summarise(session) for session in latest])
        choices = [
            (s.id, s.title, f"{datetime.fromtimestamp(s.started):%b %d %H:%M}  {s.status}")
            for s in summaries
            if s.status != "empty"
        ]
        if not choices:
            raise ConfigError("This project has no other session.")
        prefix = await desk.app.push_screen_wait(Picker("Sessions", choices))
    if prefix and (session := desk.project.session(prefix)) != desk.session:
        await _go_to(desk, session.id)


async def _go_to(desk: "Desk", id: str | None) -> None:
    still_running = desk.session.id if desk.busy else ""
    await desk.open(desk.project.session(id) if id else None)
    if still_running:
        desk.show(Note(text=f"Session {still_running} goes on. /sessions leads back to it."))


async def export(desk: "Desk", name: str) -> None:
    path = (
        desk.project.root / os.path.expanduser(name) if name else desk.session.folder / "session.md"
    )
    if name and path.exists():
        raise ConfigError(f"{path} exists already. Give another name.")

    def write() -> None:
        with path.open("w", encoding="utf-8") as file:
            file.writelines(f"{part}\n" for part in as_markdown(desk.session))

    await asyncio.to_thread(write)
    desk.show(Note(text=f"Wrote {path}"))


async def copy(desk: "Desk", _: str) -> None:
    spoken = (item for item in reversed(desk.app.transcript.items) if isinstance(item, Speech))
    if not (text := next((each.text for each in spoken if each.role == "main" and each.text), "")):
        raise ConfigError("Main has not replied yet.")
    desk.app.copy_to_clipboard(text)
    desk.app.notify("Copied.")


async def editor(desk: "Desk", _: str) -> None:
    desk.app.prompt.edit_externally()


async def details(desk: "Desk", _: str) -> None:
    desk.app.transcript.toggle_all()


async def sidebar(desk: "Desk", _: str) -> None:
    desk.app.wants_sidebar = not desk.app.sidebar.display
    desk.app.fit()


async def prefer(name: str, desk: "Desk", value: str) -> None:
    """With no value, the next one."""
    preferences, allowed = desk.app.preferences, CHOICES[name]
    value = value.lower() or allowed[(allowed.index(getattr(preferences, name)) + 1) % len(allowed)]
    if value not in allowed:
        raise ConfigError(f"/{name} takes {' or '.join(allowed)}.")
    setattr(preferences, name, value)
    desk.screen.restyle()
    desk.paint()
    preferences.save()


async def quit(desk: "Desk", _: str) -> None:
    id, choice = desk.session.id, "idle"
    if desk.opening.recorded:
        choice = "demo"
    elif desk.busy and not desk.opening.observe:
        choices = [
            ("leave", "Leave it running", "l"),
            ("stop", "Stop it", "s"),
            ("stay", "Stay here", "esc"),
        ]
        detail = "`air attach` brings you back to it. A stopped job goes on from where it was."
        dialog = Question(
            f"A job is {'paused' if desk.view.paused else 'still running'}", detail, choices
        )
        choice = await desk.app.push_screen_wait(dialog) or "stay"
    farewells = {
        "leave": f"The job goes on. Come back with `air attach {id}`.",
        "stop": f"Stopped. Carry on with `air attach {id}`.",
        "idle": "Continue this session with `air -c`." if desk.view.ledger.jobs else "",
    }
    if choice != "stay":
        desk.leaving = True
        await desk.leave(stop=choice in ("stop", "demo"))
        desk.app.exit(farewells.get(choice))
