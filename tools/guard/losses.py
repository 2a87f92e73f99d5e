"""Finds what a command would delete that no checkpoint holds and no build remakes."""

import glob
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from persistence.birth import predates
from persistence.git import Pulse
from persistence.history.staging import UNTRACKED_FILE_BYTES
from persistence.listing import is_build_tree, list_files
from tools.guard.grammar import Command, Script
from tools.guard.wrappers import UNKNOWN, found_by

REMADE_FOLDERS = (
    "CMakeFiles",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".cache",
    ".deps",
    ".libs",
)
REMADE_FILES = re.compile(
    r"(\.(o|a|l[oa]|so(\.\d+)*|dylib|d|[gp]ch|pcm|gc(da|no|ov)|prof(raw|data)|pyc|dwo|ninja)"
    r"|/(CMakeCache\.txt|cmake_install\.cmake|compile_commands\.json|\.ninja_\w+))$"
)
CMAKE_REMOVES = ("rm", "remove", "remove_directory")
SCRATCH = "/dev/null/scratch"  # Stands for what mktemp makes, which is in no project.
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


def first_loss(script: Script, root: Path, since: float | None, pulse: Pulse) -> str:
    """One such file, if there is any. The sandbox keeps a command from those outside `root`.

    Files that were made after `since` do not count.
    """
    project = _Project(root, since, pulse)
    for command in script.commands:
        for target in _targets(command, _feeds(script), root):
            if lost := project.loss_at(target):
                return os.path.relpath(lost, root)
    return ""


def _feeds(script: Script) -> list[str]:
    """What a word that only the shell knows most likely stands for."""
    words = [word for loop in script.loops for word in loop.words]
    for command in script.commands:
        arguments = command.words[1:]
        if command.program == "find":
            words += found_by(arguments)
        elif command.program == "ls":
            named = [word for word in arguments if not word.startswith("-")]
            words += [w if "*" in w else f"{w}/*" for w in named] or ["*"]
        elif command.program == "mktemp":
            words.append(SCRATCH)
    return [word for word in words if not word.startswith(UNKNOWN)]


def _targets(command: Command, feeds: list[str], root: Path) -> Iterator[str]:
    program, arguments = command.program, command.words[1:]
    words = [word for word in arguments if not word.startswith("-")]
    recursive = any(re.match(r"-\w*[rR]|--r", word) for word in arguments)
    if program == "find" and "-delete" in arguments:
        words, recursive = list(found_by(arguments)), True
    elif program == "cmake" and "-E" in arguments and words and words[0] in CMAKE_REMOVES:
        words, recursive = words[1:], True
    elif program == "mv" and words[1:]:
        *sources, goal = words
        words = [goal, *(f"{goal}/{Path(word).name}" for word in sources)]
        # The sandbox's /tmp goes when the sandbox does.
        kept = (Path(os.path.normpath(p)).is_relative_to(root) for p in places(command, goal, root))
        if goal.startswith(UNKNOWN) or not all(kept):
            words, recursive = sources, True
    elif program not in ("rm", "unlink", "shred"):
        return
    for word in words:
        meant = [word]
        if word.startswith(UNKNOWN) and (feeds or not recursive):
            meant = [feed + word[1:] for feed in feeds]
        for path in (path for each in meant for path in places(command, each, root)):
            if recursive or UNKNOWN in path or not os.path.isdir(path):
                yield path


class _Project:
    def __init__(self, root: Path, since: float | None, pulse: Pulse) -> None:
        self._root, self._since, self._pulse = root, since, pulse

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
        named = os.path.basename(folder) in REMADE_FOLDERS or folder.endswith("/Testing/Temporary")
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
        if self._since and not predates(file, self._since):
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
