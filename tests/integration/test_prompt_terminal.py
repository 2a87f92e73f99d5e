"""The prompt in a real terminal."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from rich.cells import cell_len

from tests.support.programs import needs
from tests.support.terminal import Terminal

pytestmark = needs("tmux")

CHINESE = "修复内存泄漏问题"
HOST = """
from pathlib import Path
from ui.tui.terminal import prepare_terminal
prepare_terminal()
from textual.app import App
from textual.widgets import Static
from ui.tui.prompt.box import PromptBox

class Host(App):
    CSS = "#said { height: 1fr; }"
    BINDINGS = [("ctrl+t", "stream")]
    count = frames = 0

    def compose(self):
        yield Static("", id="stream")
        yield Static("", id="said", markup=False)
        yield PromptBox(Path.cwd(), Path("history"))

    def on_mount(self):
        self.query_one(PromptBox).focus().placeholder = "ready"

    def action_stream(self):
        self.set_interval(0.02, self.paint)

    def paint(self):
        self.frames += 1
        self.query_one("#stream").update(f"frame {self.frames}")

    def on_prompt_box_submitted(self, event):
        self.count += 1
        Path(f"sent{self.count}").write_bytes(event.text.encode())
        self.query_one("#said").update(f"sent {self.count}")

    def on_prompt_box_escaped(self):
        self.query_one("#said").update("escaped")

Host().run()
"""


@contextmanager
def prompt(folder, **variables):
    env = os.environ | {"PYTHONPATH": Path(__file__).parents[2], "VISUAL": ""} | variables
    with Terminal([sys.executable, "-c", HOST], folder, env) as terminal:
        terminal.wait_for("ready")
        yield terminal


def send(terminal, folder, number=1):
    terminal.press("Enter")
    terminal.wait_for(f"sent {number}")
    return (folder / f"sent{number}").read_bytes().decode()


def wait_for_cursor_after(terminal, ending):
    def is_there(screen):
        rows = [row.rstrip(" ▁▂▃▄▅▆▇") for row in screen.split("\n")]
        ends = [(cell_len(row), y) for y, row in enumerate(rows) if row.endswith(ending)]
        return terminal.cursor() in ends[-1:]

    terminal.wait_for(is_there)


def test_chinese_arrives_exactly(tmp_path):
    with prompt(tmp_path) as terminal:
        terminal.type(CHINESE + "\u3000，")
        assert send(terminal, tmp_path) == CHINESE + "\u3000，"
        terminal.type(f"\x1b[0;;{':'.join(str(ord(each)) for each in CHINESE)}u")
        assert send(terminal, tmp_path, 2) == CHINESE


def test_the_real_cursor_follows_the_caret(tmp_path):
    with prompt(tmp_path) as terminal:
        terminal.type(CHINESE)
        wait_for_cursor_after(terminal, CHINESE)
        x, y = terminal.cursor()
        terminal.press("BSpace")
        wait_for_cursor_after(terminal, CHINESE[:-1])
        assert terminal.cursor() == (x - 2, y)
        terminal.type(CHINESE * 6 + "尾")
        wait_for_cursor_after(terminal, "尾")
        for size in ((160, 50), (50, 20)):
            terminal.resize(*size)
            terminal.wait_for(lambda _, bottom=size[1] - 2: terminal.cursor()[1] == bottom)
            wait_for_cursor_after(terminal, "尾")
        terminal.type("\n行" * 15 + "末")
        wait_for_cursor_after(terminal, "末")
        terminal.press("C-t")
        terminal.wait_for("frame")
        terminal.type("了")
        wait_for_cursor_after(terminal, "末了")


def test_line_breaks_and_fast_editing(tmp_path):
    with prompt(tmp_path) as terminal:
        terminal.press("a", "M-Enter", "b", "C-j", "c", "\\", "Enter")
        terminal.type("d\x1b[13;2uone twx\x7fo\x1bbX\x01Y\x05Z")
        assert send(terminal, tmp_path) == "a\nb\nc\nd\nYone XtwoZ"
        terminal.press("Escape")
        terminal.wait_for("escaped")


def test_a_paste_is_text_and_never_submits(tmp_path):
    log = "src/a.cpp:1:2: 错误: [x]\n" * 100_000
    with prompt(tmp_path) as terminal:
        terminal.paste("one\n\t\x1b[31mtwo\x1b[0m\x1b[2J\x03\n")
        terminal.paste(log)
        terminal.wait_for("[paste 1: 100,000 lines]")
        assert send(terminal, tmp_path) == "one\n\ttwo\n" + log


def test_the_external_editor_gets_the_text_and_the_terminal(tmp_path):
    script = tmp_path / "my editor"
    script.write_text('echo "$1: $(cat "$2")"; read line; printf "%s\\r\\nend\\r\\n" "$line" >"$2"')
    with prompt(tmp_path, EDITOR=f"sh '{script}' --wait") as terminal:
        terminal.type("草稿\x07")
        terminal.wait_for("--wait: 草稿")
        terminal.press("C-c")
        terminal.wait_for("unchanged")
        terminal.press("C-g")
        terminal.wait_for(lambda screen: screen.count("--wait: 草稿") == 2)
        terminal.type("定稿\r")
        wait_for_cursor_after(terminal, " end")
        assert send(terminal, tmp_path) == "定稿\nend"


@pytest.mark.parametrize("editor", ["", "no-such-editor"])
def test_a_missing_editor_names_the_cure_and_loses_nothing(tmp_path, editor):
    with prompt(tmp_path, EDITOR=editor) as terminal:
        terminal.type("draft\x07")
        terminal.wait_for("VISUAL")
        assert send(terminal, tmp_path) == "draft"


def test_quitting_and_hanging_up_end_the_program(tmp_path):
    with prompt(tmp_path) as terminal:
        terminal.press("C-q")
        assert terminal.wait_exit() == 0
    with prompt(tmp_path) as terminal:
        process = psutil.Process(terminal.pid)
        terminal.hang_up()
        assert not psutil.wait_procs([process], 30)[1] or process.status() == psutil.STATUS_ZOMBIE
