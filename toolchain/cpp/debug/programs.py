"""Which program an investigation starts."""

import os
from collections.abc import Sequence
from pathlib import Path

from toolchain.cpp.system import BuildSystem, Launch
from toolchain.cpp.testing.selection import cases_matching, known_tests, matcher
from toolchain.findings import MESSAGE_CHARS, clip
from toolchain.profile import Site, Unavailable

INSTRUMENTED = "sanitizers"  # In the build root. It holds a build tree for each.


def launch_of_test(site: Site, system: BuildSystem, pattern: str) -> Launch:
    known, direct = known_tests(site, system)
    names = [pattern] if pattern in known else list(filter(matcher(pattern), known))
    if not names:
        direct = cases_matching(site, system, known, direct, matcher(pattern))
        names = list(direct)
    if len(names) != 1:
        listed = clip(", ".join(names or known), MESSAGE_CHARS)
        raise Unavailable(
            f"Give a `command`, or a `test` that matches (cases in) just one of: {listed}"
        )
    if launch := direct.get(names[0]) or system.launch(names[0]):
        return launch
    raise Unavailable("The build system does not tell how this test starts. Give a `command`.")


def launch_of_command(site: Site, argv: Sequence[str]) -> Launch:
    """Only the project's own programs: any other goes through `shell`, and its rules."""
    name = argv[0]
    built = (
        Path(folder, name)
        for folder, _, names in os.walk(site.build_root)
        if name in names and not Path(folder).is_relative_to(site.build_root / INSTRUMENTED)
    )
    for path in (*built, site.root / name):
        if is_own(site, path) and os.access(path, os.X_OK):
            return Launch([str(path), *argv[1:]], site.root)
    raise Unavailable(f"The project has no program {name}. Give a built one's name or path.")


def is_own(site: Site, path: Path) -> bool:
    real = Path(os.path.realpath(path))
    homes = (site.root.resolve(), site.build_root.resolve())
    return os.path.isfile(real) and any(map(real.is_relative_to, homes))
