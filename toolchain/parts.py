"""The parts of a project: which language is built and tested in which folder."""

from __future__ import annotations

import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from persistence.errors import ConfigError
from persistence.layout import PROJECT_FILE
from toolchain.language import Language, languages
from toolchain.own import own_folder
from toolchain.paths import TEST_WORDS, is_vendored

if TYPE_CHECKING:
    from persistence.settings.project_file import BuildSettings
    from toolchain.profile import Site

DEPTH = 2  # As `web` and `apps/web`. To look deeper would slow every build of a big project.
FOLDERS_SEARCHED = 2000  # For one file of a language, or one test.
NOT_OURS = re.compile(
    r"\..*|node_modules|__pycache__|site-packages|subprojects|contrib|vendored|vcpkg\w*|dist|out"
    r"|target|(cmake-|_)?build([-_].*)?|bazel-.*|docs?|examples?|samples?|demos?|fixtures|templates",
    re.IGNORECASE,
)
GENERATED_MARKS = frozenset({"CMakeCache.txt", "meson-private", "pyvenv.cfg", "CACHEDIR.TAG"})
LICENCE = re.compile(r"LICEN[CS]E|COPYING", re.IGNORECASE)


class Part(NamedTuple):
    folder: str  # Empty for the root.
    key: str  # The name of its language's entry point.
    label: str = ""  # Goes before the names of its tests. The root's first part needs none.

    @property
    def language(self) -> Language:
        return languages()[self.key]

    @property
    def title(self) -> str:
        return self.label or self.key

    def holds(self, path: str) -> bool:
        return not self.folder or f"{path}/".startswith(f"{self.folder}/")

    def inner(self, path: str) -> str:
        return path[len(self.folder) + 1 :] if self.folder else path

    def outer(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.folder, path)) if path and self.folder else path

    def exists(self, project: Site) -> bool:
        """An earlier tree may lack it."""
        if not self.label and self.key == "cpp":
            return bool(project.settings.command or self.language.is_present(project.root))
        return self.language.has_manifest(project.root / self.folder)

    def site(self, project: Site) -> Site:
        if not self.label:
            return project
        return replace(
            project,
            root=project.root / self.folder,
            build_root=own_folder(project.build_root, f"part-{self.label.replace('/', '+')}"),
            origin=project.origin and project.origin / self.folder,
            settings=project.settings.model_copy(update={"command": ""}),
        )


def parts_of(root: Path, settings: BuildSettings) -> list[Part]:
    """Outer folders come first."""
    if settings.parts:
        return _labelled(list(_declared(root, settings.parts, bool(settings.command))))
    if settings.command:
        return [Part("", "cpp")]
    return found_in(root)


def found_in(root: Path) -> list[Part]:
    names = _entries(root)
    at_root = [Part("", key) for key in _present(root, names)]
    # A Makefile may only hold shortcuts for another language's commands.
    parts = [p for p in at_root if len(at_root) == 1 or has_code(root, p.language)] or at_root[:1]
    for folder, inside in _own_folders(root, names, has_build=bool(parts)):
        for key in _present(root / folder, inside):
            part = Part(folder, key)
            if not is_included(root, part, parts) and has_code(root / folder, part.language):
                parts.append(part)
    if len(at_root) == 1 and len(parts) > 1 and not has_code(root, parts[0].language):
        del parts[0]
    if len(parts) > 1 and not parts[0].folder and parts[0].language.has_tests(root):
        # Packaging and helpers could vouch for nothing, and would only ask to be set up.
        parts[1:] = [part for part in parts[1:] if part.language.has_tests(root / part.folder)]
    return _labelled(parts)


def is_included(root: Path, part: Part, parts: Sequence[Part]) -> bool:
    """Whether building `parts` builds that one."""
    return any(
        one.folder == part.folder or one.language.includes(root / one.folder, root / part.folder)
        for one in parts
        if one.key == part.key and one.holds(part.folder)
    )


def owner(path: str, parts: Sequence[Part]) -> Part | None:
    """The innermost part that is in the file's language, or else just the innermost."""
    around = sorted((part for part in parts if part.holds(path)), key=lambda p: -len(p.folder))
    return next((p for p in around if p.language.claims(path)), around[0] if around else None)


