"""The user's own build trees. Air builds in one as their own command would, and never edits it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from persistence.layout import PROJECT_FILE
from persistence.settings.project_file import BuildSettings
from persistence.text import read_text
from toolchain.cpp.cmake.cache import Variable, read_cache, test_switches, unset_switches
from toolchain.cpp.cmake.language import commands
from toolchain.cpp.cmake.plan import UNDISCOVERED, generated_commands
from toolchain.profile import Unavailable

BUILD_FILES = {
    "Ninja": "build.ninja",
    "Ninja Multi-Config": "build.ninja",
    "Unix Makefiles": "Makefile",
}
NESTING = re.compile(r".*build.*|out|bin|obj", re.IGNORECASE)  # As in out/build/debug.
DEPTH = 3


@dataclass(frozen=True)
class UsersTree:
    path: Path

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return read_cache(self.path)

    def value(self, name: str) -> str:
        return self.variables[name].value if name in self.variables else ""

    @property
    def source(self) -> Path:
        return Path(self.value("CMAKE_HOME_DIRECTORY"))

    @property
    def made_at(self) -> Path:
        return Path(self.value("CMAKE_CACHEFILE_DIR"))

    @property
    def configuration(self) -> str:
        """Of a generator that has several, the one built last; else the default."""
        if not self.value("CMAKE_GENERATOR").endswith(("Multi-Config", "Xcode")):
            return ""
        names = self.value("CMAKE_CONFIGURATION_TYPES").split(";")
        outputs = re.findall(r"\.dir/(\w+)/", read_text(self.path / ".ninja_log"))
        built = [name for name in outputs if name in names]
        return built[-1] if built else self.value("CMAKE_DEFAULT_BUILD_TYPE") or names[0]

    @property
    def built_at(self) -> tuple[bool, float]:
        """A tree whose configure run failed comes after all others."""
        marks = (".ninja_log", "CMakeFiles", "CMakeCache.txt")  # Make writes in the second.
        times = [os.path.getmtime(path) for mark in marks if (path := self.path / mark).exists()]
        return (self.path / "cmake_install.cmake").exists(), max(times)

    def belongs_to(self, root: Path) -> bool:
        """Also if it was moved or copied along with the project."""
        way = os.path.relpath(self.source, self.made_at)
        return self.source.is_absolute() and root in (
            self.source.resolve(),
            (self.path / way).resolve(),
        )

    def serves(self, root: Path) -> bool:
        """Whether air can build and test here without configuring. The sandbox ends at `root`."""
        build_file = BUILD_FILES.get(self.value("CMAKE_GENERATOR"))
        return (
            build_file is not None
            and self.path.is_relative_to(root)
            and (self.source.resolve(), self.made_at.resolve()) == (root, self.path)
            and (self.path / build_file).is_file()
            and os.path.isfile(self.value("CMAKE_COMMAND"))
            and not unset_switches(commands(read_text(root / "CMakeLists.txt")), self.variables)
            and (not test_switches(self.variables, on=False) or any(self._test_words()))
        )

    def builder(self) -> list[str]:
        program = [self.value("CMAKE_MAKE_PROGRAM"), "-C", str(self.path)]
        if self.value("CMAKE_GENERATOR") == "Unix Makefiles":
            return [*program, "-k"]
        name = self.configuration
        return [*program, "-k", "0", *(["-f", f"build-{name}.ninja"] if name else [])]

    def test_targets(self) -> list[str]:
        listing = read_text(self.path / "CMakeFiles/TargetDirectories.txt")
        targets = set(re.findall(r"([^/\n]+)\.dir$", listing, re.MULTILINE))
        return sorted(targets.intersection(self._test_words()))

    def _test_words(self) -> Iterator[str]:
        built = re.compile(rf"{re.escape(str(self.path))}/[^\s\"';]+")  # Also inside `sh -c`.
        for name, words in generated_commands(self.path):
            if name == "add_test" and words:
                if match := UNDISCOVERED.fullmatch(words[0]):
                    yield match[1]
                yield from (os.path.basename(word) for word in words[1:2])
                yield from (os.path.basename(path) for w in words[2:] for path in built.findall(w))


def find_tree(root: Path, settings: BuildSettings) -> UsersTree | None:
    if settings.tree:
        path = (root / os.path.expanduser(settings.tree)).resolve()
        if not (path / "CMakeCache.txt").is_file():
            raise Unavailable(
                f"{settings.tree} has no CMakeCache.txt. Configure it, or correct `build.tree` "
                f"in {PROJECT_FILE}."
            )
        return UsersTree(path)
    if settings.preset:
        return None
    beside = (root.parent / name for name in ("build", f"{root.name}-build", f"build-{root.name}"))
    folders = (*usual_folders(root), *beside)
    trees = (UsersTree(one.resolve()) for one in folders if os.path.isfile(one / "CMakeCache.txt"))
    own = (tree for tree in trees if tree.belongs_to(root))
    return max(own, key=lambda tree: tree.built_at, default=None)


def settings_for_copy(root: Path, settings: BuildSettings) -> BuildSettings:
    """A copy has no build tree, so it is told where the user's values are."""
    if not (root / "CMakeLists.txt").is_file():
        return settings
    if settings.tree:
        return settings.model_copy(update={"tree": str(root / os.path.expanduser(settings.tree))})
    tree = find_tree(root.resolve(), settings)
    return settings.model_copy(update={"tree": str(tree.path)}) if tree else settings


def usual_folders(root: Path) -> Iterator[Path]:
    """The root, its folders, and what is in those that are named like a build's."""
    for folder, inner, files in os.walk(root):
        parts = Path(folder).relative_to(root).parts
        yield Path(folder)
        if parts and (
            len(parts) == DEPTH or "CMakeCache.txt" in files or not NESTING.fullmatch(parts[0])
        ):
            inner.clear()
        inner[:] = sorted(set(inner) - {".air", ".git"})
        yield from (path for name in inner if (path := Path(folder, name)).is_symlink())
