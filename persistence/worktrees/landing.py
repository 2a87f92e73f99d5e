"""Writes a worktree's changes into the checkout: all, or none. The caller has the `turn`."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from persistence.atomic import put
from persistence.errors import StorageError
from persistence.history.checkpoints import Checkpoints
from persistence.history.merging import merge_file
from persistence.history.states import (
    ABSENT,
    State,
    Transition,
    put_back,
    removals_first,
    state_of,
)
from persistence.layout import Project

Changes = Mapping[bytes, Transition]


class Landing:
    def __init__(self, checkout: Project) -> None:
        self._checkout, self._checkpoints = checkout, Checkpoints(checkout)
        self._git = self._checkpoints.snapshots.git
        # Written before a file is touched. Moving it among the receipts completes the merge.
        self._intent = checkout.local / "merges/intent"

    def has_landed(self, session: str, task: str) -> bool:
        return self._receipt(session, task).exists()

    def plan(self, changes: Changes) -> tuple[Changes, list[bytes]]:
        """What each file of the checkout is and would become, and which of them conflict."""
        steps, conflicts = {}, set()
        for path, (base, theirs) in changes.items():
            ours = state_of(self._file(path), self._git)
            merged = merge_file(self._git, ours, base, theirs)
            if merged.state != ours:
                steps[path] = ours, merged.state
            if not merged.clean:
                conflicts.add(path)
        removed = {self._file(path) for path, (_, after) in steps.items() if after == ABSENT}
        written = (path for path, (_, after) in steps.items() if after != ABSENT)
        conflicts.update(path for path in written if self._is_blocked(self._file(path), removed))
        return steps, sorted(conflicts)

    def trees(self, steps: Changes) -> tuple[str, str]:
        """The checkout's tree, and what the steps would make of it."""
        snapshots = self._checkpoints.snapshots
        now = snapshots.take()
        before = snapshots.with_states(now, {path: step[0] for path, step in steps.items()})
        return before, snapshots.with_states(now, {path: step[1] for path, step in steps.items()})

    def land(self, session: str, job: str, task: str, steps: Changes) -> None:
        self._intent.parent.mkdir(exist_ok=True)
        listed = {os.fsdecode(path): step for path, step in steps.items()}
        put(self._intent, json.dumps([session, job, task, listed]))
        try:
            self._checkpoints.record(session, job, f"merge {task}", steps)
            for path in removals_first(steps):
                if not self._step(path, *steps[path]):
                    raise StorageError(f"{self._file(path)} was changed during the merge.")
        except (OSError, StorageError):
            self.roll_back()
            raise
        self._intent.replace(self._receipt(session, task))

    def roll_back(self) -> None:
        """Take back a merge that was cut short, but for files that have been edited since."""
        if not self._intent.exists():
            return
        session, job, task, listed = json.loads(self._intent.read_bytes())
        steps = {os.fsencode(path): (State(*b), State(*a)) for path, (a, b) in listed.items()}
        for path in removals_first(steps):
            self._step(path, *steps[path])
        self._checkpoints.record(session, job, f"merge {task}", {})
        self._intent.unlink()

    def _step(self, path: bytes, before: State, after: State) -> bool:
        file = self._file(path)
        if state_of(file) != before:
            return False
        put_back(self._git, file, after)
        if after == ABSENT:
            with suppress(OSError):  # It ends at the first folder that is not empty.
                os.removedirs(file.parent)
        return True

    def _is_blocked(self, file: Path, removed: set[Path]) -> bool:
        """By a file or link in the place of one of its folders, or by a folder in its own."""
        root = self._checkout.root
        for folder in reversed(file.relative_to(root).parents[:-1]):
            if _is_leaf(root / folder):
                return root / folder not in removed
        inside = file.rglob("*") if file.is_dir() and not file.is_symlink() else ()
        return any(_is_leaf(each) and each not in removed for each in inside)

    def _file(self, path: bytes) -> Path:
        return self._checkout.root / os.fsdecode(path)

    def _receipt(self, session: str, task: str) -> Path:
        return self._intent.with_name(hashlib.sha256(f"{session}/{task}".encode()).hexdigest()[:24])


def _is_leaf(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
