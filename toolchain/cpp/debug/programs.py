"""Which program an investigation starts."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from toolchain.cpp.system import BuildSystem, Launch
from toolchain.findings import MESSAGE_CHARS, clip
from toolchain.profile import Site, Unavailable


def launch_of_test(system: BuildSystem, pattern: str) -> Launch:
    known = system.test_names()
    try:
        names = [pattern] if pattern in known else list(filter(re.compile(pattern).search, known))
    except re.error as error:
        raise Unavailable(f"`test` is not a regular expression: {error}.") from error
    if len(names) != 1:
        listed = clip(", ".join(names or known), MESSAGE_CHARS)
        raise Unavailable(f"Give a `command`, or a `test` that matches just one of: {listed}")
    if launch := system.launch(names[0]):
        return launch
    raise Unavailable("The build system does not tell how this test starts. Give a `command`.")


def launch_of_command(site: Site, argv: Sequence[str]) -> Launch:
    """Only the project's own programs: any other goes through `shell`, and its rules."""
    name = argv[0]
    built = (
        Path(folder, name)
        for folder, _, names in os.walk(site.build_root)
        if name in names and not Path(folder).is_relative_to(instrumented_root(site))
    )
    for path in (*built, site.root / name):
        if is_own(site, path) and os.access(path, os.X_OK):
            return Launch([str(path), *argv[1:]], site.root)
    raise Unavailable(f"The project has no program {name}. Give a built one's name or path.")


def instrumented_root(site: Site) -> Path:
    """Holds a build tree for each sanitizer."""
    return site.build_root / "sanitizers"


def is_own(site: Site, path: Path) -> bool:
    real = Path(os.path.realpath(path))
    homes = (site.root.resolve(), site.build_root.resolve())
    return os.path.isfile(real) and any(map(real.is_relative_to, homes))
