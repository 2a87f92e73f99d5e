"""Writes a file all at once, so that no reader, and no kill, ever meets half of it."""

import os
from pathlib import Path

PRIVATE = 0o600


def write_whole(path: Path, content: bytes, mode: int = 0o666, durable: bool = False) -> None:
    """A link at `path` is replaced, not followed. What is `durable` outlasts a power cut."""
    # With the dot, git does not take a draft that a kill has left for a broken ref.
    draft = path.with_name(f".air-{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def put(path: Path, text: str) -> None:
    """In UTF-8, unless it already holds `text`."""
    if not (path.exists() and path.read_bytes() == text.encode()):
        write_whole(path, text.encode())


def write_private(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(path, f"{text}\n".encode(), PRIVATE)
