"""A long list of items as cached lines, so that painting costs the same however long it is."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise
from typing import Any

from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

ITEMS_KEPT = 400  # While the view follows the end; earlier ones are paged in from the store.

Draw = Callable[[Any, int, bool], list[Strip]]  # An item, the width, and whether it is unfolded.


class ItemView(ScrollView, can_focus=False):
    class ReachedTop(Message):
        def __init__(self, view: "ItemView") -> None:
            super().__init__()
            self.view = view

    def __init__(self, draw: Draw = lambda *_: [], id: str | None = None) -> None:
        super().__init__(id=id)
        self.draw = draw
        self.following = True
        self.trimmed = False  # Items have been dropped from the top.
        self._lines: dict[Any, list[Strip]] = {}  # By item, in order.
        self._blocks: list[list[Strip]] = []
        self._starts = [0]
        self._toggled: set[Any] = set()
        self._unfolded = False
        self._width = 0

    @property
    def items(self) -> list[Any]:
        return list(self._lines)

    def show(self, items: Iterable[Any]) -> None:
        """Add the new ones at the end, and draw the others again."""
        for item in dict.fromkeys(items):
            self._lines[item] = self._drawn(item)
        while self.following and len(self._lines) > ITEMS_KEPT:
            self._toggled.discard(oldest := next(iter(self._lines)))
            del self._lines[oldest]
            self.trimmed = True
        self._lay_out()

    def prepend(self, items: Iterable[Any]) -> None:
        height = self._starts[-1]
        self._lines = {item: self._drawn(item) for item in items} | self._lines
        self._lay_out()
        self._jump(self.scroll_y + self._starts[-1] - height)

    def clear(self) -> None:
        self._lines, self._toggled, self.following, self.trimmed = {}, set(), True, False
        self._lay_out()

    def redraw(self) -> None:
        self.show(self.items)

    def toggle_all(self) -> None:
        self._unfolded, self._toggled = not self._unfolded, set()
        self.redraw()

    def page(self, pages: float) -> None:
        self._jump(self.scroll_y + round(pages * max(1, self.size.height - 2)))
        if pages < 0 and self.scroll_y == 0:
            self.post_message(self.ReachedTop(self))

    def follow(self) -> None:
        self.following = True
        self._jump(self.max_scroll_y)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Past Textual's styling of each line, which would cost more than all else in a frame."""
        top, style, ground = self.scroll_offset.y, self.rich_style, self.background_colors[1]
        lines = []
        for row in range(top + crop.y, top + crop.bottom):
            line = self._selected(row).crop_extend(0, self.size.width, None).apply_style(style)
            for colours in self.get_line_filters():
                line = line.apply_filter(colours, ground)
            lines.append(line.crop(crop.x, crop.right))
        return lines

    def render_line(self, y: int) -> Strip:
        """Only for finding the text under the mouse."""
        row = self.scroll_offset.y + y
        return self._line(row).apply_offsets(0, row)

    def _selected(self, row: int) -> Strip:
        line = self._line(row)
        if not (self.text_selection and (span := self.text_selection.get_span(row))):
            return line
        cuts = [line.index_to_cell_position(len(line.text) if at < 0 else at) for at in span]
        before, chosen, after = (line.crop(a, b) for a, b in pairwise([0, *cuts, line.cell_length]))
        return Strip.join([before, chosen.apply_style(Style(reverse=True)), after])

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        text = "\n".join(line.text.rstrip() for block in self._blocks for line in block)
        return selection.extract(text), "\n"

    def selection_updated(self, selection: Selection | None) -> None:
        self.refresh()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.following = new_value >= self.max_scroll_y
        if new_value == 0 < old_value and not self.following:
            self.post_message(self.ReachedTop(self))

    def on_resize(self) -> None:
        if self._width != self.scrollable_content_region.width:
            self._width = self.scrollable_content_region.width
            self.redraw()
        elif self.following:
            self.follow()

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self)
        if (
            place
            and not self.text_selection
            and (row := self.scroll_offset.y + place.y) < self._starts[-1]
        ):
            item = self.items[bisect_right(self._starts, row) - 1]
            self._toggled ^= {item}
            self.show([item])

    def _drawn(self, item: Any) -> list[Strip]:
        unfolded = self._unfolded != (item in self._toggled)
        return self.draw(item, self._width, unfolded) if self._width > 0 else []

    def _line(self, row: int) -> Strip:
        if row >= self._starts[-1]:
            return Strip([])
        block = bisect_right(self._starts, row) - 1
        return self._blocks[block][row - self._starts[block]]

    def _lay_out(self) -> None:
        top, following = self.scroll_offset.y, self.following
        rows = range(top, top + self.size.height)
        before = [self._line(row) for row in rows]
        self._blocks = list(self._lines.values())
        self._starts = [0, *accumulate(map(len, self._blocks))]
        self.virtual_size = Size(self._width, self._starts[-1])
        if following:
            self.follow()
        for row, old in zip(rows, before, strict=True):  # Scrolling repaints by itself.
            if self._line(row) != old:
                self.refresh_line(row)

    def _jump(self, y: float) -> None:
        self.scroll_to(y=y, animate=False, immediate=True, force=True)
