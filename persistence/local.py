"""Sets up `.air/local` as a git repository: the snapshot store, which `git clean -xdf` skips."""

import os

from persistence.atomic import put
from persistence.errors import StorageError
from persistence.git import Git, create_repository, no_pulse
from persistence.layout import Project
from persistence.listing import OWN_STATE, enclosing_repository

CONFIG = """\
[core]
repositoryFormatVersion = 0
looseCompression = 1
quotePath = false
protectNTFS = false
[gc]
auto = 0
"""
# Outranks every .gitattributes, so that the store holds exact bytes.
ATTRIBUTES = "* -text -filter -ident !eol !working-tree-encoding !diff\n"
EXCLUDED = "\n".join(OWN_STATE).encode()


def prepare_local(project: Project) -> None:
    """Create `.air/local`, and keep it out of the user's `git status`."""
    store = project.local / ".git"
    try:
        store.mkdir(mode=0o700, parents=True, exist_ok=True)
        create_repository(store)
        put(store / "config", CONFIG)
        put(store / "info/attributes", ATTRIBUTES)
        # This covers a repository that is made later, or that we cannot write to.
        if not (ignore := project.local.parent / ".gitignore").exists():
            put(ignore, "/local/\n/build/\n/.gitignore\n")
    except OSError as error:
        raise StorageError(
            f"Cannot write to {project.local} ({error.strerror}). "
            "Make the project's folder writable, or work in a copy of it."
        ) from error
    if not os.access(store, os.W_OK):
        raise StorageError(f"{project.local} is read-only or someone else's. Make it writable.")
    _exclude(project)


def _exclude(project: Project) -> None:
    """Unlike `.air/.gitignore`, the repository's own list outlasts `git clean -xdf`."""
    if not (top := enclosing_repository(project.root)):
        return
    try:
        place = Git(top / ".git", top, no_pulse)("rev-parse", "--git-path", "info/exclude")
        exclude = top / os.fsdecode(place.removesuffix(b"\n"))
        if not (exclude.exists() and EXCLUDED in exclude.read_bytes()):
            exclude.parent.mkdir(exist_ok=True)
            with exclude.open("ab") as file:
                file.write(b"\n%s\n" % EXCLUDED)
    except (OSError, StorageError):
        return  # A read-only or dangling `.git`, for which `.air/.gitignore` has to do.
