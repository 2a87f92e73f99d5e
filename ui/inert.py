"""Text from a model, a file or a command must not steer the terminal."""

import re

ESCAPES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # Colours and cursor movement.
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # Titles, links and the clipboard.
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"  # Controls, direction.
)


def inert(text: str) -> str:
    return ESCAPES.sub("", text)


def one_line(text: str, width: int = 100) -> str:
    line = " ".join(inert(text[: width * 8]).split())
    return line if len(line) <= width else line[: width - 1] + "…"
