"""The prompt, driven by Textual's pilot."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from textual.app import App
from textual.events import Key, Paste

from ui.tui.prompt.box import PromptBox
from ui.tui.prompt.editor import LONGEST_PASTE, Editor
from ui.tui.prompt.popup import Popup

APP_KEYS = [*(f"ctrl+{letter}" for letter in "cpxotlqzd"), "pageup", "pagedown", "shift+tab"]


class Host(App):
    CSS = "PromptBox { dock: bottom; }"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, folder):
        super().__init__()
        self.box = PromptBox(folder / "project", folder / "state" / "history")
        self.box.commands = [("done", "[b]Leave"), ("diffs", "All"), ("diff", "Show the changes")]
        self.heard, self.notes, self.keys = [], [], []

    def compose(self):
        yield self.box

    def on_key(self, event):
        event.prevent_default()
        self.keys.append(event.key)

    def on_prompt_box_submitted(self, event):
        self.heard.append(("queued", event.text) if event.queued else event.text)

    def on_prompt_box_escaped(self):
        self.heard.append("escaped")

    def notify(self, message, **_):
        self.notes.append(message)

    async def send(self, *inputs):
        """All at once, as from a fast typist: key names, events, and lists of characters."""
        for each in inputs:
            for key in each if isinstance(each, list) else [each]:
                self.post_message(Key(key, None) if isinstance(key, str) else key)
        for _ in range(2):
            await self.pilot.pause()
            await self.workers.wait_for_complete()

    def popup(self):
        shown = [popup for popup in self.query(Popup) if popup.display]
        return [" ".join(row.split()) for popup in shown for row in str(popup.render()).split("\n")]


@pytest.fixture
def drive(tmp_path):
    (tmp_path / "project").mkdir()

    async def run(script):
        app = Host(tmp_path)
        async with app.run_test() as app.pilot:
            app.box.focus()
            await app.pilot.pause()
            await script(app)

    return lambda script: asyncio.run(run(script))


def test_enter_submits_and_tab_queues_only_while_busy(drive):
    @drive
    async def _(app):
        await app.send(" ", "enter", "backspace", list("one"), "tab", "enter", "escape")
        app.box.busy = True
        await app.send(list("two"), "tab")
        assert app.heard == ["one", "escaped", ("queued", "two")]
        assert (app.box.text, app.keys) == ("", [])


def test_the_apps_keys_reach_the_app(drive):
    @drive
    async def _(app):
        wanted = [key for key in APP_KEYS if key != "ctrl+q"]  # It quits before any widget sees it.
        await app.send(*wanted)
        await app.send(list("ab"), "left", "ctrl+d")
        assert (app.keys, app.box.text) == (wanted, "a")


def test_readline_keys_go_by_the_line_as_typed(drive):
    @drive
    async def _(app):
        await app.send(list("a src/b.cpp "), "ctrl+w")
        assert app.box.text == "a "
        await app.send("ctrl+a", "ctrl+y", "alt+b", "ctrl+k")
        assert app.box.text == "src/b."
        app.box.text = "first\n" + "word " * 40
        await app.send("ctrl+u")
        assert app.box.text == "first\n"
        await app.send("ctrl+u", "ctrl+a", "alt+f", "!")
        assert app.box.text == "first!"


def test_the_box_grows_to_ten_rows_and_shows_its_mode(drive):
    @drive
    async def _(app):
        for text, rows, mode in [
            ("!a", 1, "-shell"),
            ("汉" * 40, 2, ""),
            ("/\n" * 30, 10, "-command"),
        ]:
            app.box.text = text
            await app.send()
            assert (app.query_one(Editor).size.height, " ".join(app.box.classes)) == (rows, mode)


def test_history_keeps_the_draft_and_is_searched(drive):
    @drive
    async def _(app):
        await app.send(list("Fix [a]"), "enter", list("/diff"), "enter", list("fix b"), "enter")
        await app.send("x", "ctrl+j", "y", "up")
        assert app.box.text == "x\ny"
        await app.send(["up"] * 5)
        assert app.box.text == "Fix [a]"
        await app.send(["down"] * 5, "ctrl+r", list("fix"))
        assert app.popup()[:-1] == ["fix b", "Fix [a]"]
        await app.send("escape")
        assert (app.box.text, app.popup()) == ("x\ny", [])
        await app.send("ctrl+r", list("fix"), "ctrl+r", "enter")
        assert (app.box.text, len(app.heard)) == ("Fix [a]", 3)


def test_an_unwritable_history_is_reported_once(drive, tmp_path):
    (tmp_path / "state").touch()

    @drive
    async def _(app):
        await app.send("a", "enter", "b", "enter", "up", "up")
        assert (app.heard, app.box.text, len(app.notes)) == (["a", "b"], "a", 1)


def test_a_long_paste_is_one_label(drive):
    @drive
    async def _(app):
        await app.send(Paste("a\r\nb\rc\u2028"), Paste("x" * 5000), "left", "left", "y", "enter")
        await app.send("a", Paste("x" * 5000), "backspace", "enter")
        await app.send(Paste("x" * (LONGEST_PASTE + 1)))
        assert app.heard == ["a\nb\nc\u2028" + "x" * 5000 + "y", "a"]
        assert (app.box.text, len(app.notes)) == ("", 1)


def test_commands_complete(drive):
    @drive
    async def _(app):
        await app.send(list("/d"))
        assert app.popup() == ["/done [b]Leave", "/diffs All", "/diff Show the changes"]
        await app.send("down", "enter")
        assert (app.box.text, app.popup(), app.heard) == ("/diffs ", [], [])
        await app.send("ctrl+u", list("/diff"), "enter", list("/d"), "escape", "enter")
        await app.send(list("a /d"), "enter", list("/do"), "tab", "enter")
        assert app.heard == ["/diff", "/d", "a /d", "/done "]
        await app.send(list("/d"))
        await app.pilot.click(Popup, offset=(3, 2))
        await app.send("x")
        assert app.box.text == "/diff x"


def test_files_complete(drive, tmp_path):
    for name in ["src/Main.cpp", "domain.h", "源 代码/工资[b].cpp", "main\x1b[2J"]:
        (tmp_path / "project" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "project" / name).touch()

    @drive
    async def _(app):
        await app.send(list("see @main"))
        assert app.popup() == ["src/Main.cpp", "domain.h"]
        await app.send("down", "enter", list("和@代工"), "tab", list("@smc"), "tab", "enter")
        await app.send(list("!cat @["), "tab", "enter", list("@domain.h"))
        await app.send("enter", list("me@do"))
        assert not app.popup()
        assert app.heard == [
            'see @domain.h 和@"源 代码/工资[b].cpp" @src/Main.cpp ',
            "!cat '源 代码/工资[b].cpp' ",
            "@domain.h",
        ]


def test_importing_the_prompt_loads_nothing_heavy():
    code = "import sys, ui.tui.prompt.box, ui.tui.terminal; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2])
    assert not {"pydantic", "bus", "persistence", "zmq"} & set(loaded.decode().split())
