"""What was sent before: one JSON string a line, in a file that several UIs share."""

import fcntl
import json
import os
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

LARGEST_FILE = 1_000_000  # Bytes. Keeps loading quick; past it the older half goes.
LARGEST_RECORD = 100_000  # Bytes. A larger entry would evict the others, so it stays in memory.


class History:
    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path = path
        self._warn = warn
        self._warned = False
        self._steps_back = 0
        self._edits: dict[int, str] = {}  # By steps back. The draft is at 0.

    @cached_property
    def _entries(self) -> list[str]:
        """Newest first, each once."""
        try:
            with self._path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                lines = file.read().splitlines()
        except FileNotFoundError:
            return []
        except OSError as error:
            self._report(error)
            return []
        return list(dict.fromkeys(filter(None, map(_parse, reversed(lines)))))

    def add(self, text: str) -> None:
        self._entries[:] = [text, *(entry for entry in self._entries if entry != text)]
        # The line break comes first, so that a torn record spoils only itself.
        record = b"\n" + json.dumps(text, ensure_ascii=False).encode()
        if len(record) <= LARGEST_RECORD:
            try:
                self._append(record)
            except OSError as error:
                self._report(error)

    def step(self, back: int, current: str) -> str | None:
        """Leave `current` for an older (1) or newer (-1) entry. None if there is none."""
        target = self._steps_back + back
        if target < 0 or target > len(self._entries):
            return None
        self._edits[self._steps_back], self._steps_back = current, target
        return self._edits[target] if target in self._edits else self._entries[target - 1]

    def rewind(self) -> None:
        self._steps_back, self._edits = 0, {}

    def search(self, query: str) -> list[str]:
        wanted = query.casefold()
        return [entry for entry in self._entries if wanted in entry.casefold()]

    def _append(self, record: bytes) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(self._path, "a+b", opener=partial(os.open, mode=0o600)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if file.seek(0, os.SEEK_END) + len(record) > LARGEST_FILE:
                file.seek(-LARGEST_FILE // 2, os.SEEK_END)
                record = file.read().partition(b"\n")[2] + record
                file.truncate(0)
            file.write(record)

    def _report(self, error: OSError) -> None:
        if not self._warned:
            self._warned = True
            self._warn(
                f"The prompt's history is not saved: {error.strerror}. "
                f"Check the permissions and the free space at {self._path}."
            )


def _parse(line: bytes) -> str | None:
    """None for a damaged line."""
    try:
        return json.loads(line) if line.startswith(b'"') else None
    except ValueError:
        return None
