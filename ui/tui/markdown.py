"""Markdown for a reply that may still be growing."""

import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Heading, Markdown
from rich.text import Text

FENCE = re.compile(r" *(`{3,}|~{3,})")
LIVE_CHARACTERS = 3000  # A longer block that is still growing is shown as plain text.


@cache
def _parser() -> MarkdownIt:
    # Without HTML, or `std::vector<int>` would lose its `<int>`.
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(self.text.plain, style="bold underline" if self.tag == "h1" else "bold")


class Prose(Markdown):
    elements = Markdown.elements | {"heading_open": _Heading}

    def __init__(self, text: str, code_theme: str) -> None:
        # No hyperlinks: a link shows where it leads.
        super().__init__("", code_theme=code_theme, hyperlinks=False)
        self.parsed = _parser().parse(text)


def blocks(text: str) -> Iterator[str]:
    """Parts that look the same alone, so that only the last is drawn again as the text grows."""
    lines: list[str] = []
    fence = ""
    for line in text.split("\n"):
        if not fence and lines and not lines[-1].strip() and line[:1].strip():
            yield "\n".join(lines)
            lines = []
        if mark := FENCE.match(line):
            fence = "" if fence and mark[1].startswith(fence) else fence or mark[1]
        lines.append(line)
    yield "\n".join(lines)
