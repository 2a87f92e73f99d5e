"""Applies changes to a file's plain text to its bytes, leaving every other byte as it is."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from persistence.text import BOM, Text, each_line
from tools.tool import ToolError

DIFF_LINES = 400  # Keeps the diff of a big rewrite out of messages and off the screen.
DIFF_LINE_CHARS = 500
CONTEXT_LINES = 3
LINE_END = re.compile("\r\n|\r|\n")


class Span(NamedTuple):
    """`Text.plain[start:end]` is to become `new`."""

    start: int
    end: int
    new: str


def narrowed(start: int, old: str, new: str) -> Iterator[Span]:
    """Only what differs, so that lines which are merely repeated keep their own bytes."""
    before, after = (re.findall(".*\n|.+", text) for text in (old, new))
    starts = list(accumulate(map(len, before), initial=start))
    for kind, a, a_end, b, b_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind == "equal":
            continue
        if a_end - a == b_end - b:
            yield from map(_trimmed, starts[a:a_end], before[a:a_end], after[b:b_end])
        else:
            yield _trimmed(starts[a], "".join(before[a:a_end]), "".join(after[b:b_end]))


def _trimmed(start: int, old: str, new: str) -> Span:
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    return Span(start + head, start + len(old) - tail, new[head : len(new) - tail])


def _shared(a: str, b: str) -> int:
    """The length of their common start."""
    shorter = min(len(a), len(b))
    return next((at for at in range(shorter) if a[at] != b[at]), shorter)


def spliced(raw: bytes, text: Text, spans: Sequence[Span]) -> bytes:
    exact, skipped = text.exact, text.exact.startswith(BOM)
    crlfs = [pair.start() - skipped - n for n, pair in enumerate(re.finditer("\r\n", exact))]

    def size(part: str) -> int:
        return len(part.encode(text.encoding, "surrogateescape"))

    first_end = next_end = LINE_END.search(exact)
    marks_are_text = "\ufffd" in exact
    pieces, char, byte = [], 0, 0
    for span in spans:
        start, end = (skipped + at + bisect_left(crlfs, at) for at in (span.start, span.end))
        if "\ufffd" in span.new and not marks_are_text:
            raise ToolError(
                "\ufffd stands for a byte that is not text, and writing it would destroy that "
                "byte. Change the parts before and after it in separate edits."
            )
        if next_end and next_end.start() < start:
            next_end = LINE_END.search(exact, start)
        model = next_end or first_end  # New lines end as the line at hand does.
        new = span.new.replace("\n", model[0] if model else "\n")
        kept = size(exact[char:start])
        pieces += [raw[byte : byte + kept], encoded(new, text.encoding)]
        char, byte = end, byte + kept + size(exact[start:end])
    return b"".join([*pieces, raw[byte:]])


def encoded(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"The file is in {encoding}, which cannot hold {text[error.start]!r}. "
            "Use other characters, or an escape such as \\u1234. Nothing was changed."
        ) from error


def diff(name: str, plain: str, spans: Sequence[Span]) -> str:
    """For people. It looks only around the spans, so a huge file costs no more than a small one."""
    lines = list(islice(_hunks(plain, spans), DIFF_LINES + 1))
    lines[DIFF_LINES:] = ["[the rest is left out]"] * (len(lines) > DIFF_LINES)
    header = [f"--- a/{name}", f"+++ b/{name}"]
    return "".join(f"{line[:DIFF_LINE_CHARS]}\n" for line in header + lines)


def _hunks(plain: str, spans: Sequence[Span]) -> Iterator[str]:
    grown = 0
    for start, end, inside in _windows(plain, spans):
        gaps = zip([start, *(span.end for span in inside)], inside, strict=False)
        new = "".join(plain[at : span.start] + span.new for at, span in gaps)
        before = list(each_line(plain[start:end]))
        after = list(each_line(new + plain[inside[-1].end : end]))
        line = plain.count("\n", 0, start)
        old_range = f"{line + bool(before)},{len(before)}"
        yield f"@@ -{old_range} +{line + grown + bool(after)},{len(after)} @@"
        body = difflib.unified_diff(before, after, n=len(before))
        yield from islice(body, 3, None)
        grown += len(after) - len(before)


def _windows(plain: str, spans: Sequence[Span]) -> list[tuple[int, int, list[Span]]]:
    """The stretches of text that hold the spans with their context."""
    windows: list[tuple[int, int, list[Span]]] = []
    for span in spans[:DIFF_LINES]:
        start, end = span.start + 1, span.end
        for _ in range(CONTEXT_LINES + 1):
            start = plain.rfind("\n", 0, max(start - 1, 0)) + 1
            end = plain.find("\n", end) + 1 or len(plain)
        inside = [span]
        if windows and start <= windows[-1][1]:
            start, _, earlier = windows.pop()
            inside = earlier + inside
        windows.append((start, end, inside))
    return windows
