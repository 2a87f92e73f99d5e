"""Text that is too long to edit in place stands in the prompt as a short label."""

import re

from ui.inert import inert

LABEL = re.compile(r"\[paste \d+: [\d,]+ (?:lines|characters)\]")
FOREIGN_BREAKS = "\u2028\u2029"  # The editor would turn them into LF.


def clean(text: str) -> str:
    return inert(text.replace("\r\n", "\n").replace("\r", "\n"))


class Pastes:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def fold(self, text: str, longest: int) -> str:
        """The text itself, or its label if it has more than `longest` characters."""
        if len(text) <= longest and not any(mark in text for mark in FOREIGN_BREAKS):
            return text
        lines = text.count("\n") + (not text.endswith("\n"))
        size = f"{lines:,} lines" if lines > 1 else f"{len(text):,} characters"
        label = f"[paste {len(self._texts) + 1}: {size}]"
        self._texts[label] = text
        return label

    def unfold(self, shown: str) -> str:
        return LABEL.sub(lambda label: self._texts.get(label[0], label[0]), shown)

    def around(self, line: str, column: int) -> tuple[int, int]:
        """The ends of the label that the column is inside of, or else the column twice."""
        for label in LABEL.finditer(line):
            if label.start() < column < label.end() and label[0] in self._texts:
                return label.span()
        return column, column
