"""Which profile builds a project. A profile's code is imported only when it is wanted."""

from __future__ import annotations

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from persistence.layout import PROJECT_FILE, Project

if TYPE_CHECKING:
    from persistence.project_file import BuildSettings
    from toolchain.profile import Profile, Site

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class System(NamedTuple):
    title: str
    marks: tuple[str, ...]  # Any of these files in the root.
    adapter: str
    description: str


SYSTEMS = {  # In order of preference.
    "cmake": System(
        "CMake",
        ("CMakeLists.txt",),
        "cmake.system.CMake",
        "CMake and CTest; air builds it in the user's build tree, or else in .air/build.",
    ),
    "meson": System(
        "Meson", ("meson.build",), "meson.system.Meson", "Meson; air configures and builds it."
    ),
    "bazel": System(
        "Bazel",
        ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"),
        "bazel.system.Bazel",
        "Bazel; air builds and tests //... in .air/build.",
    ),
    "make": System(
        "Make",
        MAKEFILES,
        "make.system.Make",
        "A Makefile; air builds its default target, and tests with `check` or `test`.",
    ),
}
CUSTOM = System("a command", (), "custom.Custom", f"air runs the commands in {PROJECT_FILE}.")


def profile_for(site: Site) -> Profile | None:
    if (system := _system(site.root, site.settings)) is None:
        return None
    from toolchain.cpp.profile import CppProfile

    module, _, name = f"toolchain.cpp.{system.adapter}".rpartition(".")
    return CppProfile(site, getattr(import_module(module), name))


def describe(root: Path) -> str:
    """The build set-up, for a model's first message."""
    if system := _system(root, _settings(root)):
        return system.description
    return (
        "No CMakeLists.txt or other known build in the project's root, so `build` and `test` "
        "cannot run. Give a new project one, with enable_testing() and add_test(); check any "
        "other with its own commands."
    )


def has_build(root: Path) -> bool:
    """It reads no settings, as every command calls it, also those that would mend them."""
    file = root / PROJECT_FILE
    key = rb'"command"\s*:'
    return bool(systems_in(root) or (file.is_file() and re.search(key, file.read_bytes())))


def no_build(root: Path) -> str:
    return (
        f"{root.name} has no CMakeLists.txt, meson.build, MODULE.bazel or Makefile. Add one, run "
        f"air in the folder that has it, or set `build.command` in {PROJECT_FILE}."
    )


def systems_in(root: Path) -> list[str]:
    found = [key for key, one in SYSTEMS.items() if any((root / m).is_file() for m in one.marks)]
    return [key for key in found if key != "make" or not _made_by_cmake(root)]


def undecided(root: Path) -> list[str]:
    """The root's build systems, if it has several and the user has chosen none."""
    if len(found := systems_in(root)) < 2:
        return []
    settings = _settings(root)
    return [] if settings.command or settings.system in found else found


def assumption(root: Path) -> str:
    """What to say of a build for which nobody chose the system."""
    first, *others = [SYSTEMS[key].title for key in undecided(root)] or [""]
    return first and f"Used {first}, not {' or '.join(others)}; `build.system` chooses."


def _system(root: Path, settings: BuildSettings) -> System | None:
    if settings.command:
        return CUSTOM
    found = systems_in(root)
    return SYSTEMS[settings.system if settings.system in found else found[0]] if found else None


def _settings(root: Path) -> BuildSettings:
    from persistence.project_file import build_settings

    return build_settings(Project(root))


def _made_by_cmake(root: Path) -> bool:
    with next(root / name for name in MAKEFILES if (root / name).is_file()).open("rb") as file:
        return file.readline().startswith(b"# CMAKE generated file")
