"""Moves the user's branch up to GitHub's, where that changes no file and nothing they staged."""

import os
from collections.abc import Iterable

from actors.goals.github.remote import ORIGIN, Remote
from persistence.git import Git, split

UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


def fast_forward(remote: Remote, tip: str) -> bool:
    """Or else `git pull` would stumble over files that already are what it brings."""
    git, branch = remote.git, f"refs/heads/{remote.base}"
    if _line(git, "branch", "--show-current") != remote.base:
        return False
    if any((git.tree / _line(git, "rev-parse", "--git-path", n)).exists() for n in UNDER_WAY):
        return False
    head = _line(git, "rev-parse", branch)
    fields = split(git("diff-tree", "-r", "-z", head, tip))
    blobs = {path: entry.split()[3] for entry, path in zip(fields[::2], fields[1::2], strict=True)}
    staged = split(git("diff-index", "--cached", "--name-only", "-z", head))
    if git("rev-list", "-1", f"{tip}..{head}") or blobs.keys() & staged:
        return False
    if not all(_holds(git, os.fsdecode(path), blob.decode()) for path, blob in blobs.items()):
        return False
    git("read-tree", "-i", "-m", head, tip)
    git("update-ref", "-m", "air: fast-forward", branch, tip, head)
    git("update-ref", f"refs/remotes/{ORIGIN}/{remote.base}", tip)
    return True


def unlike(remote: Remote, tip: str, paths: Iterable[str]) -> list[str]:
    """Those of the project's files that are not in the checkout as they are in `tip`."""

    def same(path: str) -> bool:
        entry = remote.git("ls-tree", "-z", tip, "--", path).split()
        return _holds(remote.git, path, entry[2].decode() if entry else "")

    return [path for path in paths if not same(str(remote.folder / path))]


def _holds(git: Git, path: str, blob: str) -> bool:
    file = git.tree / path
    if not blob.strip("0"):
        return not os.path.lexists(file)
    return file.is_file() and _line(git, "hash-object", "--", path) == blob


def _line(git: Git, *arguments: str) -> str:
    return os.fsdecode(git(*arguments)).removesuffix("\n")
