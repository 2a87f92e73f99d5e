"""Adds to a result what the C++ build left out, so that green is not taken for more than it is."""

import os
from collections.abc import Iterator, Sequence

from bus.messages.evidence import BuildResult, TestResult
from persistence.git import Pulse
from persistence.listing import list_files
from toolchain.cpp.profile import system_of
from toolchain.cpp.system import BuildSystem
from toolchain.cpp.testing.gaps import compiled_out, uncompiled
from toolchain.parts import Part, owner
from toolchain.profile import Site


class Gaps:
    def __init__(
        self, site: Site, parts: Sequence[Part], changed: Sequence[str], pulse: Pulse
    ) -> None:
        self._site, self._parts, self._changed, self._pulse = site, parts, changed, pulse

    def of_build(self, build: BuildResult) -> BuildResult:
        found = [
            part.outer(path)
            for part, site, system in self._systems(build)
            for path in uncompiled(site, system, self._own(part, self._changed))
        ]
        return build.model_copy(update={"uncompiled": found})

    def of_tests(self, result: TestResult) -> TestResult:
        found = [
            one.model_copy(update={"path": part.outer(one.path)})
            for part, site, system in self._systems(result.build)
            for one in compiled_out(site, system, self._files(site), self._own(part, self._changed))
        ]
        build = self.of_build(result.build)
        return result.model_copy(update={"build": build, "compiled_out": found})

    def _systems(self, build: BuildResult) -> Iterator[tuple[Part, Site, BuildSystem]]:
        for part in self._parts if build.status == "passed" else ():
            if system := system_of(self._site, [part]):
                yield part, part.site(self._site), system

    def _own(self, part: Part, paths: Sequence[str]) -> list[str]:
        return [part.inner(path) for path in paths if owner(path, self._parts) == part]

    def _files(self, site: Site) -> list[str]:
        listing = list_files(site.root, site.root, self._pulse)
        return list(map(os.fsdecode, listing.tracked + listing.untracked))
