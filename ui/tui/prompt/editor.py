"""The text area of the prompt: its editing keys, pastes and caret."""

import re
from collections.abc import Awaitable, Callable

from textual import events
from textual.document._document import EditResult
from textual.document._edit import Edit
from textual.geometry import Region
from textual.strip import Strip
from textual.widgets import TextArea

from ui.inert import inert
from ui.tui.prompt.pastes import Pastes, clean

LONGEST_SHOWN_PASTE = 2_000  # A longer one would push the user's own words out of sight.
LONGEST_SHOWN_TEXT = 10_000  # More makes each key slow.
LONGEST_PASTE = 16_000_000  # More stalls the screen, and no model could read it.

ACTIONS = {
    key: action
    for keys, action in {
        "left ctrl+b": "cursor_left",
        "right ctrl+f": "cursor_right",
        "up": "cursor_up",
        "down": "cursor_down",
        "ctrl+left alt+left alt+b": "cursor_word_left",
        "ctrl+right alt+right alt+f": "cursor_word_right",
        "home": "cursor_line_start",
        "end": "cursor_line_end",
        "ctrl+a": "go_to(0)",
        "ctrl+e": "go_to(-1)",
        "shift+left": "cursor_left(True)",
        "shift+right": "cursor_right(True)",
        "shift+home": "cursor_line_start(True)",
        "shift+end": "cursor_line_end(True)",
        "backspace shift+backspace ctrl+h": "delete_left",
        "delete ctrl+d": "delete_right",
        "ctrl+w": "kill('word')",
        "ctrl+u": "kill('start')",
        "ctrl+k": "kill('end')",
        "ctrl+y": "yank",
        "alt+backspace ctrl+backspace": "delete_word_left",
        "alt+d alt+delete ctrl+delete": "delete_word_right",
        "ctrl+underscore ctrl+minus": "undo",
        "ctrl+j alt+enter shift+enter": "type('\\n')",
        "shift+space": "type(' ')",
    }.items()
    for key in keys.split()
}


class Editor(TextArea, inherit_bindings=False):
    """Acts on each key as it arrives. Bindings run later, so fast typing would overtake them."""

    def __init__(self, intercept: Callable[[str], Awaitable[bool]]) -> None:
        """`intercept` sees each key first, and says whether it has used it."""
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self.match_cursor_bracket = False
        self._intercept = intercept
        self._pastes = Pastes()
        self._killed = ""

    @property
    def full_text(self) -> str:
        return self._pastes.unfold(self.text)

    @full_text.setter
    def full_text(self, text: str) -> None:
        self._pastes = Pastes()
        self.load_text(self._pastes.fold(clean(text), LONGEST_SHOWN_TEXT))
        self.move_cursor(self.document.end)

    @property
    def before_caret(self) -> str:
        """On the caret's line."""
        row, column = self.cursor_location
        return self.document[row][:column]

    def replace_before_caret(self, length: int, text: str) -> None:
        row, column = self.cursor_location
        self.replace(text, (row, column - length), (row, column), maintain_selection_offset=False)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Paste):
            self._paste(event.text)
        elif not (isinstance(event, events.Key) and await self._use_key(event)):
            await super().on_event(event)

    async def _use_key(self, event: events.Key) -> bool:
        if await self._intercept(event.key):
            return True
        if event.key in ACTIONS and (self.text or event.key != "ctrl+d"):
            await self.run_action(ACTIONS[event.key])
            return True
        # Textual's test for a printable key drops the full-width space and the joiner of emoji.
        if typed := inert(event.character or "").strip("\t\n\u2028\u2029"):
            self.action_type(typed)
        return bool(typed)

    def _paste(self, text: str) -> None:
        if len(text) > LONGEST_PASTE:
            refusal = f"A paste holds up to {LONGEST_PASTE:,} characters."
            self.notify(f"{refusal} Save this one as a file and name it with @.", severity="error")
        else:
            self.action_type(self._pastes.fold(clean(text), LONGEST_SHOWN_PASTE))

    def action_type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def action_go_to(self, column: int) -> None:
        row = self.cursor_location[0]
        self.move_cursor((row, column % (len(self.document[row]) + 1)))

    def action_kill(self, reach: str) -> None:
        """As readline does: by the line as typed, not as wrapped, and over the break at its end."""
        row, column = caret = self.cursor_location
        ends = {
            "start": 0,
            "word": len(re.sub(r"(?<!\S)\S+\Z", "", self.before_caret.rstrip())),
            "end": len(self.document[row]),
        }
        target = (row, ends[reach])
        if ends[reach] == column:
            forward = reach == "end"
            target = (
                self.get_cursor_right_location() if forward else self.get_cursor_left_location()
            )
        killed = self.delete(caret, target, maintain_selection_offset=False).replaced_text
        self._killed = self._pastes.unfold(killed) or self._killed

    def action_yank(self) -> None:
        self._paste(self._killed)

    def edit(self, edit: Edit) -> EditResult:
        """A paste's label is edited as a whole: a broken one would lose the paste."""
        (top, left), (bottom, right) = edit.top, edit.bottom
        end = (bottom, self._pastes.around(self.document[bottom], right)[1])
        start = (top, self._pastes.around(self.document[top], left)[0])
        edit.from_location, edit.to_location = (end if edit.top == edit.bottom else start), end
        return super().edit(edit)

    def render_lines(self, crop: Region) -> list[Strip]:
        # Input methods open their window at the terminal's cursor, which Textual puts at
        # `cursor_position` after each frame. TextArea leaves that stale when it moves or rewraps.
        if self.app.focused is self:
            self._recompute_cursor_offset()  # type: ignore[no-untyped-call]
            self.app.cursor_position = self.cursor_screen_offset
        return super().render_lines(crop)

    def on_resize(self) -> None:
        self.call_later(self.scroll_cursor_visible)  # Once the text is wrapped anew.
