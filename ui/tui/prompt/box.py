"""The prompt: an editor with history, search and completion."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from textual.app import ComposeResult
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from ui.inert import inert
from ui.tui.prompt.completion import Completion
from ui.tui.prompt.editor import Editor
from ui.tui.prompt.history import History
from ui.tui.prompt.popup import Choice, Popup

SEARCH_KEYS = "Ctrl+R older · Enter takes · Esc cancels"


class PromptBox(Widget):
    DEFAULT_CSS = """
    PromptBox {
        height: auto;
        background: $surface;
        border-left: outer $primary;
        &.-shell { border-left: outer $warning; }
        &.-command { border-left: outer $success; }
        &.-search { border-left: outer $foreground-muted; }
        & > Editor {
            height: auto;
            max-height: 12;
            padding: 1;
            background: transparent;
            scrollbar-size: 0 1;
            scrollbar-gutter: stable;
            scrollbar-background: $surface;
            & .text-area--placeholder { color: $text-muted; }
        }
        & > Popup {
            position: absolute;
            overlay: screen;
            offset-y: -100%;
            width: 100%;
            background: $panel;
            text-wrap: nowrap;
            text-overflow: ellipsis;
            & > .popup--chosen { background: $primary; color: $text; text-style: bold; }
            & > .popup--hint { color: $text-muted; }
        }
    }
    """

    @dataclass
    class Submitted(Message):
        text: str
        queued: bool

    class Escaped(Message):
        """Esc, with nothing of the prompt's own to close."""

    def __init__(self, root: Path, history: Path) -> None:
        super().__init__()
        self.commands: Sequence[tuple[str, str]] = ()
        self.busy = False
        self._history = History(history, self._warn)
        self._editor = Editor(self._use_key)
        self._popup = Popup(self._accept)
        self._completion = Completion(root, self._editor, self._popup)
        self._draft: str | None = None  # Set aside while the editor holds a search.
        self._query: str | None = None  # What the search's choices are for.

    def compose(self) -> ComposeResult:
        yield self._editor

    @property
    def text(self) -> str:
        return self._editor.full_text

    @text.setter
    def text(self, text: str) -> None:
        self._history.rewind()
        self._load(text)

    @property
    def placeholder(self) -> str:
        return str(self._editor.placeholder)

    @placeholder.setter
    def placeholder(self, text: str) -> None:
        self._editor.placeholder = Content(inert(text))

    def clear(self) -> None:
        self.text = ""

    def keep_unsent(self) -> None:
        """For when the TUI ends: Up brings it back in the next one."""
        if (text := self.text if self._draft is None else self._draft).strip():
            self._history.add(text)

    def focus(self, scroll_visible: bool = True) -> Self:
        self._editor.focus(scroll_visible)
        return self

    def edit_externally(self) -> None:
        from ui.tui.prompt.external import EditorError, edit

        try:
            self._load(edit(self.app, self.text if self._draft is None else self._draft))
        except EditorError as error:
            self._warn(str(error))

    def on_click(self) -> None:
        self.focus()

    def on_text_area_changed(self, event: Editor.Changed) -> None:
        event.stop()
        searching, start = self._draft is not None, self.text.lstrip()[:1]
        self.set_class(searching, "-search")
        self.set_class(start == "!" and not searching, "-shell")
        self.set_class(start == "/" and not searching, "-command")
        self._update_popup()

    def on_text_area_selection_changed(self, event: Editor.SelectionChanged) -> None:
        event.stop()
        self._update_popup()

    async def _use_key(self, key: str) -> bool:
        self._update_popup()  # Keys can come faster than the editor's messages.
        if key == "ctrl+g":
            self.edit_externally()
            return True
        if self._draft is not None:
            return self._use_search_key(key, self._draft)
        return await self._use_completion_key(key) or self._use_plain_key(key)

    def _use_search_key(self, key: str, draft: str) -> bool:
        if key in ("up", "down", "ctrl+r"):
            self._popup.move(-1 if key == "up" else 1)
        elif key in ("enter", "tab"):
            self._accept()
        elif key == "escape":
            self._load(draft)
        else:
            return False
        return True

    async def _use_completion_key(self, key: str) -> bool:
        chooses = key == "tab" or (key == "enter" and self._popup.choices)
        if chooses and not await self._completion.catch_up():
            return True
        if key == "escape" and self._popup.is_open:
            self._completion.dismiss()
        elif not self._popup.choices:
            return False
        elif key in ("up", "down"):
            self._popup.move(-1 if key == "up" else 1)
        elif key == "tab" or (key == "enter" and not self._completion.is_typed_out):
            self._accept()
        else:
            return False
        return True

    def _use_plain_key(self, key: str) -> bool:
        navigator, caret = self._editor.navigator, self._editor.cursor_location
        if key == "enter" and self._editor.before_caret.endswith("\\"):
            self._editor.replace_before_caret(1, "\n")
        elif key in ("enter", "tab"):
            if key == "enter" or self.busy:
                self._submit(queued=key == "tab")
        elif key == "escape":
            self.post_message(self.Escaped())
        elif key == "ctrl+r":
            draft = self.text
            self._load("")
            self._draft = draft
        elif key == "up" and navigator.is_first_wrapped_line(caret):
            return self._recall(1)
        elif key == "down" and navigator.is_last_wrapped_line(caret):
            return self._recall(-1)
        else:
            return False
        return True

    def _submit(self, queued: bool) -> None:
        if (text := self.text).strip():
            self.post_message(self.Submitted(text, queued))
            self._history.add(text)
            self.clear()

    def _recall(self, back: int) -> bool:
        if (entry := self._history.step(back, self.text)) is not None:
            self._load(entry)
        return entry is not None

    def _accept(self) -> None:
        if self._draft is None:
            self._completion.accept()
        else:
            self._load(self._popup.chosen or self._draft)

    def _load(self, text: str) -> None:
        """Ends a search. The popup stays closed, or a recalled command would capture Up."""
        self._draft = self._query = None
        self._editor.full_text = text
        self._completion.dismiss()

    def _update_popup(self) -> None:
        if self._draft is None:
            self._completion.update(self.commands)
        elif self._query != self._editor.text:
            self._query = self._editor.text
            found = [Choice(entry) for entry in self._history.search(self.text)]
            self._popup.show(found, f"Search history: {len(found)} found · {SEARCH_KEYS}")
        if self._popup.is_open and self._popup.parent is None:
            self.mount(self._popup, before=0)

    def _warn(self, text: str) -> None:
        self.notify(inert(text), severity="warning", markup=False)
