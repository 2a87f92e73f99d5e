"""Finds what a command would delete that no checkpoint holds and no build remakes."""

import glob
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from persistence.git import Pulse
from persistence.listing import is_build_tree, list_files
from persistence.snapshots import UNTRACKED_FILE_BYTES
from tools.guard.grammar import Command, Script
from tools.guard.wrappers import UNKNOWN, found_by

REMADE_FOLDERS = ("CMakeFiles", "__pycache__", ".cache", ".deps", ".libs", "Testing")
REMADE_FILES = re.compile(
    r"(\.(o|obj|a|l[oa]|so(\.\d+)*|dylib|d|[gp]ch|pcm|gc(da|no|ov)|prof(raw|data)|pyc|dwo|ninja)"
    r"|/(CMakeCache\.txt|cmake_install\.cmake|compile_commands\.json|\.ninja_\w+))$"
)
PROGRAM_MARKS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")


def places(command: Command, word: str, root: Path) -> Iterator[str]:
    """The absolute paths that a word may mean. They may hold `UNKNOWN`."""
    for folder in command.folders:
        folder = os.path.expanduser(folder.removeprefix("./"))
        path = os.path.join(root, folder, word if UNKNOWN in word else os.path.expanduser(word))
        yield path
        if UNKNOWN not in path and re.search(r"[*?[]", word):
            start = glob.escape(os.path.join(root, folder))
            yield from glob.iglob(os.path.join(start, os.path.expanduser(word)))


def first_loss(script: Script, root: Path, pulse: Pulse) -> str:
    """One such file, if there is any. The sandbox keeps a command from those outside `root`."""
    project = _Project(root, pulse)
    for command in script.commands:
        for target in _targets(command, root):
            if lost := project.loss_at(target):
                return os.path.relpath(lost, root)
    return ""


def _targets(command: Command, root: Path) -> Iterator[str]:
    program, arguments = command.program, command.words[1:]
    words = [word for word in arguments if not word.startswith("-")]
    if program == "find" and "-delete" in arguments:
        words = list(found_by(arguments))
    elif program == "mv" and words[1:]:
        words = [words[-1], *(f"{words[-1]}/{Path(word).name}" for word in words[:-1])]
    elif program not in ("rm", "unlink", "shred"):
        return
    recursive = program == "find" or any(re.match(r"-\w*[rR]|--r", word) for word in arguments)
    for word in words:
        for path in places(command, word, root):
            if recursive or not (UNKNOWN in path or os.path.isdir(path)):
                yield path


class _Project:
    def __init__(self, root: Path, pulse: Pulse) -> None:
        self._root, self._pulse = root, pulse

    def loss_at(self, target: str) -> str:
        known, unknown, rest = target.partition(UNKNOWN)
        folder, name = os.path.split(known)
        # A link is removed, not followed.
        start = os.path.normpath(os.path.join(os.path.realpath(folder), "" if unknown else name))
        pieces = re.split(r"[\0*?]+", f"{name}{unknown}{rest}".rstrip("/"))
        reached = re.compile(f"{'.*'.join(map(re.escape, pieces))}(/|$)" if unknown else "")
        if self._root.is_relative_to(start):
            start = str(self._root)
        elif not Path(start).is_relative_to(self._root):
            return ""
        if any(map(self._is_remade, map(str, Path(start).parents))):
            return ""
        return next((f for f in self._files(start) if reached.search(f) and self._is_lost(f)), "")

    def _is_remade(self, folder: str) -> bool:
        if not folder.startswith(f"{self._root}/"):
            return False
        protected = folder in (f"{self._root}/.git", f"{self._root}/.air")  # By the sandbox.
        named = os.path.basename(folder) in REMADE_FOLDERS
        return protected or named or is_build_tree(os.fsencode(folder))

    def _files(self, path: str) -> Iterator[str]:
        if os.path.islink(path) or not os.path.exists(path):
            return
        if not os.path.isdir(path):
            yield path
        elif not self._is_remade(path) and os.access(path, os.R_OK):
            self._pulse()
            for name in os.listdir(path):
                yield from self._files(f"{path}/{name}")

    def _is_lost(self, file: str) -> bool:
        if REMADE_FILES.search(file) or not os.path.isfile(file):
            return False
        tracked, untracked = self._listed
        name = os.fsencode(file.removeprefix(f"{self._root}/"))
        if name in tracked or (name in untracked and os.path.getsize(file) <= UNTRACKED_FILE_BYTES):
            return False
        if not os.access(file, os.R_OK | os.X_OK):
            return True
        with open(file, "rb") as program:
            return program.read(4) not in PROGRAM_MARKS

    @cached_property
    def _listed(self) -> tuple[set[bytes], set[bytes]]:
        listing = list_files(self._root, self._root, self._pulse)
        return set(listing.tracked), set(listing.untracked)
