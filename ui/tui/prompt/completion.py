"""What the popup offers for the word at the caret: a command or a file."""

import asyncio
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from textual.worker import get_current_worker

from ui.tui.prompt.editor import Editor
from ui.tui.prompt.popup import Choice, Popup

if TYPE_CHECKING:
    from ui.tui.prompt.files import FileIndex

LONGEST_WAIT = 2  # Seconds. Later keys wait too, so a slow listing must not hold them for long.
COMMAND = re.compile(r"/[^\s/]*")
# Not in a mail address, but straight after Chinese, which is written without spaces.
MENTION = re.compile(r'(?<![A-Za-z0-9_])@(?:"[^"]{0,200}|[^\s"@]{0,200})\Z')


class Completion:
    def __init__(self, root: Path, editor: Editor, popup: Popup) -> None:
        self._root, self._editor, self._popup = root, editor, popup
        self._word = ""  # What the popup's choices are for.
        self._dismissed = False
        self._index: FileIndex | None = None
        self._idle = asyncio.Event()  # No search for files is under way.
        self._idle.set()

    @property
    def is_typed_out(self) -> bool:
        return self._popup.chosen in (self._word, _query(self._word))

    def update(self, commands: Sequence[tuple[str, str]]) -> None:
        word, previous = self._word_at_caret(), self._word
        if word == previous:
            return
        self._word, self._dismissed = word, False
        if not word.startswith("@"):
            self._popup.show(_matching(commands, word[1:].lower()) if word else ())
        elif self._idle.is_set():
            is_new = not (previous.startswith("@") and self._index)
            if is_new:
                self._popup.show(note="Listing files…")
            self._idle.clear()
            self._editor.run_worker(self._find_files(is_new))

    def dismiss(self) -> None:
        """Stay closed until the word changes."""
        self._word, self._dismissed = self._word_at_caret(), True
        self._popup.show()

    async def catch_up(self) -> bool:
        """Wait until the choices are for the word as it stands. False if that takes too long."""
        try:
            return not self._wants_files or await asyncio.wait_for(self._idle.wait(), LONGEST_WAIT)
        except TimeoutError:
            return False

    def accept(self) -> None:
        if (text := self._popup.chosen) is None:
            return
        if self._word.startswith("@"):
            if self._editor.text.startswith("!"):
                text = shlex.quote(text)
            else:
                text = f'@"{text}"' if re.search(r"\s", text) else f"@{text}"
        self._editor.replace_before_caret(len(self._word), text + " ")
        self.dismiss()

    @property
    def _wants_files(self) -> bool:
        return self._word.startswith("@") and not self._dismissed

    def _word_at_caret(self) -> str:
        before = self._editor.before_caret
        if self._editor.cursor_at_first_line and COMMAND.fullmatch(before):
            return before
        return mention[0] if (mention := MENTION.search(before)) else ""

    async def _find_files(self, refresh: bool) -> None:
        """One search at a time, each for the newest word, so that fast typing queues no work."""
        word = None
        try:
            while self._wants_files and word != self._word:
                word = self._word
                paths, note = await asyncio.to_thread(self._search, _query(word), refresh)
                refresh = False
                if self._wants_files:
                    self._popup.show([Choice(path) for path in paths], note, paths=True)
        finally:
            self._idle.set()

    def _search(self, query: str, refresh: bool) -> tuple[list[str], str]:
        """The paths, or why there are none."""
        from persistence.errors import StorageError
        from ui.tui.prompt.files import FileIndex

        self._index = self._index or FileIndex(self._root)
        try:
            if refresh:
                self._index.refresh(_end_if_cancelled)
        except StorageError as error:
            return [], str(error)
        paths = self._index.find(query)
        return paths, "" if paths else "No file matches."


def _end_if_cancelled() -> None:
    """Quitting must not wait for the listing of a huge folder."""
    if get_current_worker().is_cancelled:
        raise asyncio.CancelledError


def _query(word: str) -> str:
    return word[1:].removeprefix('"')


def _matching(commands: Sequence[tuple[str, str]], typed: str) -> list[Choice]:
    found = [(name, hint) for name, hint in commands if typed in name]
    found.sort(key=lambda command: (command[0] != typed, not command[0].startswith(typed)))
    return [Choice(f"/{name}", hint) for name, hint in found]
