"""Which files make up a project. Snapshots, glob and grep all go by this."""

import os
import re
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from persistence.birth import born, predates
from persistence.errors import StorageError
from persistence.git import Git, Pulse, create_repository, split
from persistence.layout import GOALS

BUILD_TREE_MARKS = (b"CMakeCache.txt", b"meson-private")
SOURCE_TREE_MARKS = (b"CMakeLists.txt", b"meson.build")
SOURCES = (b".c", b".cc", b".cpp", b".cxx", b".h", b".hpp")
OWN_STATE = ("**/.air/local/", "**/.air/build/")
NEVER_LISTED = (
    *OWN_STATE,
    f"**/{GOALS}/",
    "CMakeFiles/",
    "meson-private/",
    "meson-info/",
    "meson-logs/",
    "node_modules/",
    "__pycache__/",
)


@dataclass
class Listing:
    """Paths relative to the listed folder. A tracked one may be missing from the disk."""

    tracked: list[bytes] = field(default_factory=list)
    untracked: list[bytes] = field(default_factory=list)

    def names(self) -> list[str]:
        """Each once, though git lists a file that is in conflict once for each side."""
        paths = dict.fromkeys(self.tracked + self.untracked)
        return os.fsdecode(b"\0".join(paths)).split("\0") if paths else []


def list_files(folder: Path, root: Path, pulse: Pulse) -> Listing:
    """What git tracks or would offer to, in nested repositories too, less any build trees."""
    top = enclosing_repository(folder) or (root if folder.is_relative_to(root) else folder)
    listing = _list(folder, top, pulse)
    if top != folder and not (listing.tracked or listing.untracked):
        return _list(folder, folder, pulse)  # It is ignored as a whole, yet was asked for by name.
    return listing


def enclosing_repository(root: Path) -> Path | None:
    for folder in (root, *root.parents):
        if folder == Path.home() and folder != root:  # Dotfiles say nothing about a project.
            break
        if (folder / ".git").exists():
            return folder
    return None


def is_build_tree(folder: bytes) -> bool:
    """By the disk, as many projects ignore CMakeCache.txt but not the folder that it is in."""

    def has(names: tuple[bytes, ...]) -> bool:
        return any(os.access(folder + b"/" + name, os.F_OK) for name in names)

    if not has(BUILD_TREE_MARKS) or has(SOURCE_TREE_MARKS):
        return False
    # `cd src && cmake ..` must not hide the sources that were there first.
    names = os.listdir(folder) if os.access(folder, os.R_OK) else []
    marks = [folder + b"/" + name for name in names if name in (*BUILD_TREE_MARKS, b"CMakeFiles")]
    began = min(map(born, marks), default=0.0)
    return not any(
        predates(folder + b"/" + name, began) for name in names if name.endswith(SOURCES)
    )


def _list(folder: Path, top: Path, pulse: Pulse) -> Listing:
    output = _ask_git(folder, top, pulse)
    # Untracked entries come first, as "? PATH"; then tracked ones, as "TAG MODE HASH STAGE\tPATH".
    first_tracked = re.search(rb"\0[^?]", output)
    border = (first_tracked.start() + 1 if first_tracked else None) if output[:1] == b"?" else 0
    staged = b"" if border is None else output[border:]
    others = _outside_build_trees(folder, [entry[2:] for entry in split(output[:border])])
    listing = Listing(re.findall(rb"\t([^\0]*)\0", staged), others)
    if (goals := f"{GOALS}/".encode()) in staged:  # `--exclude` misses what is committed.
        listing.tracked = [path for path in listing.tracked if goals not in path]
    nested = {path for path in others if path.endswith(b"/")}
    nested.update(re.findall(rb" 160000 \w+ \d\t([^\0]*)\0", staged))
    if nested:
        listing.tracked = [path for path in listing.tracked if path not in nested]
        listing.untracked = [path for path in others if path not in nested]
    for path in nested:
        inner_root = folder / os.fsdecode(path)
        if inner_root.is_dir() and not inner_root.is_symlink():
            pulse()
            inner, prefix = _list(inner_root, inner_root, pulse), path.rstrip(b"/") + b"/"
            listing.tracked += [prefix + name for name in inner.tracked]
            listing.untracked += [prefix + name for name in inner.untracked]
    return listing


def _ask_git(folder: Path, top: Path, pulse: Pulse) -> bytes:
    command = ["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"]
    command += [f"--exclude={pattern}" for pattern in NEVER_LISTED]
    env = {"GIT_WORK_TREE": str(top)}
    if (top / ".git").exists():
        git = Git(top / ".git", folder, pulse, env)
        try:
            return git(*command)
        except StorageError:
            if is_repository(git):
                raise
    with tempfile.TemporaryDirectory(prefix="air-") as empty:
        create_repository(Path(empty))
        return Git(Path(empty), folder, pulse, env)(*command)


def is_repository(git: Git) -> bool:
    """A copied submodule or worktree has a `.git` that points nowhere."""
    try:
        git("rev-parse", "--git-dir")
    except StorageError:
        return False
    return True


def _outside_build_trees(root: Path, paths: list[bytes]) -> list[bytes]:
    base = bytes(root)

    @cache
    def built(folder: bytes) -> bool:
        if not folder:
            return False
        return built(folder.rpartition(b"/")[0]) or is_build_tree(base + b"/" + folder)

    return [path for path in paths if not built(path.rpartition(b"/")[0])]
