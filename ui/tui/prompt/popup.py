"""The list that opens above the prompt."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.content import Content
from textual.widget import Widget

from ui.inert import one_line

ROWS = 8  # Leaves the end of the transcript in sight on 24 lines.
LONGEST_LABEL = 500  # Wider than any screen; spares it the rest of a huge history entry.


class Choice(NamedTuple):
    value: str
    hint: str = ""


class Popup(Widget):
    COMPONENT_CLASSES = {"popup--chosen", "popup--hint"}
    ALLOW_SELECT = False

    def __init__(self, accept: Callable[[], None]) -> None:
        super().__init__()
        self._accept = accept
        self.choices: Sequence[Choice] = ()
        self._note = ""
        self._paths = False
        self._index = self._top = 0

    @property
    def chosen(self) -> str | None:
        return self.choices[self._index].value if self.choices else None

    @property
    def is_open(self) -> bool:
        return bool(self.choices or self._note)

    def show(self, choices: Sequence[Choice] = (), note: str = "", paths: bool = False) -> None:
        """With nothing to show it closes. A path that is too long loses its start."""
        self.choices, self._note, self._paths = choices, note, paths
        self._index = self._top = 0
        self.display = self.is_open
        self.styles.height = min(len(choices), ROWS) + bool(note)
        self.refresh()

    def move(self, step: int) -> None:
        if self.choices:
            self._index = (self._index + step) % len(self.choices)
            self._top = min(max(self._top, self._index - ROWS + 1), self._index)
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        if event.y < min(len(self.choices), ROWS):
            self._index = self._top + event.y
            self._accept()

    def render(self) -> Content:
        width = self.size.width
        muted = self.get_visual_style("popup--hint")
        column = max((cell_len(each.value) for each in self.choices if each.hint), default=0)
        rows = []
        for index, choice in enumerate(self.choices[self._top : self._top + ROWS], self._top):
            label = Content(" " + self._label(choice.value, width - 2))
            label = label.pad_right(max(column + 3 - label.cell_length, 0))
            hint = Content(one_line(choice.hint, LONGEST_LABEL))
            row = label + (hint if index == self._index else hint.stylize(muted))
            row = row.truncate(width - 1, ellipsis=True, pad=True).pad_right(1)
            if index == self._index:
                row = row.stylize(self.get_visual_style("popup--chosen"))
            rows.append(row)
        if self._note:
            rows.append(Content(" " + one_line(self._note, LONGEST_LABEL)).stylize(muted))
        return Content("\n").join(rows)

    def _label(self, value: str, width: int) -> str:
        label = one_line(value, LONGEST_LABEL)
        while self._paths and cell_len(label) > max(width, 1):
            label = "…" + label[2:]
        return label
