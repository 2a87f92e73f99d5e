"""A node's copies of a project. They share one store, and keep their build trees."""

import fcntl
import os
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ValidationError

from persistence.atomic import put
from persistence.git import AS_AIR, Git, Pulse, create_repository
from persistence.history.snapshots import Snapshots
from persistence.history.states import State
from persistence.layout import Project, home
from persistence.local import ATTRIBUTES, prepare_local
from persistence.worktrees.furnishing import link, share_store
from persistence.worktrees.slots import Slot


class Holding(BaseModel):
    """What a copy was last used for."""

    session: str = ""
    place: int = -1  # The worktree at home that it stands for.
    attempt: str = ""
    base: str = ""  # The tree that its changes count from; home has it too.


def hub_for(project: str, folder: str) -> Project:
    """It has no files, only the store. The copies are its worktrees."""
    hub = Project((home() / "mirrors" / project / folder).resolve())
    create_repository(hub.root / ".git")  # Commands in the sandbox can read its objects there.
    link(hub.local / ".git/objects", hub.root / ".git/objects")
    prepare_local(hub)
    return hub


class Copy:
    def __init__(self, slot: Slot, lock: IO[str]) -> None:
        self.project, self._file, self._lock = slot.project, slot.folder / "holding.json", lock
        self.holding = _read(self._file)
        share_store(slot)
        repository = self.project.root / ".git"
        link(repository / "objects", slot.checkout.root / ".git/objects")
        create_repository(repository)
        put(repository / "info/attributes", ATTRIBUTES)
        prepare_local(self.project)

    def save(self, **changes: object) -> None:
        self.holding = self.holding.model_copy(update=changes)
        put(self._file, self.holding.model_dump_json())

    def lay_out(self, tree: str, byproducts: Mapping[bytes, State], pulse: Pulse) -> None:
        """Right after a snapshot. Only what differs is written, and ignored files stay."""
        snapshots = Snapshots(self.project, pulse)
        snapshots.check_out(snapshots.with_states(tree, byproducts))
        # Its own repository tracks exactly `tree`, so that no ignore rule hides a file of it.
        git = Git(self.project.root / ".git", self.project.root, pulse, AS_AIR)
        (git.store / "index.lock").unlink(missing_ok=True)  # Left by a git that was killed.
        git("read-tree", tree)
        commit = git("commit-tree", "--no-gpg-sign", "-m", "The user's files", tree)
        put(git.store / "HEAD", commit.decode())


def claim_copy(hub: Project, session: str, place: int) -> Copy:
    """Held until this process ends. The warmest comes first."""
    for slot in _candidates(hub, session, place):
        slot.folder.mkdir(parents=True, exist_ok=True)
        lock = (slot.folder / "held").open("w")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return Copy(slot, lock)
        except BlockingIOError:
            lock.close()
    raise AssertionError("there is always another number")


def known_trees(hub: Project) -> list[str]:
    """The latest that home has sent to, or taken from, any copy."""
    files = sorted(hub.workspaces.glob("*/holding.json"), key=os.path.getmtime, reverse=True)
    return [base for file in files if (base := _read(file).base)][:1]


def copies_of(hub: Project) -> list[tuple[Slot, Holding]]:
    files = hub.workspaces.glob("*/holding.json")
    return [(Slot(hub, int(file.parent.name)), _read(file)) for file in files]


def _candidates(hub: Project, session: str, place: int) -> Iterator[Slot]:
    """Not a copy that this session uses for another place: it may hold changes."""
    copies = copies_of(hub)
    slots, held = [slot for slot, _ in copies], {slot.number: its for slot, its in copies}
    free = [s for s in slots if held[s.number].session != session or held[s.number].place == place]
    yield from sorted(
        free, key=lambda s: (held[s.number].session != session, held[s.number].place != place)
    )
    yield from (Slot(hub, number) for number in count(1) if number not in held)


def _read(file: Path) -> Holding:
    try:
        return Holding.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):  # Then the copy is simply made again.
        return Holding()
