"""A project's numbered worktrees, and who has claimed each. Sessions share them."""

import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from persistence.atomic import put
from persistence.errors import StorageError
from persistence.git import Pulse, no_pulse
from persistence.layout import Project
from persistence.locks import locked, patiently


class Claim(BaseModel):
    session: str
    task: str
    base: str = ""  # What its changes are counted from; empty until it is laid out.
    permissions: dict[str, int] = {}  # The unusual ones, as they were laid out.
    conflict: list[str] = []  # The two trees of the latest conflict, until they are laid out.
    kept: bool = False  # Its task has ended, and has left changes.


@dataclass(frozen=True)
class Slot:
    checkout: Project
    number: int

    @property
    def project(self) -> Project:
        return self.checkout.worktree(self.number)

    @property
    def folder(self) -> Path:
        """Around the worktree, so no command in there can change what this holds."""
        return self.project.root.parent

    @property
    def claim(self) -> Claim | None:
        try:
            return Claim.model_validate_json(self._claim_file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValidationError:  # Whatever the worktree holds, it is not ours to overwrite.
            return Claim(session="", task="", kept=True)

    @property
    def status(self) -> Literal["free", "in use", "stopped", "kept"]:
        if (claim := self.claim) is None:
            return "free"
        if claim.kept:
            return "kept"
        return "in use" if self.checkout.session_named(claim.session).is_running else "stopped"

    def claim_of(self, session: str, task: str = "") -> Claim | None:
        claim = self.claim
        return claim if claim and claim.session == session and task in ("", claim.task) else None

    def held_by(self, session: str, task: str = "") -> Claim:
        if (claim := self.claim_of(session, task)) and self.project.root.is_dir():
            return claim
        raise StorageError(
            f"The task's worktree {self.number} has been merged or removed. Ask for the work again."
        )

    def save(self, claim: Claim) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        put(self._claim_file, claim.model_dump_json())

    def free(self) -> None:
        """Its files and its build tree stay, for the next task."""
        self._claim_file.unlink(missing_ok=True)

    def remove(self) -> None:
        for folder in (self.project.workspaces, self.folder):
            if folder.exists():
                shutil.rmtree(folder)

    @property
    def _claim_file(self) -> Path:
        return self.folder / ".claim.json"


def slots_of(checkout: Project) -> list[Slot]:
    numbers = (int(path.name) for path in checkout.workspaces.glob("*") if path.name.isdecimal())
    return [Slot(checkout, number) for number in sorted(numbers)]


def turn(checkout: Project, pulse: Pulse = no_pulse) -> AbstractContextManager[int]:
    """The sole right to claim a worktree, or to merge one."""
    checkout.local.mkdir(parents=True, exist_ok=True)
    return locked(checkout.locks / "worktrees.lock", patiently(pulse))


def claim_slot(checkout: Project, session: str, task: str) -> Slot:
    """The one that the task has, or else the lowest that is free. The caller has the `turn`."""
    if own := next((slot for slot in slots_of(checkout) if slot.claim_of(session, task)), None):
        return own
    slot = next(slot for n in count(1) if (slot := Slot(checkout, n)).claim is None)
    slot.save(Claim(session=session, task=task))
    return slot
