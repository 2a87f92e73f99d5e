"""What every `air` command may import. The work is in modules that are imported when needed."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toolchain.cpp.systems import System
from toolchain.language import Language

if TYPE_CHECKING:
    from toolchain.profile import Analyzer, Profile, Site

SCONS = System(
    title="SCons",
    marks=("SConstruct",),
    adapter="air_firmware.scons:SCons",
    description="SCons; air builds its default targets, and runs each program named *test*.",
)


class Shell(Language):
    title = "Shell"
    manifests = (".shellcheckrc",)
    suffixes = frozenset({".sh", ".bats"})

    def is_present(self, folder: Path) -> bool:
        return any(folder.glob("test/*.bats"))

    def describe(self, folder: Path) -> str:
        return "Shell scripts; air checks their syntax, and runs test/*.bats."

    def profile(self, site: Site) -> Profile:
        from air_firmware.shell import Scripts

        return Scripts(site)

    def analyzers(self, site: Site) -> Sequence[Analyzer]:
        from air_firmware.shell import ShellCheck

        return [ShellCheck()]


SHELL = Shell()
