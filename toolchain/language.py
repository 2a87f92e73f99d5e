"""What a language declares. Commands import this as they start, so it imports nothing heavy."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from toolchain.plugins import Entry, loaded

if TYPE_CHECKING:
    from toolchain.analysis import Analysis
    from toolchain.parts import Part
    from toolchain.profile import Analyzer, Profile, Site


class Trial(NamedTuple):
    """A command that prints a program's version, for `air doctor`."""

    name: str
    argv: Sequence[str]
    cure: str  # If it fails.
    needed: bool = True  # Or else only `analyze` uses it.


class Language(ABC):
    """An entry point in `aircoding.languages` names an instance.

    Its module, too, must be quick to import: the methods import what they need. A `folder` is
    the project's root or one below it. Vendored code and mixed projects are the core's business.
    """

    title: str  # As people write it.
    manifests: tuple[str, ...]  # Names of files, one of which is in the folder of each project.
    suffixes: frozenset[str]  # Of its code, in lower case and with the dot.
    configuration: tuple[str, ...] = ()  # Globs for the names of other build and lock files.
    interfaces: tuple[str, ...] = ()  # Globs for the names of files that others build on.
    # Suffixes of native code that `build` does not compile, so that tests run an old binary.
    unbuilt: frozenset[str] = frozenset()

    def is_present(self, folder: Path) -> bool:
        """Whether a folder that has one of the manifests has something to build or test.

        A manifest with only a formatter's settings does not count. It starts no process, reads
        a file or two at most, and says yes to a malformed one, so that the build reports it.
        """
        return True

    def has_tests(self, folder: Path) -> bool:
        """Asked in a mixed project, which leaves out a part with none. It starts no process,
        and says yes in doubt."""
        return True

    def includes(self, folder: Path, inner: Path) -> bool:
        """Whether building and testing `folder` covers this language's project below it, as a
        workspace covers its members. If not, that one is built and tested by itself."""
        return True

    @abstractmethod
    def describe(self, folder: Path) -> str:
        """One sentence for the model: what `build` and `test` run here."""

    @abstractmethod
    def profile(self, site: Site) -> Profile: ...

    def analyzers(self, site: Site) -> Sequence[Analyzer]:
        """Those that suit this project. The core keeps only the findings that are new."""
        return ()

    def analyze(self, analysis: Analysis, part: Part, paths: Sequence[str]) -> None:
        """Only a language that `analyzers` does not suit need replace this."""
        analysis.cover(part, paths, self.analyzers(part.site(analysis.site)))

    def trials(self, site: Site) -> Sequence[Trial]:
        """They are run as a build is. It may raise `Unavailable`, with the cure."""
        return ()

    def readable(self, folder: Path) -> Sequence[Path]:
        """What the sandbox must show, even under /tmp: a toolchain's home, an environment."""
        return ()

    def writable(self, folder: Path) -> Sequence[Path]:
        """Caches outside the project that exist. Only data: never a folder with programs or
        settings that would later run outside the sandbox, nor one that the project names."""
        return ()

    def is_code(self, path: str) -> bool:
        return PurePosixPath(path).suffix.lower() in self.suffixes

    def is_configuration(self, path: str) -> bool:
        name = PurePosixPath(path).name
        return name in self.manifests or any(fnmatchcase(name, g) for g in self.configuration)

    def claims(self, path: str) -> bool:
        return self.is_code(path) or self.is_configuration(path)

    def has_manifest(self, folder: Path) -> bool:
        return any((folder / name).is_file() for name in self.manifests)


@cache
def languages() -> dict[str, Language]:
    """C++ comes first, and so keeps its tests' names when another language joins it."""
    found = loaded("languages", _language)
    return dict(sorted(found.items(), key=lambda pair: pair[0] != "cpp"))


def _language(entry: Entry) -> Language:
    language = entry.instance(Language)  # type: ignore[type-abstract]
    for name in ("title", "manifests", "suffixes"):
        value = getattr(language, name, None)
        if not value or isinstance(value, str) != (name == "title"):
            raise entry.fault(f"has no proper `{name}`")
    return language
