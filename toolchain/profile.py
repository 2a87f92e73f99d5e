"""What the core knows of a language.

A package registers an instance of `toolchain.language.Language`, as air does its own:

    [project.entry-points."aircoding.languages"]
    cpp = "toolchain.cpp.language:CPP"

That gives a `Profile` and `Analyzer`s for one `Site`. They need know nothing of mixed projects:
`Site.root` is the folder with the manifest, every path that they get or give is relative to it,
and the core adds the folder to paths and keeps the tests' names apart.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from bus.messages.evidence import Artifact, BuildResult, Diagnostic, TestResult, Weakening
from persistence.settings.project_file import BuildSettings

NOT_FOUND = 127  # The exit code for a program that cannot be started.


class Unavailable(Exception):
    """The machine, not the code, is at fault. The text is one line that names the cure."""


@dataclass(frozen=True)
class Exit:
    code: int  # Negative: ended by that signal.
    timed_out: bool = False
    left_running: bool = False  # It left processes behind, and they were ended.


class Runner(Protocol):
    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        output: Callable[[bytes], None],
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Exit:
        """Run a program to its end, with no input; nothing that it started outlives the call.

        `output` gets stdout and stderr, merged, as they come. `env` adds to the inherited
        environment. A program that cannot be started exits with `NOT_FOUND`.
        """


@dataclass(frozen=True)
class Site:
    """One source tree, and the means to build it."""

    root: Path
    build_root: Path  # A folder of air's own, which may not exist yet.
    runner: Runner
    jobs: int
    keep: Callable[[bytes, str], Artifact]  # Stores a log of at most `LOG_BYTES`, with a summary.
    progress: Callable[[str, int, int], None]  # The stage, and n of m.
    settings: BuildSettings = field(default_factory=BuildSettings)
    # More flags for compiling and linking. With any, the build is always in `build_root`.
    flags: tuple[str, ...] = ()
    share: int | None = None  # The most of the `jobs` that one build may hold.
    origin: Path | None = None  # Set where `root` is a worktree or a copy of an earlier tree.

    @property
    def checkout(self) -> Path:
        """The user's own folder for `root`, with what git ignores: .venv, node_modules.

        Where it is not `root` it can only be read, and its code must not be what is tested.
        """
        return self.origin or self.root

    def resolved(self) -> "Site":
        return replace(self, root=self.root.resolve(), build_root=self.build_root.resolve())

    def ask(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        cwd: Path | None = None,
    ) -> tuple[Exit, str]:
        """Run a query, whose output is wanted whole and belongs in no log."""
        said = bytearray()
        ended = self.runner.run(
            argv, cwd=cwd or self.root, output=said.extend, env=env, timeout=timeout
        )
        return ended, said.decode(errors="replace")


@dataclass(frozen=True)
class Edit:
    path: str
    before: bytes | None  # None: the file did not exist.
    after: bytes | None


@dataclass(frozen=True)
class Audit:
    edited_tests: list[str]  # Test sources and test data that existed before and were changed.
    weakenings: list[Weakening]
    uncompiled: list[str] = field(default_factory=list)


class Profile(Protocol):
    def is_source(self, path: str) -> bool:
        """Whether a file of this name is code or build configuration, and so no by-product."""

    def build(self, target: str = "") -> BuildResult: ...

    def test(self, filter: str = "", names: Sequence[str] = ()) -> TestResult:
        """Build, then run the tests that match `filter`, or exactly `names`, or else all.

        `filter` is a regular expression. Of `names`, those that this tree lacks are left out.
        If no test runs, `problem` says why; `incomplete` is set if there may be some that cannot.
        """

    def audit(self, edits: Sequence[Edit], start: Callable[[], Site]) -> Audit:
        """Compare the tests and flags of this tree, just built, with those before `edits`.

        `start` lays out the starting tree, which takes time. `edits` has every kind of file.
        """


def as_filter(filter: str, names: Sequence[str]) -> str:
    """What a call of `Profile.test` asks for, as its result states it."""
    return "|".join(f"^{re.escape(name)}$" for name in names) or filter


class Analyzer(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, site: Site, paths: Sequence[str], seconds: float) -> list[Diagnostic]:
        """Every finding in `paths`, and in other files if it checks the whole project at once.

        If there are any, it is run again on a copy of the old tree, and findings with the same
        `signature` and `source` cancel out. Raises `Unavailable` if it is not installed, cannot
        make sense of the code or runs out of time.
        """
