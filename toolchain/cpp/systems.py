"""The build systems that C++ projects use. An adapter is imported only when it is wanted."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from persistence.errors import ConfigError
from persistence.layout import PROJECT_FILE
from toolchain.plugins import OWN, Entry, entries, loaded

if TYPE_CHECKING:
    from persistence.settings.project_file import BuildSettings
    from toolchain.cpp.system import BuildSystem
    from toolchain.profile import Site

GROUP = "build_systems"
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class System(NamedTuple):
    """An entry point in `aircoding.build_systems` names one."""

    title: str
    marks: tuple[str, ...]  # Any of these files in the root.
    adapter: str  # As module:class. A `BuildSystem` that is made from a `Site`.
    description: str  # For the model.
    rank: int = 50  # Where a root has several, the lowest is used.

    def adapter_class(self) -> Callable[[Site], BuildSystem]:
        declared = (entries(GROUP)[name] for name, one in systems().items() if one == self)
        entry = next(declared, Entry(GROUP, "custom", "", OWN))
        return cast("Callable[[Site], BuildSystem]", entry._replace(target=self.adapter).load())


CMAKE = System(
    "CMake",
    ("CMakeLists.txt",),
    "toolchain.cpp.cmake.system:CMake",
    "CMake and CTest; air builds it in the user's build tree, or else in .air/build.",
    rank=10,
)
MESON = System(
    "Meson",
    ("meson.build",),
    "toolchain.cpp.meson.system:Meson",
    "Meson; air configures and builds it.",
    rank=20,
)
BAZEL = System(
    "Bazel",
    ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"),
    "toolchain.cpp.bazel.system:Bazel",
    "Bazel; air builds and tests //... in .air/build.",
    rank=30,
)
MAKE = System(
    "Make",
    MAKEFILES,
    "toolchain.cpp.make.system:Make",
    "A Makefile; air builds its default target, and tests with `check` or `test`.",
    rank=90,  # Other systems write Makefiles.
)
CUSTOM = System(
    "a command", (), "toolchain.cpp.custom:Custom", f"air runs the commands in {PROJECT_FILE}."
)


@cache
def systems() -> dict[str, System]:
    """In order of preference."""
    found = loaded(GROUP, lambda entry: entry.instance(System))
    return dict(sorted(found.items(), key=lambda pair: pair[1].rank))


def systems_in(root: Path) -> list[str]:
    found = [key for key, one in systems().items() if any((root / m).is_file() for m in one.marks)]
    return [key for key in found if key != "make" or not _made_by_cmake(root)]


def chosen(root: Path, settings: BuildSettings) -> System:
    """Of a root that has a build system or a command."""
    if settings.command:
        return CUSTOM
    if settings.system and settings.system not in systems():
        raise ConfigError(
            f"{PROJECT_FILE}: `build.system` must be one of {', '.join(systems())}. Correct it, "
            f"or install the plugin that adds {settings.system}."
        )
    found = systems_in(root) or ["cmake"]  # Which then says what is missing.
    return systems()[settings.system if settings.system in found else found[0]]


def _made_by_cmake(root: Path) -> bool:
    with next(root / name for name in MAKEFILES if (root / name).is_file()).open("rb") as file:
        return file.readline().startswith(b"# CMAKE generated file")
