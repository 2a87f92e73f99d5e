"""Draws transcript items as lines. Foreign text only ever enters as plain `Text`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rich import box
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.segment import Segment
from rich.style import Style
from rich.table import Table
from rich.text import Text
from rich.theme import Theme
from textual.strip import Strip

from actors.context.results import receipt_rows
from bus.messages.conversation import Usage
from bus.messages.job import JobFinished
from ui import items
from ui.inert import inert, one_line
from ui.status import changed_lines
from ui.tui.markdown import LIVE_CHARACTERS, Prose, blocks
from ui.tui.palette import Palette
from ui.words import duration, spending

BLANK = Strip([])
PLACE = r"(?<![\w/.+-])[\w/.+-]+\.\w+:\d+"
FOLDED_LINES = {"diff": 16, "evidence": 10, "output": 3, "own": 30}
UNFOLDED_LINES = 2000  # Drawing more would hold up the keys.
LINE_CHARACTERS = 2000
TAG_CELLS = 10  # Shorter tags are padded, so that most lines begin in one column.
STYLED_CHARACTERS = 12_000  # Highlighting a longer block would hold up the keys.
QUIET_TOOLS = ("read", "glob", "grep", "delegate", "steer")  # Their result is for the model.


def _clipped(text: str, width: int) -> str:
    line = Text(one_line(text, max(width, 1)))
    line.truncate(width, overflow="ellipsis")
    return line.plain


class Painter:
    def __init__(self, palette: Palette) -> None:
        self.palette = colours = palette
        styles = {
            "markdown.code": colours.accent,
            "markdown.block_quote": colours.muted,
            "markdown.hr": colours.rule,
            "markdown.item.bullet": colours.muted,
            "markdown.item.number": colours.muted,
            "markdown.link": "none",
            "markdown.link_url": f"underline {colours.accent}",
            "markdown.list": "none",
            "markdown.table.border": colours.rule,
            "markdown.table.header": "bold",
        }
        self._console = Console(theme=Theme(styles), markup=False, emoji=False, highlight=False)
        self._prose = lru_cache(256)(self._draw_prose)

    def __call__(self, item: items.Item, width: int, unfolded: bool) -> list[Strip]:
        if not item.tag:
            return self._whole(item, width, unfolded)
        tag = Text(one_line(item.tag))
        tag.truncate(min(max(tag.cell_len, TAG_CELLS), width // 3), overflow="ellipsis", pad=True)
        margin = Segment(f"{tag.plain} ", Style(color=self.palette.worker))
        width -= margin.cell_length
        rows = self._whole(item, width, True) if unfolded else self._brief(item, width)
        return [Strip([margin, *row]) for row in rows if row is not BLANK]

    def _brief(self, item: items.Item, width: int) -> list[Strip]:
        """A line for each step of a worker that has company, so that none crowds the others out."""
        colours = self.palette
        match item:
            case items.Speech():
                words = item.text.strip() or item.thinking.strip()
                mark = "»" if item.text.strip() else "∴"
                line = _clipped(words if item.done else words[4 - width :], width - 2)
                return self._marked(mark, line, colours.muted, width) if line else []
            case items.Call(output=output):
                title = self._call_title(item, width, False)
                if title and output and output.diff:
                    added, removed = changed_lines(output.diff)
                    counts = Text.assemble(
                        (f" +{added}", colours.good), (f" -{removed}", colours.bad)
                    )
                    title = self._call_title(item, width - counts.cell_len, False)
                    return [Strip.join([title[0], *self._draw(counts, width)])]
                if title and output and (output.is_error or item.name in ("build", "test")):
                    gist = Text(_clipped(output.text, width - 4), colours.muted)
                    return title + self._draw(gist, width, indent=4)
                return title
            case items.Handover(role="verifier" | "merger"):
                return []  # Its verdict says enough.
            case items.Handover():
                name = one_line(", ".join(filter(None, [item.name, item.purpose])))
                return self._marked("▸", name, colours.worker, width)
            case items.Verdict():
                return self._verdict(
                    item, width, brief=item.role != "merger" and not item.is_document
                )
        return self._whole(item, width, False)

    def _whole(self, item: items.Item, width: int, unfolded: bool) -> list[Strip]:
        colours = self.palette
        match item:
            case items.UserWords():
                return [BLANK, *self._words(item.text, width, unfolded, colours.accent)]
            case items.Briefing():
                return [BLANK, *self._words(item.text, width, unfolded, colours.worker)]
            case items.Speech():
                return self._speech(item, width, unfolded)
            case items.Call():
                return self._call(item, width, unfolded)
            case items.Note():
                colour = colours.warn if item.level == "warning" else colours.muted
                return self._marked(
                    "!" if item.level == "warning" else "·", item.text, colour, width
                )
            case items.Handover():
                name = (
                    one_line(item.name),
                    f"bold {colours.worker if item.task else colours.accent}",
                )
                title = Text.assemble(
                    name, (f" {one_line(item.about)}".rstrip() + " ", colours.muted)
                )
                title.append("─" * (width - title.cell_len), colours.rule)
                return [BLANK, *self._draw(title, width)]
            case items.Verdict():
                return self._verdict(item, width)
            case items.Ending():
                return self._ending(item.finished, item.seconds, width)
            case items.Listing():
                title = Text(inert(item.title), style="bold")
                return [BLANK, *self._draw(Group(title, self._table(item.rows)), width, indent=2)]
        return []

    def diff(self, diff: str, width: int, indent: int = 0) -> Iterator[Strip]:
        """One row for each line, with its number in the new file."""
        colours, number = self.palette, 0
        for line in inert(diff).rstrip("\n").split("\n"):
            if hunk := re.match(r"@@ -\S+ \+(\d+)", line):
                if number:
                    yield from self._draw(Text("    ⋮", style=colours.muted), width, indent)
                number = max(1, int(hunk[1]))
            elif number and line[:1] in " +-":
                background = {"+": colours.added, "-": colours.removed}.get(line[:1])
                margin = Segment(
                    f"{'' if line[:1] == '-' else number:>5} ", Style(color=colours.muted)
                )
                code = Text(
                    line[:LINE_CHARACTERS].expandtabs(4),
                    style=f"on {background}" if background else "",
                )
                for row in self._draw(code, width - indent - 6, pad=Style(bgcolor=background)):
                    yield Strip([Segment(" " * indent), margin, *row])
                    margin = Segment(" " * 6)
                number += line[:1] != "-"
            elif not line.startswith(("--- ", "+++ ", "index ", "\\")):
                yield from self._draw(Text(line, style=colours.muted), width, indent)

    def _draw(
        self, what: RenderableType, width: int, indent: int = 0, pad: Style | None = None
    ) -> list[Strip]:
        options = self._console.options.update(width=max(width - indent, 8), overflow="fold")
        rows = self._console.render_lines(what, options, style=pad, pad=pad is not None)
        return [Strip([Segment(" " * indent), *row]) for row in rows]

    def _marked(self, mark: str, text: str | Text, colour: str, width: int) -> list[Strip]:
        body = Text(inert(text), style=colour) if isinstance(text, str) else text
        first, *rest = self._draw(body, width, indent=2)
        return [Strip([Segment(f"{mark} ", Style(color=colour)), *first.crop(2)]), *rest]

    def _words(self, text: str, width: int, unfolded: bool, colour: str) -> list[Strip]:
        ground = Style(bgcolor=self.palette.surface)
        shown = self._folded(text, FOLDED_LINES["diff"], unfolded)
        bar = Segment("▌ ", ground + Style(color=colour))
        return [Strip([bar, *row]) for row in self._draw(shown, width - 2, pad=ground)]

    def _folded(self, text: str, lines: int, unfolded: bool, style: str = "") -> Text:
        rows, room = inert(text).rstrip().split("\n"), UNFOLDED_LINES if unfolded else lines
        hidden = len(rows) - room if len(rows) > room + 1 else 0
        kept = (row[:LINE_CHARACTERS] for row in rows[: len(rows) - hidden])
        shown = Text("\n".join(kept), style=style, tab_size=4)
        shown.highlight_regex(PLACE, self.palette.accent)
        return shown.append(f"\n… {hidden} more lines" if hidden else "", self.palette.muted)

    def _speech(self, speech: items.Speech, width: int, unfolded: bool) -> list[Strip]:
        rows = []
        if thinking := speech.thinking.strip():
            glimpse = thinking if speech.done else thinking[-width:]
            text = (
                self._folded(thinking, 1, True) if unfolded else Text(one_line(glimpse, width - 4))
            )
            text.style = f"italic {self.palette.muted}"
            rows += self._marked("∴", text, self.palette.muted, width)
        parts = [part for part in blocks(inert(speech.text)) if part.strip()]
        for part in parts:
            if part is parts[-1] and not speech.done and len(part) > LIVE_CHARACTERS:
                rows += [BLANK, *self._draw(Text(f"…{part[-LIVE_CHARACTERS:]}"), width, indent=2)]
            elif len(part) > STYLED_CHARACTERS:
                rows += [BLANK, *self._draw(Text(part), width, indent=2)]
            else:
                rows += [BLANK, *self._prose(part, width)]
        return rows

    def _draw_prose(self, markdown: str, width: int) -> list[Strip]:
        rows = self._draw(Prose(markdown, self.palette.code), width, indent=2)
        for end in (0, -1):
            while rows and not rows[end].text.strip():
                del rows[end]
        # A character reference can spell what `inert` has removed.
        return [Strip([Segment(inert(part.text), part.style) for part in row]) for row in rows]

    def _call_title(self, call: items.Call, width: int, unfolded: bool) -> list[Strip]:
        colours, output = self.palette, call.output
        if call.name in items.CLOSING_CALLS and not (output and output.is_error):
            return []
        colour = (
            colours.muted if output is None else colours.bad if output.is_error else colours.good
        )
        subject = (
            inert(call.subject) if unfolded else one_line(call.subject, width - len(call.name) - 4)
        )
        title = Text.assemble((one_line(call.name), "bold"), " ", (subject, colours.muted))
        return self._marked("●" if output else "○", title, colour, width)

    def _call(self, call: items.Call, width: int, unfolded: bool) -> list[Strip]:
        colours, output = self.palette, call.output
        if not (title := self._call_title(call, width, unfolded)):
            return []
        rows = [BLANK] * (call.role == "user") + title
        if output is None:
            tail = "\n".join(call.live.rstrip().split("\n")[-FOLDED_LINES["output"] :])
            return rows + (
                self._draw(self._folded(tail, 9, False, colours.muted), width, 4) if tail else []
            )
        if output.diff:
            room = UNFOLDED_LINES if unfolded else FOLDED_LINES["diff"]
            lines = output.diff.rstrip("\n").split("\n")
            rows += self.diff("\n".join(lines[: room + 3]), width, indent=2)
            more = f"… {len(lines) - room - 3} more lines"
            return rows + self._draw(Text(more, style=colours.muted), width, 4) * (
                len(lines) > room + 3
            )
        evidence = output.is_error or call.name in ("build", "test")
        if call.name in QUIET_TOOLS and not (evidence or unfolded):
            return rows
        kind = "own" if call.role == "user" else "evidence" if evidence else "output"
        text = self._folded(
            output.text, FOLDED_LINES[kind], unfolded, colours.muted * (kind == "output")
        )
        return rows + self._draw(text, width, indent=4)

    def _verdict(self, verdict: items.Verdict, width: int, brief: bool = False) -> list[Strip]:
        status, summary = verdict.status.replace("_", " "), inert(verdict.result.summary)
        colour = self.palette.for_status(verdict.status)
        summary = _clipped(summary, width - len(status) - 3) if brief else summary
        gap = "\n" if verdict.is_document else " "
        text = Text.assemble((status, f"bold {colour}"), gap, summary)
        for point in verdict.points:
            text.append(f"\n• {_clipped(point, width - 4) if brief else inert(point)}")
        text.highlight_regex(PLACE, self.palette.accent)
        return self._marked("✓" if colour == self.palette.good else "✗", text, colour, width)

    def _ending(self, finished: JobFinished, seconds: float, width: int) -> list[Strip]:
        usage, receipt = sum(finished.usage.values(), Usage()), finished.receipt
        footer = " · ".join([duration(seconds), *[spending(usage)] * bool(usage.tokens)])
        rows = [("problem", finished.problem)] if finished.problem else []
        if receipt:
            rows += [*receipt_rows(receipt), ("tree", receipt.tree[:12])]
        elif finished.changed:
            rows.append(("changed", ", ".join(finished.changed)))
        if not rows:
            text = footer if finished.outcome == "answered" else f"{finished.outcome} · {footer}"
            return self._draw(Text(text, style=self.palette.muted), width, indent=2)
        colour = self.palette.for_status(finished.outcome)
        parts: list[RenderableType] = [self._table(list(rows))]
        if receipt and receipt.evidence:
            parts += [Text(), self._folded(receipt.evidence, FOLDED_LINES["own"], False)]
        card = Panel(
            Group(*parts),
            box.ROUNDED,
            title=Text(finished.outcome, style=f"bold {colour}"),
            title_align="left",
            subtitle=Text(footer, style=self.palette.muted),
            subtitle_align="right",
            border_style=colour,
        )
        return [BLANK, *self._draw(card, min(width, 100))]

    def _table(self, rows: list[tuple[str, ...]]) -> Table:
        table = Table.grid(padding=(0, 2))
        table.add_column(style=self.palette.muted, no_wrap=True)
        for _ in range(max(map(len, rows), default=1) - 1):
            table.add_column(overflow="fold")
        for row in rows:
            table.add_row(*(Text(inert(cell)) for cell in row))
        return table
