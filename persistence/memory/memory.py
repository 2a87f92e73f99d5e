"""A project's memory: its two databases, and what is asked of both."""

from collections.abc import Sequence
from typing import Self

from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.memory.shelf import Entry, Shelf
from persistence.memory.words import words

LEARNT = ("lesson", "skill")
KNOWLEDGE = (*LEARNT, "repair")
KINDS = (*KNOWLEDGE, "decision", "request", "answer", "command", "correction")
SHORTEST_ID = 4


class Memory:
    """For one thread. `patience` is how many seconds it waits for another writer."""

    def __init__(self, project: Project, patience: float = 2) -> None:
        self.project = project.origin
        self.debug = Shelf(self.project.local / "debug-records.db", patience)
        self.learned = Shelf(self.project.local / "learned-memory.db", patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.debug.close()
        self.learned.close()

    def shelf_of(self, kind: str) -> Shelf:
        return self.debug if kind == "repair" else self.learned

    def latest(self, kinds: Sequence[str], most: int, every: bool = False) -> list[Entry]:
        found = [e for kind in kinds for e in self.shelf_of(kind).latest([kind], most, every)]
        return sorted(found, key=lambda entry: -entry.time)[:most]

    def search(self, text: str, kinds: Sequence[str] = KINDS, most: int = 20) -> list[Entry]:
        """Entries with every word. What was learnt comes before what merely happened."""
        found: list[Entry] = []
        for group in (LEARNT, ("repair",), KINDS[len(KNOWLEDGE) :]):
            wanted = [kind for kind in group if kind in kinds]
            found += self.shelf_of(group[0]).matching("words", words(text), "AND", wanted, most)
        return found[:most]

    def starting(self, prefix: str) -> list[Entry]:
        if len(prefix) < SHORTEST_ID or not (prefix.isascii() and prefix.isalnum()):
            return []
        condition, ends = "id BETWEEN ? AND ? LIMIT 2", (prefix, f"{prefix}~")
        return [*self.debug.where(condition, *ends), *self.learned.where(condition, *ends)]

    def entry(self, prefix: str) -> Entry:
        if not (found := self.starting(prefix)):
            raise ConfigError(f"Nothing has the id {prefix!r}. `air memory --all` lists the ids.")
        if len(found) > 1:
            raise ConfigError(f"Several ids start with {prefix}. Give more of it.")
        return found[0]

    def repairs_of(self, signatures: Sequence[str], most: int) -> list[Entry]:
        terms = words(" ".join(signatures))
        return self.debug.matching("signatures", terms, "OR", ["repair"], most)
