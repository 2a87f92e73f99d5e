"""The exact state of one file: how to read it, keep it in a git store, and put it back."""

import hashlib
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from persistence.errors import StorageError
from persistence.git import Git


class State(NamedTuple):
    mode: int  # As `stat` gives it; a link has no permission bits.
    blob: str

    @classmethod
    def parse(cls, text: str) -> Self:
        mode, _, blob = text.partition(" ")
        return cls(int(mode, 8), blob)

    def __str__(self) -> str:
        return f"{self.mode:o} {self.blob}"

    def index_entry(self, path: bytes) -> bytes:
        """A line for `git update-index --index-info`."""
        return b"%o %s\t%s" % (self.mode, self.blob.encode() or b"0" * 40, path)


ABSENT = State(0, "")
Transition = tuple[State, State]


def state_of(file: Path, store: Git | None = None) -> State:
    """With a `store`, the content is kept there. A folder, or what is behind a link, is absent."""
    if _behind_link(file) or not (file.is_symlink() or file.is_file()):
        return ABSENT
    if file.is_symlink():
        mode, content = stat.S_IFLNK, os.readlink(bytes(file))
    else:
        mode, content = file.stat().st_mode, file.read_bytes()
    if store:
        return State(mode, keep(store, content))
    return State(mode, hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest())


def keep(store: Git, content: bytes) -> str:
    return store("hash-object", "-w", "--stdin", feed=content).decode().strip()


def content_of(store: Git, state: State) -> bytes:
    return store("cat-file", "blob", state.blob)


def put_back(store: Git, file: Path, state: State) -> None:
    """All at once, and with a new mtime, so that the next build sees it."""
    if state == ABSENT:
        file.unlink(missing_ok=True)
        return
    if _behind_link(file):
        raise StorageError("a link has taken the place of its folder")
    content = content_of(store, state)
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(".air-restoring.tmp")  # One name, so that a rerun clears it away.
    try:
        draft.unlink(missing_ok=True)
        if stat.S_ISLNK(state.mode):
            os.symlink(content, draft)
        else:
            _write_like(file, draft, content, state.mode)
        if file.is_dir() and not file.is_symlink():
            file.rmdir()
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def removals_first(steps: Mapping[bytes, Transition]) -> list[bytes]:
    """A file may take the place of a folder."""
    return sorted(steps, key=lambda path: steps[path][1] != ABSENT)


def _write_like(file: Path, draft: Path, content: bytes, mode: int) -> None:
    draft.touch(0o600)
    draft.write_bytes(content)
    with suppress(FileNotFoundError, PermissionError):  # Only root may give a file away.
        owner = file.lstat()
        os.chown(draft, owner.st_uid, owner.st_gid)
    draft.chmod(stat.S_IMODE(mode))


def _behind_link(file: Path) -> bool:
    return os.path.realpath(file.parent) != str(file.parent)
