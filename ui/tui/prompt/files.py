"""Finds a project's files by a few letters of their paths. Blocks, so it runs on a thread."""

import os
import re
import time
from itertools import islice
from pathlib import Path

from persistence.git import Pulse
from persistence.listing import list_files
from ui.inert import inert

FRESH_SECONDS = 5  # An older listing may lack the file that the agent has just written.
MOST_MATCHES = 50  # Nobody scrolls further; they type another letter.


class FileIndex:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._paths: list[str] = []  # Shortest first, which breaks ties between matches.
        self._listed_at = -float("inf")

    def refresh(self, pulse: Pulse) -> None:
        if time.monotonic() - self._listed_at > FRESH_SECONDS:
            listing = list_files(self._root, self._root, pulse)
            self._paths = sorted(listing.names(), key=len)
            self._listed_at = time.monotonic()

    def find(self, query: str) -> list[str]:
        """The paths that have the query's letters in their order, best first."""
        query = query.lower().removeprefix("./")
        letters = map(re.escape, query)
        scattered = re.compile("".join(f"[^{letter}]*+{letter}" for letter in letters)).match

        def rank(path: str) -> int:
            name = path.rpartition("/")[2]
            if query in name:
                return 0 if name.startswith(query) else 1
            if query in path:
                return 2 if path.startswith(query) else 3
            return 4 if scattered(name) else 5

        matches = [path for path in self._paths if scattered(path.lower())]
        matches.sort(key=lambda path: rank(path.lower()))
        return list(islice(filter(self._can_be_named, matches), MOST_MATCHES))

    def _can_be_named(self, path: str) -> bool:
        typable = inert(path).splitlines() == [path]
        return typable and os.path.lexists(self._root / path)
