"""Rust, with cargo."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toolchain.language import Language, Trial
from toolchain.parts import has_file, mentions

if TYPE_CHECKING:
    from toolchain.profile import Analyzer, Profile, Site

HOMES = ("CARGO_HOME", "RUSTUP_HOME")
TEST = re.compile(rb"#\[[\w:]*test|//[/!] *```|\[\[test\]\]")


class Rust(Language):
    title = "Rust"
    manifests = ("Cargo.toml",)
    suffixes = frozenset({".rs"})
    configuration = ("rust-toolchain*", "*clippy.toml")

    def has_tests(self, folder: Path) -> bool:
        return has_file(folder, lambda at, name: self.claims(name) and mentions(at / name, TEST))

    def includes(self, folder: Path, inner: Path) -> bool:
        """cargo builds a dependency that is no member, but does not run its tests."""
        from toolchain.rust.crates import crates_of

        crates = crates_of(folder)
        return inner in crates.members or (inner in crates.built and not self.has_tests(inner))

    def describe(self, folder: Path) -> str:
        return "Rust; air runs cargo, offline, on the whole workspace and its doc tests."

    def profile(self, site: Site) -> Profile:
        from toolchain.rust.profile import RustProfile

        return RustProfile(site)

    def analyzers(self, site: Site) -> Sequence[Analyzer]:
        from toolchain.rust.profile import Clippy

        return (Clippy(),)

    def trials(self, site: Site) -> Sequence[Trial]:
        clippy = "Run `rustup component add clippy`."
        return [
            Trial("cargo", ["cargo", "--version"], "Install Rust, as with rustup."),
            Trial("clippy", ["cargo", "clippy", "--version"], clippy, needed=False),
        ]

    def readable(self, folder: Path) -> Sequence[Path]:
        return [Path(place) for name in HOMES if os.path.isabs(place := os.getenv(name, ""))]


RUST = Rust()
