"""Snapshots that pruning must leave, because work that spans sessions is measured from them."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from persistence.atomic import write_private
from persistence.layout import Project


def keep_tree(project: Project, owner: str, tree: str) -> None:
    """An owner keeps one tree. An empty `tree` lets it go."""
    if not tree:
        _file(project, owner).unlink(missing_ok=True)
    elif tree != kept_tree(project, owner):
        write_private(_file(project, owner), tree)


def kept_tree(project: Project, owner: str) -> str:
    return _read(_file(project, owner))


def kept_trees(project: Project) -> set[str]:
    return {_read(file) for file in _folder(project).glob("*")}


def _read(file: Path) -> str:
    with suppress(FileNotFoundError):
        return file.read_text().strip()
    return ""


def _folder(project: Project) -> Path:
    return project.local / "state/kept-trees"


def _file(project: Project, owner: str) -> Path:
    return _folder(project) / hashlib.sha256(os.fsencode(owner)).hexdigest()
