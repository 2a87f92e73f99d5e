"""Lays out a tree of the checkout's snapshot store in a worktree, with all that goes with it."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from persistence.git import Pulse, split
from persistence.history.snapshots import Snapshots
from persistence.layout import ORIGIN_LINK
from persistence.local import prepare_local
from persistence.worktrees.extras import copy_extras
from persistence.worktrees.repository import mirror_repository
from persistence.worktrees.slots import Slot


def furnish(slot: Slot, tree: str, pulse: Pulse) -> str:
    """The worktree's own snapshot. Files that already hold the right bytes keep their mtime."""
    checkout, worktree = slot.checkout, slot.project
    source, own = Snapshots(checkout, pulse), Snapshots(worktree, pulse)
    share_store(slot)
    (own.git.store / "included").unlink(missing_ok=True)
    permissions = source.permissions()
    for name in own.permissions().keys() - permissions.keys():
        if _is_plain_file(worktree.root / name):  # An export would leave its mode as it is.
            (worktree.root / name).unlink()
    source.export(tree, worktree.root)
    for name, bits in permissions.items():
        if _is_plain_file(worktree.root / name):
            (worktree.root / name).chmod(bits)
    folders = map(os.fsdecode, split(source.git("ls-tree", "-rdz", "--name-only", tree)))
    for folder in ("", *folders):
        if any((project.root / folder / ".git").exists() for project in (checkout, worktree)):
            mirror_repository(checkout.root / folder, worktree.root / folder, pulse)
    copy_extras(checkout.root, worktree.root, pulse)
    if worktree.shared.exists():
        shutil.rmtree(worktree.shared)
    if checkout.shared.is_dir():
        shutil.copytree(checkout.shared, worktree.shared, symlinks=True)
    prepare_local(worktree)
    taken = own.take()
    if ignored := own.files(tree) - own.files(taken):
        own.include(*ignored)
        return own.take()
    return taken


def share_store(slot: Slot) -> None:
    """One store, so that a tree's hash means the same in the worktree as in the checkout."""
    link(slot.folder / ORIGIN_LINK, slot.checkout.root)
    for name in ("objects", "refs"):
        link(slot.project.local / ".git" / name, slot.checkout.local / ".git" / name)


def link(place: Path, target: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        place.symlink_to(target)


def _is_plain_file(file: Path) -> bool:
    return file.is_file() and file.resolve() == file