def has_code(folder: Path, language: Language) -> bool:
    return has_file(folder, lambda _, name: language.is_code(name))


def has_file(folder: Path, wanted: Callable[[Path, str], bool]) -> bool:
    """`wanted` gets a folder and a file's name. A project too big to search is said to have one."""
    waiting, searched = deque([folder]), 0
    while waiting and (searched := searched + 1) <= FOLDERS_SEARCHED:
        entries = _entries(here := waiting.popleft())
        if here == folder or (GENERATED_MARKS.isdisjoint(entries) and ".git" not in entries):
            if any(wanted(here, name) for name, is_folder in entries.items() if not is_folder):
                return True
            waiting += [here / name for name in _inner(entries)]
    return bool(waiting)


def mentions(file: Path, pattern: re.Pattern[bytes]) -> bool:
    return file.is_file() and os.access(file, os.R_OK) and bool(pattern.search(file.read_bytes()))


def _present(folder: Path, names: Mapping[str, bool]) -> list[str]:
    return [
        key
        for key, language in languages().items()
        if any(names.get(name) is False for name in language.manifests)
        and language.is_present(folder)
    ]


def _own_folders(
    root: Path, names: dict[str, bool], has_build: bool
) -> Iterator[tuple[str, dict[str, bool]]]:
    """With their entries. Not what is generated, ignored, a test's data or someone else's."""
    ignored, waiting = _ignored(root), deque([("", names)])
    manifests = {name for language in languages().values() for name in language.manifests}
    while waiting:
        parent, entries = waiting.popleft()
        for name in _inner(entries):
            folder = f"{parent}/{name}" if parent else name
            if name.lower() in TEST_WORDS or any(
                fnmatchcase(folder if "/" in line else name, line.lstrip("/")) for line in ignored
            ):
                continue
            inside, deepest = _entries(f"{root}/{folder}"), folder.count("/") + 1 == DEPTH
            if deepest and manifests.isdisjoint(inside):  # Most are, in a big project.
                continue
            foreign = ".git" in inside or (has_build and any(map(LICENCE.match, inside)))
            if not foreign and GENERATED_MARKS.isdisjoint(inside):
                yield folder, inside
                if not deepest:
                    waiting.append((folder, inside))


def _ignored(root: Path) -> list[str]:
    file = root / ".gitignore"
    lines = file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []
    lines = [line.strip().rstrip("/") for line in lines]
    return [line for line in lines if line.strip("/*") and not line.startswith(("#", "!", "*."))]


def _entries(folder: Path | str) -> dict[str, bool]:
    """Each name, and whether it is a folder that is no link."""
    try:
        with os.scandir(folder) as entries:
            return {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    except (PermissionError, FileNotFoundError):  # Nothing could be built there.
        return {}


def _inner(entries: Mapping[str, bool]) -> list[str]:
    folders = (name for name, is_folder in entries.items() if is_folder)
    return sorted(n for n in folders if not (NOT_OURS.fullmatch(n) or is_vendored(f"{n}/")))


def _declared(root: Path, parts: Mapping[str, list[str]], has_command: bool) -> Iterator[Part]:
    for given, keys in parts.items():
        folder = PurePosixPath(given.replace("\\", "/"))
        for key in keys:
            part = Part("/".join(folder.parts), key)
            if folder.is_absolute() or ".." in folder.parts:
                fault = "is outside the project"
            elif key not in languages():
                fault = f"names `{key}`, but the installed languages are {', '.join(languages())}"
            elif part.language.has_manifest(root / folder) or (
                has_command and part == ("", "cpp", "")
            ):
                yield part
                continue
            else:
                fault = f"has no {' or '.join(part.language.manifests)}"
            raise ConfigError(f"{PROJECT_FILE}: `build.parts`: {given} {fault}. Correct it.")


def _labelled(parts: list[Part]) -> list[Part]:
    parts = sorted(dict.fromkeys(parts), key=lambda part: len(PurePosixPath(part.folder).parts))
    wanted = Counter(part.folder or part.key for part in parts)

    def label(part: Part) -> str:
        if not part.folder:
            return "" if part == parts[0] else part.key
        return part.folder if wanted[part.folder] == 1 else f"{part.folder}({part.key})"

    return [part._replace(label=label(part)) for part in parts]
