"""What a project's build tree has been through, kept between sessions."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from bus.messages.evidence import Change
from persistence.atomic import put
from persistence.history.snapshots import Snapshots
from persistence.layout import Project


class BuildMemory(BaseModel):
    tree: str = ""  # The sources that it was last built from.
    built_at: float | None = None  # None if that build was cut short.
    left: str = ""  # The tree that the last run to end left behind.
    byproducts: set[str] = set()  # The files in it that builds and tests wrote.

    @classmethod
    def load(cls, project: Project) -> Self:
        try:
            return cls.model_validate_json(_path(project).read_bytes())
        except (FileNotFoundError, ValidationError):  # It is only a cache.
            return cls()

    def byproducts_in(self, tree: str, snapshots: Snapshots) -> set[str]:
        """A file stops being one when anything else changes it."""
        since = snapshots.changes(self.left, tree) if self.byproducts else []
        return self.byproducts - {change.path for change in since}

    def save(self, project: Project) -> None:
        _path(project).parent.mkdir(exist_ok=True)
        put(_path(project), self.model_dump_json())


def changes_between(project: Project, before: str, after: str) -> list[Change]:
    if before == after:
        return []
    snapshots = Snapshots(project)
    byproducts = BuildMemory.load(project).byproducts_in(after, snapshots)
    return [change for change in snapshots.changes(before, after) if change.path not in byproducts]


def _path(project: Project) -> Path:
    return project.local / "state/build.json"
