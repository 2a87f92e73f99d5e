import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from textual import constants
from textual.events import Paste

from ui.tui.prompt.history import LARGEST_FILE, LARGEST_RECORD, History
from ui.tui.prompt.keyboard import Keyboard


@pytest.fixture
def keyboard(monkeypatch):
    monkeypatch.setattr(constants, "ESCAPE_DELAY", 0)  # As prepare_terminal does.
    return Keyboard()


def names(events):
    return [f"<{event.text}>" if isinstance(event, Paste) else event.key for event in events]


@pytest.mark.parametrize("piece", [1, 3, 1000])
@pytest.mark.parametrize(
    ("sent", "keys"),
    [
        ("修复内存泄漏问题", list("修复内存泄漏问题")),
        ("\x1b[0;;20462:22797:20869:23384:27844:28431:38382:39064u", list("修复内存泄漏问题")),
        ("\x1b[0;;9999999:27ua", ["a"]),
        ("\x1b\r\r\n", ["alt+enter", "enter", "ctrl+j"]),
        ("\x1b[13;2u\x1b[27;2;13~", ["shift+enter"] * 2),
        ("\x1b[27u\x1b[99;5u\x1b[98;3u", ["escape", "ctrl+c", "alt+b"]),
        ("\x1b\x1b[A\x1bOB\x1bd", ["escape", "up", "down", "alt+d"]),
        ("\x1b[?64;1ca", ["a"]),
        ("a\x1b[200~中\r\x1b[I\x1b\x1b[201~b", ["a", "<中\r\x1b[I\x1b>", "b"]),
    ],
)
def test_keys_are_the_same_however_the_bytes_are_cut(keyboard, sent, keys, piece):
    data = sent.encode()
    pieces = [data[start : start + piece] for start in range(0, len(data), piece)]
    assert names(event for each in pieces for event in keyboard.feed(each)) == keys
    assert keyboard.patience is None


@pytest.mark.parametrize(
    ("sent", "keys"), [(b"\x1b", ["escape"]), (b"\x1b[1;", []), (b"\x1b[200~cut", ["<cut>"])]
)
def test_silence_ends_what_is_unfinished(keyboard, sent, keys):
    assert not list(keyboard.feed(sent))
    assert keyboard.patience
    assert names(keyboard.give_up_waiting()) == keys
    assert names(keyboard.feed(b"a")) == ["a"]


def test_bytes_that_are_not_utf8_do_no_harm(keyboard):
    assert [event.character for event in keyboard.feed(b"\xffa")] == ["\ufffd", "a"]


def stored(path):
    return History(path, pytest.fail).search("")


def test_history_is_private_and_survives_damage(tmp_path):
    path = tmp_path / "new" / "folder" / "history"
    History(path, pytest.fail).add("一\n二\u2028")
    with path.open("ab") as file:
        file.write(b'\n42\n[[[\n"\xff"\n"torn')
    History(path, pytest.fail).add("last")
    assert stored(path) == ["last", "一\n二\u2028"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_history_is_bounded(tmp_path):
    path = tmp_path / "history"
    history = History(path, pytest.fail)
    for number in range(50):
        history.add(f"{number} " + "x" * 50_000)
    history.add("y" * LARGEST_RECORD)
    assert path.stat().st_size <= LARGEST_FILE
    assert [entry.split()[0] for entry in stored(path)[:3]] == ["49", "48", "47"]
    assert history.step(1, "") == "y" * LARGEST_RECORD


def test_several_writers_lose_nothing(tmp_path):
    def write(name):
        history = History(tmp_path / "history", pytest.fail)
        for number in range(20):
            history.add(f"{name}{number}" + " " * 10_000)

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "abcd"))
    assert len(stored(tmp_path / "history")) == 80
