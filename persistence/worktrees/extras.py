"""Gives a copy of a project what tests may need and no snapshot holds, such as ignored files."""

import os
import shutil
from collections import deque
from contextlib import suppress
from pathlib import Path

from persistence.git import Pulse
from persistence.layout import INSTALLED_MARKS
from persistence.listing import is_build_tree, list_files

# Shallow files come first, so that a huge ignored folder uses up only what is left.
MOST_FILES = 5000
MOST_BYTES = 256 * 2**20
OWN_FOLDERS = (".git", ".air")
# They would pass for built from the copy's sources.
OBJECTS = (".o", ".obj", ".d", ".pyc", ".tsbuildinfo")


def copy_extras(root: Path, copy: Path, pulse: Pulse) -> None:
    listing = list_files(root, root, pulse)
    listed = set(map(os.fsdecode, listing.tracked + listing.untracked))
    folders, files, room = deque([Path()]), 0, MOST_BYTES
    while folders and files < MOST_FILES:
        pulse()
        folder = folders.popleft()
        _, inner, names = next(os.walk(root / folder), ("", [], []))
        links = [name for name in inner if (root / folder / name).is_symlink()]
        folders += [
            folder / name
            for name in inner
            if name not in (*OWN_FOLDERS, *links) and not _is_derived(root / folder / name)
        ]
        # What cannot be read, or has no place in that tree, the copy has to do without.
        if not (inner or names):
            with suppress(OSError):
                (copy / folder).mkdir(parents=True, exist_ok=True)
        for path in (folder / name for name in (*names, *links)):
            if str(path) in listed or path.name in OWN_FOLDERS or path.suffix in OBJECTS:
                continue
            with suppress(OSError):
                size = (root / path).lstat().st_size
                if size <= room and files < MOST_FILES and not os.path.lexists(copy / path):
                    (copy / folder).mkdir(parents=True, exist_ok=True)
                    shutil.copy2(root / path, copy / path, follow_symlinks=False)
                    files, room = files + 1, room - size


def _is_derived(folder: Path) -> bool:
    installed = any(os.path.exists(folder / mark) for mark in INSTALLED_MARKS)
    return installed or folder.name == "node_modules" or is_build_tree(bytes(folder))
