"""The three-way merge of one file."""

import stat
import tempfile
from pathlib import Path
from typing import NamedTuple

from persistence.errors import StorageError
from persistence.git import Git
from persistence.history.states import ABSENT, State, content_of, keep

LABELS = ("-L", "checkout", "-L", "base", "-L", "task")
MARKER = b"\n<<<<<<< checkout"


class Merged(NamedTuple):
    state: State  # After a conflict: with markers, or `theirs` where there can be none.
    clean: bool


def merge_file(store: Git, ours: State, base: State, theirs: State) -> Merged:
    if ours in (base, theirs):
        return Merged(theirs, True)
    regular = stat.S_ISREG(ours.mode) and stat.S_ISREG(theirs.mode)
    if not regular or stat.S_ISLNK(base.mode):
        return Merged(theirs, False)
    mode = theirs.mode if ours.mode == base.mode else ours.mode
    if base.blob in (ours.blob, theirs.blob):
        return Merged(State(mode, theirs.blob if ours.blob == base.blob else ours.blob), True)
    contents = [b"" if side == ABSENT else content_of(store, side) for side in (ours, base, theirs)]
    with tempfile.TemporaryDirectory(prefix="air-") as folder:
        files = [Path(folder, str(number)) for number in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(content)
        try:
            store("merge-file", *LABELS, *map(str, files))
            clean = True
        except StorageError:  # Git's way to report a conflict, or a binary file.
            clean = False
        merged = files[0].read_bytes()
    if not clean and merged == contents[0]:
        return Merged(theirs, False)
    return Merged(State(mode, keep(store, merged)), clean)


def adds_markers(store: Git, before: State, after: State) -> bool:
    """Whether a change to a file brings in a conflict of `merge_file` that is not settled."""

    def count(state: State) -> int:
        return (b"\n" + content_of(store, state)).count(MARKER)

    if ABSENT in (before, after):
        return False
    return (markers := count(after)) > 0 and markers > count(before)
