"""A project's own files, as opposed to what is installed in it."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from persistence.layout import INSTALLED_MARKS

LIBRARIES = frozenset({"node_modules", "site-packages", "dist-packages", ".air"})
TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "__snapshots__", "testdata", "spec"})


def own_files(root: Path) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if _is_own(Path(folder, name)))
        yield from (str(Path(folder, name).relative_to(root)) for name in sorted(names))


def is_library(path: str) -> bool:
    return os.path.isabs(path) or not LIBRARIES.isdisjoint(PurePosixPath(path).parts)


def in_test_folder(path: str) -> bool:
    return not TEST_FOLDERS.isdisjoint(PurePosixPath(path.lower()).parent.parts)


def _is_own(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in LIBRARIES:
        return False
    return not any(os.path.exists(folder / mark) for mark in INSTALLED_MARKS)
