"""The TUI's layout and keys. It imports little, so that the prompt is there at once."""

import asyncio
import gc
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.filter import LineFilter, Monochrome
from textual.widgets import Static

from persistence.layout import home
from ui.tui.no_colour import NoColour
from ui.tui.opening import Opening
from ui.tui.palette import PALETTES
from ui.tui.preferences import Preferences
from ui.tui.prompt.box import PromptBox
from ui.tui.scroll import ItemView

if TYPE_CHECKING:
    from ui.tui.desk import Desk

LEADER = "ctrl+x"
SIDEBAR_FROM = 120  # Columns.
SECOND_PRESS_SECONDS = 2.0


class AirApp(App[str]):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "cancel"),
        Binding("ctrl+d", "command('/quit')"),
        Binding("ctrl+q", "command('/quit')", priority=True),
        Binding("ctrl+p", "command('/commands')"),
        Binding("ctrl+t", "command('/agents')"),
        Binding("ctrl+o", "command('/details')"),
        Binding("shift+tab", "command('/mode')", priority=True),
        Binding("ctrl+l", "repaint"),
        Binding("ctrl+z", "suspend_process"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("escape", "interrupt"),
    ]

    def __init__(self, opening: Opening) -> None:
        super().__init__()
        self.opening, self.preferences = opening, Preferences.load()
        for palette in PALETTES.values():
            self.register_theme(palette.theme())
        self.theme = f"air-{self.preferences.theme}"
        # Textual goes grey even for an empty NO_COLOR, which should count as unset.
        usual = [each for each in super().get_line_filters() if not isinstance(each, Monochrome)]
        self._line_filters = [*usual, NoColour()] if os.environ.get("NO_COLOR") else usual
        self.animation_level = "none"
        self.transcript = ItemView(id="transcript")
        self.activity, self.hud = Static(id="activity"), Static(id="hud")
        self.sidebar = Static(id="sidebar")
        self.prompt = PromptBox(opening.project.root, home() / "history.jsonl")
        self.prompt.display = not opening.observe
        self.prompt.placeholder = "Ask, or say what to change. / commands, @ files, ! shell"
        self.wants_sidebar: bool | None = None  # None: if there is room.
        self._desk: Desk | None = None
        self._desk_ready = asyncio.Event()
        self._leading, self._cancelled_at = False, 0.0

    def get_line_filters(self) -> Sequence[LineFilter]:
        return self._line_filters

    def _handle_exception(self, error: Exception) -> None:
        from ui.logbook import log_failure

        super()._handle_exception(error)
        log_failure("chat", getattr(error, "error", error))  # A worker's is wrapped.

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Vertical(self.transcript, self.activity, self.prompt, self.hud, id="column")
            yield self.sidebar

    def on_mount(self) -> None:
        self.prompt.focus()

    def on_ready(self) -> None:
        self.run_worker(self._open_desk())

    async def _open_desk(self) -> None:
        module = await asyncio.to_thread(import_module, "ui.tui.desk")
        gc.freeze()
        gc.enable()
        self._desk = desk = module.Desk(self)
        await desk.begin()
        self._desk_ready.set()

    def at_desk(self, work: "Callable[[Desk], Awaitable[object]]") -> None:
        """Do it once the session is open, and show what goes wrong."""

        async def when_ready() -> None:
            await self._desk_ready.wait()
            assert self._desk
            await self._desk.guarded(work(self._desk))

        self.run_worker(when_ready())

    def fit(self) -> None:
        wide = self.size.width >= SIDEBAR_FROM
        self.sidebar.display = wide if self.wants_sidebar is None else self.wants_sidebar
        if self._desk:
            self.call_after_refresh(self._desk.paint)

    def on_resize(self) -> None:
        self.call_later(self.fit)

    async def on_event(self, event: events.Event) -> None:
        fresh = isinstance(event, events.Key) and not event.is_forwarded
        key = event.key if fresh and isinstance(event, events.Key) else ""
        if key and self._leading:
            self._leading = False
            self.at_desk(lambda desk: desk.after_leader(key))
        elif key == LEADER and len(self.screen_stack) == 1:
            self._leading = True
        else:
            await super().on_event(event)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Over a dialog, the keys are the dialog's. One can still quit and leave a question."""
        free = action in ("repaint", "suspend_process")
        waits = parameters == ("/quit",) and self._desk is not None and self._desk.screen.asking
        return len(self.screen_stack) == 1 or free or waits

    def on_prompt_box_submitted(self, event: PromptBox.Submitted) -> None:
        self.transcript.follow()
        self.at_desk(lambda desk: desk.enter(event.text, event.queued))

    def on_prompt_box_escaped(self) -> None:
        self.action_interrupt()

    def on_item_view_reached_top(self, event: ItemView.ReachedTop) -> None:
        if event.view is self.transcript:
            self.at_desk(lambda desk: desk.page_back())

    def on_click(self, event: events.Click) -> None:
        if worker := event.style.meta.get("worker"):
            self.action_command(f"/agents {worker}")

    def on_text_selected(self) -> None:
        if text := self.screen.get_selected_text():
            self.copy_to_clipboard(text)

    def action_command(self, line: str) -> None:
        self.at_desk(lambda desk: desk.enter(line, False))

    def action_interrupt(self) -> None:
        self.at_desk(lambda desk: desk.interrupt())

    def action_cancel(self) -> None:
        """Clears the prompt, or else interrupts; twice in a row, it quits."""
        if self.prompt.text:
            self.prompt.clear()
        elif time.monotonic() - self._cancelled_at < SECOND_PRESS_SECONDS:
            self.action_command("/quit")
        else:
            self._cancelled_at = time.monotonic()
            self.action_interrupt()
            self.notify("Press Ctrl+C again to quit.", timeout=SECOND_PRESS_SECONDS)

    def action_repaint(self) -> None:
        self.screen.refresh(repaint=True, layout=True)

    def action_page(self, pages: int) -> None:
        self.transcript.page(pages)
