"""Debug records leave the project only here, redacted, and only when the user asks."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TextIO

from persistence.memory.memory import Memory

FORMAT = 1
PERSONAL = {
    "[email]": r"\b[\w.+-]+@[\w-]+(\.[\w-]+)*\.[A-Za-z]{2,}\b",
    "[url]": r"\b[a-z][a-z0-9+]*://[^\s\"'>)]+",
    "[address]": r"\b\d{1,3}(\.\d{1,3}){3}\b",
    "~": r"(?<![\w.])/(home|Users)/[^/\s]+",
}

Shared = dict[str, Any]


class RecordStore(Protocol):
    def replace(self, records: Sequence[Shared]) -> None:
        """Hold just these from now on. Leaving out an earlier one withdraws it."""


@dataclass
class JsonStore:
    file: TextIO

    def replace(self, records: Sequence[Shared]) -> None:
        self.file.write(json.dumps(records, ensure_ascii=False, indent=1) + "\n")


def export(memory: Memory, store: RecordStore, mask: Callable[[str], str], code: bool) -> int:
    records = list(_redacted(memory, mask, code))
    store.replace(records)
    return len(records)


def _redacted(memory: Memory, mask: Callable[[str], str], code: bool) -> Iterator[Shared]:
    """Only the named fields go: no session, command or log."""

    def redact(text: str) -> str:
        text = mask(text).replace(str(memory.project.root), ".")
        text = text.replace(f"{Path.home()}/", "~/") if Path.home().name else text
        for mark, pattern in PERSONAL.items():
            text = re.sub(pattern, mark, text)
        return text

    for record in memory.debug.latest(["repair"]):
        detail = record.detail
        yield {
            "format": FORMAT,
            "id": record.id,
            "symptom": redact(record.text),
            "signatures": detail["signatures"],
            "root_cause": redact(detail["root_cause"]),
            "files": [redact(path) for path in detail["files"]],
            "diff": redact(detail["diff"]) if code else "",
            "proof": detail["proof"],
        }
