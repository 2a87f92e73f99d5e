"""JavaScript and TypeScript, with the package's own scripts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toolchain.language import Language, Trial

if TYPE_CHECKING:
    from toolchain.profile import Analyzer, Profile, Site

WORK = re.compile(
    rb'"(?:(?:test|build|type-?check)"\s*:\s*"(?!echo \\"Error: no test)|workspaces")'
)


class JavaScript(Language):
    title = "JavaScript"
    manifests = ("package.json",)
    suffixes = frozenset({".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"})
    configuration = ("tsconfig*.json", "pnpm-workspace.yaml", "pnpm-lock.yaml", "package-lock.json")
    interfaces = ("*.d.ts",)

    def is_present(self, folder: Path) -> bool:
        others = ("tsconfig.json", "pnpm-workspace.yaml")
        has_work = WORK.search((folder / "package.json").read_bytes())
        return bool(has_work) or any((folder / name).exists() for name in others)

    def includes(self, folder: Path, inner: Path) -> bool:
        """A workspace with no `test` script of its own leaves the testing to its members."""
        return bool(re.search(rb'"test"\s*:\s*"(?!echo )', (folder / "package.json").read_bytes()))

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
