"""Which profile builds a project. A profile's code is imported only when it is wanted."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from persistence.layout import PROJECT_FILE, Project
from toolchain.cpp.systems import systems, systems_in
from toolchain.language import languages

if TYPE_CHECKING:
    from persistence.settings.project_file import BuildSettings
    from toolchain.parts import Part
    from toolchain.profile import Profile, Site

PARTS_DESCRIBED = 8


def profile_for(site: Site, parts: Sequence[Part] | None = None) -> Profile | None:
    """A copy of an earlier tree is given today's `parts`, so that its tests have today's names."""
    from toolchain.parts import parts_of

    parts = parts_of(site.root, site.settings) if parts is None else parts
    if not any(part.exists(site) for part in parts):
        return None
    if len(parts) == 1 and not parts[0].label:
        return parts[0].language.profile(site)
    from toolchain.mixed import Mixed

    return Mixed(site, parts)


def describe(root: Path) -> str:
    """The build set-up, for a model's first message."""
    from toolchain.parts import parts_of

    if not (parts := parts_of(root, _settings(root))):
        return (
            "No CMakeLists.txt or other known build in the project, so `build` and `test` cannot "
            "run. Give a new project its language's usual one (for C++, CMake with "
            "enable_testing() and add_test()); check any other with its own commands."
        )
    if len(parts) == 1 and not parts[0].label:
        return parts[0].language.describe(root)
    lines = ["`build` and `test` cover these parts. A target or filter `PART:` picks one."]
    for part in parts[:PARTS_DESCRIBED]:
        said = part.language.describe(root / part.folder)
        lines.append(f"- {part.title} ({part.language.title} in {part.folder or '.'}/): {said}")
    if others := parts[PARTS_DESCRIBED:]:
        lines.append(f"- and {len(others)} more")
    return "\n".join(lines)


def has_build(root: Path) -> bool:
    """It reads no settings, as every command calls it, also those that would mend them."""
    if systems_in(root):  # With no language imported.
        return True
    file = root / PROJECT_FILE
    content = file.read_bytes().replace(b"\0", b"") if file.is_file() else b""  # UTF-16 too.
    if re.search(rb'"(command|parts)"\s*:', content):
        return True
    return any(one.has_manifest(root) and one.is_present(root) for one in languages().values())


def no_build(root: Path) -> str:
    cpp = (system.marks[-1] for system in systems().values())
    others = (one.manifests[0] for key, one in languages().items() if key != "cpp")
    *names, last = *cpp, *others
    return (
        f"{root.name} has no {', '.join(names)} or {last} with something to build. Add one, run "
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


def _settings(root: Path) -> BuildSettings:
    from persistence.settings.project_file import build_settings

    return build_settings(Project(root))
