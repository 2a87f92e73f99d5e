"""What opens over the transcript: a list to pick from, a question, a text field, a viewer."""

import time
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from ui.inert import inert, one_line
from ui.tui.scroll import ItemView

Choice = tuple[str, str, str]  # Its value, its label and a hint.
QUIET_SECONDS = 0.5  # Keys that were meant for the prompt must not answer a question.


def _plain(text: str, classes: str) -> Static:
    return Static(Text(inert(text)), classes=classes)


def _options(choices: Sequence[Choice]) -> list[Option]:
    width = max((len(one_line(label, 40)) for _, label, _ in choices), default=0)
    rows = (
        Text.assemble(one_line(label, 40).ljust(width), (f"  {one_line(hint)}", "dim"))
        for _, label, hint in choices
    )
    return [Option(row) for row in rows]


class Dialog(ModalScreen[str]):
    """Its result is empty if it is closed with no answer."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "answer('')")]
    _answered = _withdrawn = False

    def action_answer(self, value: str) -> None:
        if not self._answered:  # A second key may be on its way already.
            self._answered = True
            self.dismiss(value)

    def withdraw(self) -> None:
        """Close it, as soon as no other dialog covers it."""
        self._withdrawn = True
        self.on_screen_resume()

    def on_screen_resume(self) -> None:
        if self._withdrawn and self.is_active:
            self.action_answer("")


class Picker(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "move(-1)"), Binding("down", "move(1)")]

    def __init__(self, heading: str, choices: Sequence[Choice], *, or_typed: bool = False) -> None:
        """With `or_typed`, a name with a slash in it is offered as it is typed."""
        super().__init__()
        self._heading, self._choices, self._or_typed = heading, choices, or_typed
        self._shown = list(choices)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield _plain(self._heading, "heading")
            yield Input(placeholder="Type to search", compact=True)
            yield OptionList(*_options(self._choices), compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).can_focus = False
        self.query_one(OptionList).action_first()

    def on_input_changed(self, event: Input.Changed) -> None:
        wanted = event.value.lower().strip()
        found = [
            c for c in self._choices if all(w in f"{c[1]} {c[2]}".lower() for w in wanted.split())
        ]
        self._shown = sorted(found, key=lambda choice: wanted not in choice[1].lower())
        typed = event.value.strip()
        if self._or_typed and "/" in typed and typed not in (value for value, _, _ in found):
            self._shown.insert(0, (typed, typed, "as typed"))
        self.query_one(OptionList).set_options(_options(self._shown)).action_first()

    def action_move(self, rows: int) -> None:
        options = self.query_one(OptionList)
        options.action_cursor_down() if rows > 0 else options.action_cursor_up()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self._shown:
            self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_answer(self._shown[event.option_index][0])


class Question(Dialog):
    """A choice whose hint is a single letter is also made by that key."""

    def __init__(
        self, heading: str, detail: str, choices: Sequence[Choice], *, sudden: bool = False
    ) -> None:
        super().__init__()
        self._heading, self._detail, self._choices = heading, detail, choices
        self._deaf_until = time.monotonic() + QUIET_SECONDS if sudden else 0.0

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield _plain(self._heading, "heading")
            with VerticalScroll(classes="detail", can_focus=False):
                yield _plain(self._detail, "")
            yield _plain("", "more")
            yield OptionList(*_options(self._choices), compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).action_first()
        self.watch(self.query_one(VerticalScroll), "show_vertical_scrollbar", self._offer_scrolling)

    def _offer_scrolling(self, overflows: bool) -> None:
        self.query_one(".more", Static).update("PgUp and PgDn show the rest" * overflows)

    def on_key(self, event: events.Key) -> None:
        chosen = next((value for value, _, key in self._choices if key == event.key), None)
        if event.key in ("pageup", "pagedown"):
            detail = self.query_one(VerticalScroll)
            rows = max(1, detail.size.height - 1)
            detail.scroll_relative(y=-rows if event.key == "pageup" else rows, animate=False)
        elif time.monotonic() < self._deaf_until:
            self._deaf_until = time.monotonic() + QUIET_SECONDS
        elif chosen:
            self.action_answer(chosen)
        else:
            return
        event.stop()
        event.prevent_default()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_answer(self._choices[event.option_index][0])


class Field(Dialog):
    def __init__(self, heading: str, detail: str, value: str = "", *, secret: bool = False) -> None:
        super().__init__()
        self._heading, self._detail, self._value, self._secret = heading, detail, value, secret

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield _plain(self._heading, "heading")
            yield _plain(self._detail, "detail")
            yield Input(self._value, password=self._secret, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip():
            self.action_answer(event.value.strip())


class Viewer(Dialog):
    """A whole screen for a worker's transcript or a diff."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "answer('')"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown,space", "page(1)"),
        Binding("up", "page(-0.1)"),
        Binding("down", "page(0.1)"),
        Binding("home", "page(-1000000)"),
        Binding("end", "page(1000000)"),
        Binding("ctrl+o", "unfold"),
    ]

    def __init__(self, heading: str, view: ItemView) -> None:
        super().__init__()
        self._heading, self._view = heading, view

    def compose(self) -> ComposeResult:
        title = Text.assemble((one_line(self._heading), "bold"), ("  esc closes", "dim"))
        yield Static(title, classes="title")
        yield self._view

    def action_page(self, pages: float) -> None:
        self._view.page(pages)

    def action_unfold(self) -> None:
        self._view.toggle_all()
