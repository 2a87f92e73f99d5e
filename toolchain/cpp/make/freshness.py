"""Whether make's own judgement of what is up to date can be trusted.

Few Makefiles rebuild after their flags change, many ignore headers, and a copied program has a
time that says nothing of its sources.
"""

import json
import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from persistence.text import read_text
from toolchain.cpp.files import HEADERS
from toolchain.cpp.make.rehearsal import Rehearsal
from toolchain.own import write_own
from toolchain.paths import suffix

INCLUDES_DEPENDENCIES = re.compile(r"^\s*[-s]?include\b.*(?:\.d\b|(?i:dep))", re.MULTILINE)


class Freshness:
    def __init__(self, root: Path, build_root: Path, rehearsal: Rehearsal) -> None:
        self._root, self._rehearsal = root, rehearsal
        self._file = build_root / "make.json"

    def holds(self) -> bool:
        """No product, command or unfollowed header has changed since `record`."""
        try:
            recorded = json.loads(read_text(self._file))
        except ValueError:  # There is no record.
            recorded = {}
        now = self._state()
        built = any(path in now for path in self._rehearsal.products)
        return not built or all(recorded.get(path) == state for path, state in now.items())

    def record(self) -> None:
        write_own(self._file, json.dumps(self._state()))

    def _state(self) -> dict[str, str]:
        products = self._rehearsal.products
        compiles = [one.argv for one in products.values() if one.sources]
        texts = (read_text(self._root / path) for path in self._rehearsal.makefiles)
        followed = any(map(INCLUDES_DEPENDENCIES.search, texts)) and all(
            {"-MD", "-MMD"} & set(argv) for argv in compiles
        )
        state = {}
        for path in (*products, *(() if followed else files_in(self._root, HEADERS))):
            if (file := self._root / path).exists():
                # No copy or move keeps the ctime.
                command = products[path].argv if path in products else ""
                state[path] = f"{file.stat().st_ctime_ns} {command}"
        return state


def files_in(root: Path, suffixes: Container[str]) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if not name.startswith(".")]
        yield from (os.path.join(folder, name) for name in names if suffix(name) in suffixes)
