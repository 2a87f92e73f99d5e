"""NO_COLOR. Textual's own answer to it still paints the screen, in greys."""

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

STANDS_OUT = 0.15  # In brightness: a cursor or a selection does, and a panel does not.
REVERSE = Style(reverse=True)


class NoColour(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(text, style and _plain(style, background), control)
            for text, style, control in segments
        ]


def _plain(style: Style, background: Color) -> Style:
    behind = Color.from_rich_color(style.bgcolor) if style.bgcolor else background
    marked = abs(behind.brightness - background.brightness) > STANDS_OUT
    return style.without_color + REVERSE if marked else style.without_color
