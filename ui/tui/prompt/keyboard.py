"""Turns a terminal's bytes into Textual's events.

Textual's parser names the keys. Left to itself it garbles long commits of an input method, takes
Alt+Enter for Enter, and reads a paste one character at a time, obeying the escapes in it.
"""

import codecs
import re
import sys
from collections.abc import Iterator

from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.events import Key, Paste
from textual.message import Message

from ui.inert import inert

ESC = "\x1b"
# Seconds of silence after which no more is expected of...
ESCAPE_PATIENCE = 0.025  # ...an ESC, which is then the key. Too short to feel.
SEQUENCE_PATIENCE = 0.5  # ...a sequence that a slow link has cut in two.
PASTE_PATIENCE = 5.0  # ...a paste, whose lost end would leave the keyboard dead.

UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|O)?\Z")
TOKEN = re.compile(r"[^\x1b]+|\x1b(?:\[\[.|\[[0-?]*[ -/]*[@-~]|O.|[^\x1b])?")
KITTY_TEXT = re.compile(r"\x1b\[[\d:]*;[\d:]*;(\d{1,7}(?::\d{1,7})*)u")
XTERM_KEY = re.compile(r"\x1b\[27;(\d+);(\d+)~")


class Keyboard:
    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._parser = XTermParser()
        self._held = ""  # The start of a sequence.
        self._paste: list[str] | None = None

    @property
    def patience(self) -> float | None:
        """How long to wait for more bytes before `give_up_waiting`."""
        if self._paste is not None:
            return PASTE_PATIENCE
        if self._held:
            return ESCAPE_PATIENCE if self._held == ESC else SEQUENCE_PATIENCE
        return None

    def feed(self, data: bytes) -> Iterator[Message]:
        text = self._held + self._decode(data)
        cut = unfinished.start() if (unfinished := UNFINISHED.search(text)) else len(text)
        text, self._held = text[:cut], text[cut:]
        while text:
            if self._paste is None:
                keys, started, text = text.partition(BRACKETED_PASTE_START)
                for token in TOKEN.findall(keys):
                    yield from self._events(token)
                self._paste = [] if started else None
            else:
                pasted, ended, text = text.partition(BRACKETED_PASTE_END)
                self._paste.append(pasted)
                if ended:
                    yield Paste("".join(self._paste))
                    self._paste = None

    def give_up_waiting(self) -> Iterator[Message]:
        held, paste = self._held, self._paste
        self._held, self._paste = "", None
        if paste is not None:
            yield Paste("".join(paste))
        elif held == ESC:
            yield from self._events(held)

    def _events(self, token: str) -> Iterator[Message]:
        if token == ESC + "\r":
            yield Key("alt+enter", None)
            return
        if commit := KITTY_TEXT.fullmatch(token):
            codes = map(int, commit[1].split(":"))
            token = inert("".join(chr(code) for code in codes if code <= sys.maxunicode))
        elif key := XTERM_KEY.fullmatch(token):
            token = f"{ESC}[{key[2]};{key[1]}u"
        if token:  # To the parser, nothing means the end of input.
            yield from self._parser.feed(token)
        # The token is whole, so what the parser still holds is Esc, Alt with a key, or unknown.
        for event in list(self._parser.tick()):
            if len(token) <= 2 and isinstance(event, Key):
                yield Key(event.key, None)
