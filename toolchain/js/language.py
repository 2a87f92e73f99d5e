"""JavaScript and TypeScript, with the package's own scripts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toolchain.cpp.files import HEADERS, UNITS
from toolchain.language import Language, Trial
from toolchain.parts import mentions

if TYPE_CHECKING:
    from toolchain.profile import Analyzer, Profile, Site

WORK = re.compile(
    rb'"(?:(?:test|build|type-?check)"\s*:\s*"(?!echo \\"Error: no test)|workspaces")'
)
TESTS = re.compile(rb'"test"\s*:\s*"(?!echo [^&]*(?:&& exit \d)?"\s*[,}])')
WORKSPACES = re.compile(rb'"workspaces"')


class JavaScript(Language):
    title = "JavaScript"
    manifests = ("package.json",)
    suffixes = frozenset({".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"})
    configuration = ("tsconfig*.json", "pnpm-workspace.yaml", "pnpm-lock.yaml", "package-lock.json")
    interfaces = ("*.d.ts",)
    unbuilt = UNITS | HEADERS

    def is_present(self, folder: Path) -> bool:
        others = ("tsconfig.json", "pnpm-workspace.yaml")
        has_work = WORK.search((folder / "package.json").read_bytes())
        return bool(has_work) or any((folder / name).exists() for name in others)

    def has_tests(self, folder: Path) -> bool:
        return mentions(folder / "package.json", TESTS)

    def includes(self, folder: Path, inner: Path) -> bool:
        """A workspace with no `test` script of its own leaves the testing to its members."""
        is_workspace = (
            mentions(folder / "package.json", WORKSPACES)
            or (folder / "pnpm-workspace.yaml").exists()
        )
        return self.has_tests(folder) and (is_workspace or not self.has_tests(inner))

    def describe(self, folder: Path) -> str:
        return "JavaScript; air runs package.json's typecheck, build and test scripts."

    def profile(self, site: Site) -> Profile:
        from toolchain.js.profile import JsProfile

        return JsProfile(site)

    def trials(self, site: Site) -> Sequence[Trial]:
        from toolchain.js.package import Package, cure_for
        from toolchain.profile import Unavailable

        try:
            manager = Package.at(site.root).manager(site.checkout)
        except ValueError as error:
            raise Unavailable(f"package.json is not JSON ({error}). Correct it.") from error
        return [Trial(name, [name, "--version"], cure_for(name)) for name in ("node", manager)]

    def analyzers(self, site: Site) -> Sequence[Analyzer]:
        from toolchain.js.profile import Tsc

        return (Tsc(),) if (site.root / "tsconfig.json").exists() else ()


JS = JavaScript()
