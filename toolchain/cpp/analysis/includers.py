"""Finds a compiled file through which a header can be analyzed."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from persistence.text import read_text

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<](?:\.\.?/)*([^">\n]+)', re.MULTILINE)


class Includers:
    """By the text of `#include` lines, so it needs no build."""

    def __init__(self, root: Path, code: Sequence[str]) -> None:
        self._by_spelling = defaultdict(list)
        for path in code:
            for spelling in INCLUDE.findall(read_text(root / path)):
                self._by_spelling[spelling].append(path)

    def unit_for(self, header: str, units: Collection[str], chosen: Collection[str]) -> str | None:
        """One that is `chosen` anyway, else the header's namesake, else the nearest."""
        reached, seen = [header], {header}
        for path in reached:
            parts = path.split("/")
            for spelling in ("/".join(parts[start:]) for start in range(len(parts))):
                fresh = [name for name in self._by_spelling[spelling] if name not in seen]
                reached += fresh
                seen.update(fresh)
        return min(
            (path for path in reached if path in units),
            key=lambda path: (path not in chosen, Path(path).stem != Path(header).stem),
            default=None,
        )
