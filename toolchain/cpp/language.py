"""C and C++, on whichever build system the project uses."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toolchain.cpp.files import HEADERS, UNITS
from toolchain.cpp.systems import chosen, systems, systems_in
from toolchain.language import Language

if TYPE_CHECKING:
    from toolchain.analysis import Analysis
    from toolchain.parts import Part
    from toolchain.profile import Profile, Site


class Cpp(Language):
    title = "C++"
    suffixes = UNITS | HEADERS
    configuration = ("*.cmake", "CMakePresets.json")

    def __init__(self) -> None:
        self.manifests = tuple(mark for one in systems().values() for mark in one.marks)

    def is_present(self, folder: Path) -> bool:
        return bool(systems_in(folder))

    def describe(self, folder: Path) -> str:
        from persistence.layout import Project
        from persistence.settings.project_file import build_settings

        return chosen(folder, build_settings(Project(folder))).description

    def profile(self, site: Site) -> Profile:
        from toolchain.cpp.profile import CppProfile

        return CppProfile(site, chosen(site.root, site.settings).adapter_class())

    def analyze(self, analysis: Analysis, part: Part, paths: Sequence[str]) -> None:
        from toolchain.cpp.analysis.compare import cover

        cover(analysis, part, paths)


CPP = Cpp()
