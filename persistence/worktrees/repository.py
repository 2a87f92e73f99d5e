"""Gives a worktree a git repository that reads like the user's, which is never written to."""

import os
import shutil
from pathlib import Path

from persistence.git import Git, Pulse, create_repository
from persistence.listing import is_repository

COPIED = ("config", "index", "shallow", "info/exclude", "info/attributes", "info/sparse-checkout")
# Added to the user's settings, where the last value counts.
OWN_SETTINGS = b"\n[core]\nbare = false\nworktree = ..\n[gc]\nauto = 0\n"
PLAIN_REFS = b"[extensions]\nrefStorage = files\n"


def mirror_repository(source: Path, copy: Path, pulse: Pulse) -> None:
    """If `source` is the top of one. Objects are borrowed; refs and the index are copied."""
    store = copy / ".git"
    if store.is_dir() and not store.is_symlink():
        shutil.rmtree(store)
    store.unlink(missing_ok=True)
    git = Git(source / ".git", source, pulse)
    if not (git.store.exists() and is_repository(git)):
        return
    asked = (word for name in ("objects", *COPIED) for word in ("--git-path", name))
    answers = git("rev-parse", *asked).splitlines()
    objects, *files = (source / os.fsdecode(line) for line in answers)
    create_repository(store)
    (store / "objects/info").mkdir()
    (store / "objects/info/alternates").write_bytes(bytes(objects) + b"\n")
    originals = dict(zip(COPIED, files, strict=True))
    originals |= {half.name: half for half in originals["index"].parent.glob("sharedindex.*")}
    for name, file in originals.items():
        if file.is_file():
            shutil.copyfile(file, store / name)
    with (store / "config").open("a+b") as config:
        config.seek(0)
        config.write(OWN_SETTINGS + PLAIN_REFS * (b"refstorage" in config.read().lower()))
    (store / "packed-refs").write_bytes(git("for-each-ref", "--format=%(objectname) %(refname)"))
    branch = git("branch", "--show-current")
    head = b"ref: refs/heads/" + branch if branch.strip() else git("rev-parse", "HEAD")
    (store / "HEAD").write_bytes(head)
