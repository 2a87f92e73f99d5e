"""The TUI under Textual's pilot, attached to a real cluster."""

import asyncio

import pytest

from persistence.layout import Project
from tests.support import projects
from tests.support.projects import BROKEN, REPAIR, call, does
from tests.support.rig import WAIT_SECONDS
from tests.support.standin.model_server import Reply
from ui.items import Call, Ending, UserWords
from ui.tui.app import AirApp
from ui.tui.dialogs import Viewer
from ui.tui.opening import Opening
from ui.tui.scroll import ITEMS_KEPT, ItemView


@pytest.fixture
def fly(rig, monkeypatch):
    for name, value in rig.env.items():
        monkeypatch.setenv(name, value)

    def fly(flight, size=(160, 50), **opening):
        async def whole():
            app = AirApp(Opening(Project(rig.root.resolve()), **opening))
            async with app.run_test(size=size) as pilot:
                await flight(app, pilot)
                await app._desk.leave(stop=True)

        asyncio.run(asyncio.wait_for(whole(), WAIT_SECONDS))

    return fly


async def until(pilot, condition):
    while not condition():
        await pilot.pause(0.02)


def ended(app):
    return any(isinstance(item, Ending) for item in app.transcript.items)


def text_of(view):
    return "\n".join(line.text for line in view.render_lines(view.size.region))


def row_of(text, word):
    return next(y for y, line in enumerate(text.split("\n")) if word in line)


def test_a_click_unfolds_a_call_and_opens_a_worker(rig, fly):
    projects.lay_out(rig.root, BROKEN)
    rig.script = REPAIR

    async def flight(app, pilot):
        await until(pilot, lambda: ended(app) and "executor" in str(app.sidebar.content))
        assert "1|int add" not in text_of(app.transcript)
        await pilot.click(app.transcript, (4, row_of(text_of(app.transcript), "read src/calc.cpp")))
        assert "1|int add" in text_of(app.transcript)
        await pilot.click(app.sidebar, (8, 1 + row_of(str(app.sidebar.content), "reviewer")))
        await until(pilot, lambda: isinstance(app.screen, Viewer))
        await pilot.pause()
        assert "<project>" in text_of(app.screen.query_one(ItemView))

    fly(flight, size=(160, 60), prompt="Mend add.")


def test_a_long_session_is_paged_in_and_the_scroll_position_holds(rig, fly):
    steps = [does(call("glob", pattern=f"p{n}")) for n in range(ITEMS_KEPT)]
    rig.script = {"main": [*steps, Reply("The end."), Reply("More.\n\n" * 40)]}
    rig.run("The start.")

    async def flight(app, pilot):
        view = app.transcript
        await until(pilot, lambda: ended(app))
        assert len(view.items) < ITEMS_KEPT and "The end." in text_of(view)
        while not any(isinstance(item, UserWords) for item in view.items):
            view.page(-1000)
            await pilot.pause(0.02)
        subjects = [item.subject for item in view.items if isinstance(item, Call)]
        assert subjects == [f"p{n}" for n in range(ITEMS_KEPT)]
        seen = text_of(view)
        await app._desk.submit("Say more.")
        await until(pilot, lambda: sum(isinstance(item, Ending) for item in view.items) == 2)
        assert text_of(view) == seen
        view.follow()
        view.show([])
        assert len(view.items) == ITEMS_KEPT

    fly(flight, session="")


def test_the_leader_key_and_the_palette_run_commands(rig, fly):
    async def flight(app, pilot):
        await until(pilot, lambda: app.transcript.items)
        await pilot.press("ctrl+x", "b", "ctrl+x", "t")
        await until(pilot, lambda: app.theme == "air-light" and not app.sidebar.display)
        await pilot.press("ctrl+p")
        await until(pilot, lambda: len(app.screen_stack) == 2)
        await pilot.press(*"lang", "enter")
        await until(pilot, lambda: "上下文" in str(app.hud.content))
        assert app.prompt.text == ""

    fly(flight)
    assert '"language": "zh"' in (rig.home / "ui.json").read_text()
