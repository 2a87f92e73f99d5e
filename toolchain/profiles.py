"""Which profile builds a project. A profile's code is imported only when it is wanted."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolchain.profile import Profile, Site


def profile_for(site: Site) -> Profile | None:
    if not has_build(site.root):
        return None
    from toolchain.cpp.cmake.system import CMake
    from toolchain.cpp.profile import CppProfile

    return CppProfile(site, CMake)


def describe(root: Path) -> str:
    """The build set-up, for a model's first message."""
    if has_build(root):
        return "CMake and CTest; air configures and builds it in .air/build."
    return (
        "No CMakeLists.txt in the project's root, so `build` and `test` cannot run. Give a new "
        "project one, with enable_testing() and add_test(); check any other with its own commands."
    )


def has_build(root: Path) -> bool:
    return (root / "CMakeLists.txt").is_file()


def no_build(root: Path) -> str:
    return (
        f"{root.name} has no CMakeLists.txt, meson.build, MODULE.bazel or Makefile. Add one, run "
        "air in the folder that has it, or set `build.command` in .air/shared/project.json."
    )
