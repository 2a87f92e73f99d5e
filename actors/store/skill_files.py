"""The files that come with a skill. None lies outside its folder, or is private."""

import os
import shutil
from itertools import islice
from pathlib import Path

from persistence.layout import Project
from persistence.secrets import may_hold_secrets
from persistence.settings.skills import Skill
from persistence.text import decode
from tools.guard.paths import is_private

# The store answers nobody while it lists or copies.
MOST_FILES = 200
FILE_BYTES = 2**20
COPIES = ".air/skill-copies"  # Commands can read .air, and cannot change it.


def files_of(project: Project, skill: Skill) -> list[str]:
    names = []
    for folder, inner, files in islice(os.walk(skill.folder), MOST_FILES):
        inner[:] = sorted(name for name in inner if not name.startswith((".", "__pycache__")))
        names += [os.path.relpath(f"{folder}/{file}", skill.folder) for file in sorted(files)]
    shown = (n for n in names if n.lower() != "skill.md" and _located(project, skill, n))
    return list(islice(shown, MOST_FILES))


def file_text(project: Project, skill: Skill, name: str) -> str | None:
    if (file := _located(project, skill, name)) is None:
        return None
    try:
        text = decode(file.read_bytes())
    except OSError as error:
        return f"[It cannot be read: {error.strerror}.]"
    return text.plain if text else "[It is not text.]"


def runnable_folder(project: Project, skill: Skill, files: list[str]) -> Path:
    """The skill's own, or a fresh copy where the sandbox hides that."""
    if not is_private(project.root, os.path.realpath(skill.folder)):
        return skill.folder
    copy = project.root.resolve() / COPIES / skill.name
    if copy.resolve() != copy:
        raise OSError(f"{copy} leads through a link")
    if copy.exists():
        shutil.rmtree(copy)
    copy.mkdir(parents=True)
    (copy / ".gitignore").write_text("*\n")
    for name in files:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(skill.folder / name, copy / name)
    return copy


def _located(project: Project, skill: Skill, name: str) -> Path | None:
    folder = skill.folder.resolve()
    file = Path(os.path.realpath(folder / name))
    if not (file.is_relative_to(folder) and os.path.isfile(file)) or may_hold_secrets(file.name):
        return None
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    # All of the user's own skills lie in a private place.
    private = not skill.users_own and is_private(project.root, str(file))
    return None if hidden or private or file.stat().st_size > FILE_BYTES else file
