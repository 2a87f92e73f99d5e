"""Exact snapshots of a project's files, in a git store of air's own."""

import hashlib
import json
import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace as changed
from functools import cached_property
from pathlib import Path
from typing import Literal

from bus.messages.evidence import Change
from persistence.atomic import put
from persistence.errors import StorageError
from persistence.git import WITHOUT_USER_CONFIG, Git, Pulse, joined, no_pulse, split
from persistence.history.patches import REVIEW_CONTEXT, patch_between
from persistence.history.staging import NOTE, pending
from persistence.history.states import ABSENT, State, content_of, keep, state_of
from persistence.layout import PROJECT_FILE, Project
from persistence.local import prepare_local
from persistence.locks import locked, patiently

TRIES = 3  # A file may vanish or shrink while git reads it.
# Saves rewriting a big index for a small change. One index only: they expire each other's halves.
SPLIT_INDEX = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.splitIndex",
    "GIT_CONFIG_VALUE_0": "true",
}
STATUS: dict[bytes, Literal["added", "deleted"]] = {b"A": "added", b"D": "deleted"}


class Snapshots:
    def __init__(self, project: Project, pulse: Pulse = no_pulse) -> None:
        """`pulse` is called several times a second during long work, and may raise to end it."""
        self._project = project
        self.git = Git(project.local / ".git", project.root, pulse, WITHOUT_USER_CONFIG)

    def take(self) -> str:
        """The hash of the tree as it is now. It stays in the store until it is pruned."""
        with self._main_index() as git:
            for tries_left in reversed(range(TRIES)):
                gone, fresh, note = pending(git, self._included())
                if gone or fresh:
                    self._note_permissions(gone.union(fresh), fresh)
                try:
                    (git.store / NOTE).unlink(missing_ok=True)  # Void while the index changes.
                    if gone:
                        git("update-index", "--force-remove", "-z", "--stdin", feed=joined(gone))
                    if fresh:
                        git("update-index", "--add", "-z", "--stdin", feed=joined(fresh))
                    break
                except StorageError:
                    if not tries_left:
                        raise
            put(git.store / NOTE, note)
            return _pinned_tree(git)

    def latest(self) -> str:
        """The tree in the index. The next snapshot counts on its objects being there."""
        with self._main_index() as git:
            return _pinned_tree(git)

    def holds(self, tree: str) -> bool:
        """Asking counts as a use, which keeps it from being pruned next."""
        return bool(tree) and _touch_pin(self.git, tree)

    def pin(self, tree: str) -> None:
        """Make a snapshot of a tree whose objects have come from elsewhere."""
        _pin(self.git, tree)

    def check_out(self, tree: str) -> None:
        """Right after a snapshot: turn its files into those of `tree`, and touch no other."""
        with self._main_index() as git:
            (git.store / NOTE).unlink(missing_ok=True)
            git("read-tree", "--reset", "-u", tree)

    def pins(self) -> dict[str, float]:
        """Every snapshot, with the time of its last use."""
        pins = self.git.store.glob("refs/trees/" + "?" * 40)
        return {pin.name: pin.stat().st_mtime for pin in pins}

    def unpin(self, tree: str, last_use: float) -> None:
        """Unless it has been used again."""
        pin = self.git.store / "refs/trees" / tree
        with suppress(FileNotFoundError):  # Another session prunes too.
            if pin.stat().st_mtime == last_use:
                pin.unlink()

    def permissions(self) -> dict[str, int]:
        """Of the latest snapshot's files, those that git's one executable bit does not tell."""
        file = self.git.store / "permissions"
        return dict(json.loads(file.read_bytes())) if file.exists() else {}

    def states(self, a: str, b: str) -> dict[bytes, tuple[State, State]]:
        """Of each file that differs, in both trees."""
        fields = split(self.git("diff-tree", "-r", "-z", a, b)) if a != b else []
        entries = (entry.lstrip(b":").split() for entry in fields[::2])
        return {
            path: (self._state(entry[0], entry[2]), self._state(entry[1], entry[3]))
            for entry, path in zip(entries, fields[1::2], strict=True)
        }

    def state(self, tree: str, path: str) -> State:
        entry = self.git("ls-tree", "-z", tree, "--", path).split()
        return self._state(entry[0], entry[2]) if entry[1:2] == [b"blob"] else ABSENT

    def files(self, tree: str, under: Sequence[str] = ()) -> set[str]:
        listing = self.git("ls-tree", "-rz", "--name-only", tree, "--", *under)
        return set(map(os.fsdecode, split(listing)))

    def include(self, *paths: str) -> None:
        """From now on, snapshots hold these files even if they are ignored."""
        if new := set(map(os.fsencode, paths)).difference(self._included()):
            with (self.git.store / "included").open("ab") as file:
                file.write(joined(sorted(new)))

    def cover(self, start: str, paths: Sequence[str], amend: Callable[[str], object]) -> None:
        """Include those of `paths` that no snapshot shows. `amend` gets `start` with them in it."""
        for tree in (start, ""):
            if paths:
                under = paths if len(paths) == 1 else ()  # Many might not fit on a command line.
                paths = sorted(set(paths) - self.files(tree or self.take(), under))
        states = {os.fsencode(p): state_of(self._project.root / p, self.git) for p in paths}
        if found := {path: state for path, state in states.items() if state != ABSENT}:
            amend(self.with_states(start, found))
        self.include(*paths)  # Last, so that a repeat after a kill amends it again.

    def with_states(self, tree: str, states: Mapping[bytes, State]) -> str:
        if not states:
            return tree
        lines = (state.index_entry(path) for path, state in states.items())
        with self._locked("index-amended", self._project.root) as git:
            git("read-tree", tree)
            git("update-index", "-z", "--index-info", feed=joined(sorted(lines)))
            return _pinned_tree(git)

    def changes(self, a: str, b: str) -> list[Change]:
        fields = split(self.git("diff-tree", "-r", "-z", "--name-status", a, b))
        return [
            Change(path=path.decode(errors="replace"), status=STATUS.get(letter, "modified"))
            for letter, path in zip(fields[::2], fields[1::2], strict=True)
        ]

    def diff(
        self, a: str, b: str, paths: Sequence[str] | None = None, context: int = REVIEW_CONTEXT
    ) -> str:
        """A unified diff to read, not to apply: it hides encodings and line ends."""
        if paths is not None and not paths:
            return ""
        return patch_between(self.git, a, b, paths or (), context)

    def read(self, tree: str, path: str) -> bytes | None:
        """A file's content, or a link's target."""
        state = self.state(tree, path)
        return content_of(self.git, state) if state.blob else None

    def export(self, tree: str, folder: Path, replace: Mapping[str, bytes | None] = {}) -> None:
        """Make `folder` hold exactly `tree` with these files replaced, or with None removed.

        Its `.air` is left alone, and only files that differ get a new mtime.
        """
        folder = folder.resolve()
        if self._project.root.is_relative_to(folder):
            raise ValueError(f"an export to {folder} would overwrite the project")
        with self._locked(f"index-{hashlib.sha256(bytes(folder)).hexdigest()[:12]}", folder) as git:
            folder.mkdir(parents=True, exist_ok=True)
            git("read-tree", "--reset", tree)
            own = dict.fromkeys(map(os.fsdecode, split(git("ls-files", "-z", "--", ".air"))))
            entries = [_entry(git, path, content) for path, content in {**replace, **own}.items()]
            git("update-index", "-z", "--index-info", feed=joined(entries))
            git("clean", "-ffdxq", "--exclude=/.air")
            git("update-index", "-q", "--refresh")
            git("checkout-index", "--all", "--force", "--index")

    @contextmanager
    def _main_index(self) -> Iterator[Git]:
        with self._locked("index", self._project.root) as git:
            yield changed(git, env={**git.env, **SPLIT_INDEX})

    @contextmanager
    def _locked(self, index: str, tree: Path) -> Iterator[Git]:
        """Git, with the sole use of one index."""
        store = self.git.store
        if not (store / "info/attributes").exists():
            prepare_local(self._project)
        try:
            with locked(store / f"{index}.turn", patiently(self.git.pulse)) as lock:
                (store / f"{index}.lock").unlink(missing_ok=True)  # Left by a git that was killed.
                env = {**self.git.env, "GIT_INDEX_FILE": str(store / index)}
                yield changed(self.git, tree=tree, env=env, lock=lock)
        except OSError as error:
            raise StorageError(
                f"Cannot use the snapshots ({error}). Check the free space and the permissions."
            ) from error

    @cached_property
    def _usual_bits(self) -> int:
        """The permissions that the user's umask gives a new file."""
        return stat.S_IMODE((self.git.store / "HEAD").stat().st_mode)

    def _usual_mode(self, mode: int) -> int:
        executable = (self._usual_bits & 0o444) >> 2 if mode & stat.S_IXUSR else 0
        return stat.S_IFREG | self._usual_bits | executable

    def _state(self, git_mode: bytes, blob: bytes) -> State:
        if not (mode := int(git_mode, 8)):
            return ABSENT
        return State(mode if stat.S_ISLNK(mode) else self._usual_mode(mode), blob.decode())

    def _note_permissions(self, stale: set[bytes], fresh: Mapping[bytes, os.stat_result]) -> None:
        known = {p: bits for p, bits in self.permissions().items() if os.fsencode(p) not in stale}
        for path, info in fresh.items():
            if stat.S_ISREG(info.st_mode) and info.st_mode != self._usual_mode(info.st_mode):
                known[os.fsdecode(path)] = stat.S_IMODE(info.st_mode)
        put(self.git.store / "permissions", json.dumps(known))

    def _included(self) -> list[bytes]:
        file = self.git.store / "included"
        return [PROJECT_FILE.encode(), *split(file.read_bytes() if file.exists() else b"")]


def _pinned_tree(git: Git) -> str:
    return _pin(git, git("write-tree").decode().strip())


def _pin(git: Git, tree: str) -> str:
    if not _touch_pin(git, tree):
        (git.store / "refs/trees").mkdir(exist_ok=True)
        put(git.store / "refs/trees" / tree, f"{tree}\n")
    return tree


def _touch_pin(git: Git, tree: str) -> bool:
    try:
        os.utime(git.store / "refs/trees" / tree)
    except FileNotFoundError:
        return False
    return True


def _entry(git: Git, path: str, content: bytes | None) -> bytes:
    """A line for `update-index --index-info` that gives `path` this content and keeps its mode."""
    if content is None:
        return ABSENT.index_entry(os.fsencode(path))
    mode = int(git("ls-files", "--stage", "--", path)[:6] or b"100644", 8)
    return State(mode, keep(git, content)).index_entry(os.fsencode(path))
