"""air.log: what went wrong, a line each, for people."""

import os
import time
from contextlib import suppress
from pathlib import Path

from persistence.layout import home

FILE_BYTES = 2**20  # Then it becomes air.log.1, in place of the one before.
LINE_CHARACTERS = 1000


def folder() -> Path:
    return home() / "logs"


def files() -> list[Path]:
    """The older one first."""
    return [folder() / "air.log.1", folder() / "air.log"]


def make_folder(path: Path) -> None:
    for each in (home(), folder(), path):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)


def append(who: str, text: str) -> None:
    older, current = files()
    make_folder(folder())
    with suppress(FileNotFoundError):  # There is none yet, or another process has just moved it.
        if current.stat().st_size > FILE_BYTES:
            os.replace(current, older)
    line = " ".join(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {who}: {text}".split())
    with current.open("ab", buffering=0) as file:  # One write, so that lines never interleave.
        file.write(line[:LINE_CHARACTERS].encode(errors="replace") + b"\n")
