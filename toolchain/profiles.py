"""Which profile builds a project. A profile's code is imported only when it is wanted."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from persistence.layout import PROJECT_FILE, Project
from toolchain.cpp.systems import systems, systems_in
from toolchain.language import Language
from toolchain.plugins import entries

if TYPE_CHECKING:
    from persistence.project_file import BuildSettings
    from toolchain.profile import Profile, Site


@cache
def languages() -> dict[str, Language]:
    found = entries("languages").items()
    return {name: entry.instance(Language) for name, entry in found}  # type: ignore[type-abstract]


def profile_for(site: Site) -> Profile | None:
    language = _language(site.root, site.settings)
    return language.profile(site) if language else None


def describe(root: Path) -> str:
    """The build set-up, for a model's first message."""
    if language := _language(root, _settings(root)):
        return language.describe(root)
    return (
        "No CMakeLists.txt or other known build in the project's root, so `build` and `test` "
        "cannot run. Give a new project one, with enable_testing() and add_test(); check any "
        "other with its own commands."
    )


def has_build(root: Path) -> bool:
    """It reads no settings, as every command calls it, also those that would mend them."""
    file = root / PROJECT_FILE
    key = rb'"\0*c\0*o\0*m\0*m\0*a\0*n\0*d\0*"[\s\0]*:'  # In UTF-16 too.
    return bool(_present(root) or (file.is_file() and re.search(key, file.read_bytes())))


def no_build(root: Path) -> str:
    return (
        f"{root.name} has no CMakeLists.txt, meson.build, MODULE.bazel or Makefile. Add one, run "
        f"air in the folder that has it, or set `build.command` in {PROJECT_FILE}."
    )


def undecided(root: Path) -> list[str]:
    """The root's build systems, if it has several and the user has chosen none."""
    if len(found := systems_in(root)) < 2:
        return []
    settings = _settings(root)
    return [] if settings.command or settings.system in found else found


def assumption(root: Path) -> str:
    """What to say of a build for which nobody chose the system."""
    first, *others = [systems()[key].title for key in undecided(root)] or [""]
    return first and f"Used {first}, not {' or '.join(others)}; `build.system` chooses."


def _language(root: Path, settings: BuildSettings) -> Language | None:
    return languages()["cpp"] if settings.command else _present(root)


def _present(root: Path) -> Language | None:
    for language in languages().values():
        if any((root / name).is_file() for name in language.manifests) and language.is_present(
            root
        ):
            return language
    return None


def _settings(root: Path) -> BuildSettings:
    from persistence.project_file import build_settings

    return build_settings(Project(root))
