"""Turns a project's files into text, the same way for reading, searching, editing and diffs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

BOM = "\ufeff"
# What source files are saved in besides Unicode. A short comment fits several: the first wins.
CODE_PAGES = ["gbk", "cp1252", "cp1251", "cp932", "cp949", "cp950", "cp1250", "gb18030"]
WIDE = ["utf_16_le", "utf_16_be"]
MARKED = {BOM.encode(name): name for name in ("utf_8", "utf_32_le", "utf_32_be", *WIDE)}
SAMPLE_BYTES = 8000  # Keeps the look at a big file quick.


@dataclass(frozen=True)
class Text:
    exact: str  # With its BOM and line ends; each undecodable byte is a lone surrogate.
    encoding: str

    @property
    def plain(self) -> str:
        """As a model or a person sees it."""
        return printable(with_lf(self.exact.removeprefix(BOM)))


def decode(raw: bytes) -> Text | None:
    """None for a binary file."""
    head = raw[:SAMPLE_BYTES]
    if raw.isascii() and b"\0" not in head:  # Nearly every file of a search.
        return Text(raw.decode(), "utf_8")
    encoding = next((name for mark, name in MARKED.items() if raw.startswith(mark)), None)
    if not encoding and b"\0" in head:
        encoding = None if b"\0\0\0" in head else _guess(head, [*WIDE, "utf_8"])
        if not encoding:
            return None
    try:
        return Text(raw.decode(encoding or "utf_8"), encoding or "utf_8")
    except UnicodeDecodeError:
        # The ASCII lines of a source file would drown its few comments.
        sample = b"\n".join([line for line in raw.splitlines() if not line.isascii()][:100])
        encoding = encoding or _guess(sample, CODE_PAGES) or "utf_8"
    try:
        return Text(raw.decode(encoding, "surrogateescape"), encoding)
    except UnicodeDecodeError:  # Damaged UTF-16.
        return None


def text_of(content: bytes | None) -> str:
    """Empty for a file that is missing or binary."""
    text = decode(content or b"")
    return text.plain if text else ""


def read_text(path: Path) -> str:
    return text_of(path.read_bytes() if path.is_file() else None)


def _guess(sample: bytes, candidates: list[str]) -> str | None:
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=candidates, preemptive_behaviour=False)
    ranked = [
        (match.chaos, -match.coherence, rank)
        for match in matches
        for rank, name in enumerate(candidates)
        if name in match.could_be_from_charset
    ]
    return candidates[min(ranked)[2]] if ranked else None


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def printable(text: str) -> str:
    """With U+FFFD for each undecodable byte, which no message can carry."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def each_line(text: str) -> Iterator[str]:
    """Without their ends. `str.splitlines` also breaks at a form feed, and compilers do not."""
    start = 0
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        yield text[start:end]
        start = end + 1


def brief(text: str, room: int) -> str:
    """On one line, of at most `room` characters."""
    line = " ".join(text.split())
    return line if len(line) <= room else f"{line[: room - 1]}…"
