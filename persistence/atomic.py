"""Writes a file all at once, so that no reader and no kill ever leaves half of it."""

import os
import tempfile
from pathlib import Path


def put(path: Path, text: str) -> None:
    """Write a small file, unless it already holds `text`. A reader never sees half of it."""
    if not (path.exists() and path.read_bytes() == text.encode()):
        draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
        draft.write_text(text)
        draft.replace(path)


def write_private(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:  # Mode 0600.
        file.write(f"{text}\n")
    os.replace(file.name, path)
