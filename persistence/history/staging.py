"""What a snapshot has to change in its index, to match the project's files."""

import hashlib
import json
import os
import stat
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

from persistence.errors import StorageError
from persistence.git import Git, no_pulse, split
from persistence.listing import list_files

UNTRACKED_FILE_BYTES = 16 * 2**20  # Keeps core dumps and data sets out of the store.
UNTRACKED_TOTAL_BYTES = 2 * 2**30  # Of one snapshot: keeps a folder of data from filling the disk.
NOTE = "listed"  # In the store. It spares the next snapshot a reading of the index.


class Pending(NamedTuple):
    gone: set[bytes]
    fresh: dict[bytes, os.stat_result]  # To be stored anew.
    note: str  # For `NOTE`, once the index has these changes.


def pending(git: Git, included: list[bytes]) -> Pending:
    """`included` are wanted even if they are ignored."""
    quiet = replace(git, pulse=no_pulse)  # The pulse belongs to this thread.
    with ThreadPoolExecutor() as pool:
        comparing = pool.submit(quiet, "diff-files", "-z", "--name-only")
        listing = list_files(git.tree, git.tree, git.pulse)
        wanted = listing.tracked + listing.untracked + included
        digest = hashlib.sha1(b"\0".join(wanted)).hexdigest()
        new, unwanted = _against_index(git, wanted, digest)
    touched = set(split(comparing.result())) - unwanted
    found = dict(_storable(git, new | touched))
    sizes = {path: info.st_size for path, info in found.items()}
    untracked = sizes.keys() & listing.untracked
    big = {path for path in untracked if sizes[path] > UNTRACKED_FILE_BYTES}
    if sum(sizes[path] for path in untracked - big) > UNTRACKED_TOTAL_BYTES:
        raise StorageError(
            f"{git.tree} has over {UNTRACKED_TOTAL_BYTES >> 30} GiB of untracked files. "
            "List the folders that hold no source in .gitignore."
        )
    fresh = sizes.keys() - big
    left_out = [os.fsdecode(path) for path in (new | touched) - fresh]
    stored = {path: found[path] for path in sorted(fresh)}
    return Pending(unwanted | (touched - fresh), stored, json.dumps({digest: left_out}))


def _against_index(git: Git, wanted: list[bytes], digest: str) -> tuple[set[bytes], set[bytes]]:
    """The paths that the index lacks, and those that it has too many."""
    note = git.store / NOTE
    known = note.exists() and (git.store / "index").exists()
    if known and digest in (left_out := json.loads(note.read_bytes())):
        return set(map(os.fsencode, left_out[digest])), set()  # The same list as the last time.
    held = set(split(git("ls-files", "-z")))
    return set(filterfalse(held.__contains__, wanted)), held.difference(wanted)


def _storable(git: Git, paths: set[bytes]) -> Iterator[tuple[bytes, os.stat_result]]:
    """Those that are links or readable files."""
    root = bytes(git.tree) + b"/"

    @cache
    def behind_link(folder: bytes) -> bool:
        return bool(folder) and (
            os.path.islink(root + folder) or behind_link(folder.rpartition(b"/")[0])
        )

    for count, path in enumerate(paths, 1):
        if count % 10_000 == 0:
            git.pulse()
        try:
            info = os.lstat(root + path)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
        readable = stat.S_ISREG(info.st_mode) and os.access(root + path, os.R_OK)
        if (readable or stat.S_ISLNK(info.st_mode)) and not behind_link(path.rpartition(b"/")[0]):
            yield path, info
