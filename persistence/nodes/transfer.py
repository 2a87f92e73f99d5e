"""Moves a tree from one snapshot store to another, as the git objects that the other lacks."""

import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from bus.messages.nodes import Chunk, Pack
from persistence.errors import StorageError
from persistence.history.snapshots import Snapshots

CHUNK_BYTES = 2**20  # Other messages on the link wait no longer than one of these takes.
PACK_BYTES = 8 * 2**30  # Keeps the other side from filling the disk.
HASH = re.compile(r"[0-9a-f]{40}")


def chunk_of(snapshots: Snapshots, order: Pack) -> Chunk:
    tree = checked(order.tree) if order.tree else snapshots.take()
    have = [known for known in dict.fromkeys(order.have) if snapshots.holds(checked(known))]
    if not snapshots.holds(tree):
        raise StorageError(f"The snapshot {tree} is gone. Run the request again.")
    if tree in have:
        return Chunk(tree=tree, have=have, data=b"", size=0)
    file = snapshots.git.store / "outgoing" / "-".join([tree, *(known[:8] for known in have)])
    with _opened(snapshots, tree, have, file) as source:
        source.seek(order.offset)
        data, size = source.read(CHUNK_BYTES), os.fstat(source.fileno()).st_size
    if order.offset + len(data) >= size:
        file.unlink(missing_ok=True)
    return Chunk(tree=tree, have=have, data=data, size=size)


def receive(snapshots: Snapshots, first: Chunk, more: Callable[[Pack], Chunk], strict: bool) -> str:
    """Returns the tree. `strict` is for a stranger's, whose paths could lead anywhere."""
    tree = checked(first.tree)
    if first.size > PACK_BYTES:
        raise StorageError(f"The project has over {PACK_BYTES >> 30} GiB, too much for a node.")
    if first.size:
        with tempfile.NamedTemporaryFile(dir=snapshots.git.store) as file:
            file.write(first.data)
            while file.tell() < first.size:
                if not file.write(more(Pack(tree=tree, have=first.have, offset=file.tell())).data):
                    raise StorageError("The workspace arrived cut short. Run the request again.")
            file.flush()
            snapshots.git("unpack-objects", "-q", *["--strict"] * strict, feed=Path(file.name))
    snapshots.pin(tree)
    return tree


def checked(tree: str) -> str:
    if not HASH.fullmatch(tree):
        raise StorageError(f"{tree!r} names no tree.")
    return tree


def _opened(snapshots: Snapshots, tree: str, have: list[str], file: Path) -> BinaryIO:
    with suppress(FileNotFoundError):  # It is yet to be made, or another receiver is done with it.
        return file.open("rb")
    objects = snapshots.git("rev-list", "--objects", tree, *(f"^{known}" for known in have))
    # These offer the receiver's files as bases, so that a changed line costs only itself.
    bases = "".join(f"-{known}\n" for known in have).encode()
    file.parent.mkdir(exist_ok=True)
    draft = file.with_suffix(f".{os.urandom(4).hex()}")
    # One thread gives the same bytes each time, so a pack can be made again in mid-transfer.
    snapshots.git("pack-objects", "-q", "--stdout", "--threads=1", feed=bases + objects, into=draft)
    opened = draft.open("rb")
    draft.replace(file)
    return opened
