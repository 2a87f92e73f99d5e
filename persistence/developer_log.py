"""The developer log. An age file cannot be appended to, so each write is a whole small file."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyrage

from persistence import log_keys, logs

Record = dict[str, Any]
KEPT_SECONDS = 7 * 24 * 3600
KEPT_BYTES = 32 * 2**20
BLOCK_BYTES = 4096  # What the smallest file takes of a disk.


def folder() -> Path:
    return logs.folder() / "developer"


def write(records: Sequence[Record]) -> None:
    logs.make_folder(folder())
    lines = "".join(json.dumps(record) + "\n" for record in records)
    recipients = [log_keys.own_recipient(), *log_keys.added_recipients()[0]]
    sealed = pyrage.encrypt(lines.encode(), recipients)
    # With the time and size in the name, pruning needs only a listing.
    draft = folder() / f"{time.time_ns()}-{os.getpid()}-{len(sealed)}.draft"
    draft.write_bytes(sealed)
    draft.rename(draft.with_suffix(".age"))
    prune()


def prune() -> None:
    oldest, room = (time.time() - KEPT_SECONDS) * 1e9, KEPT_BYTES
    for name in sorted(os.listdir(folder()) if folder().exists() else (), reverse=True):
        parts = name.partition(".")[0].split("-")
        if len(parts) == 3 and "".join(parts).isdecimal() and all(parts):
            room -= (int(parts[2]) // BLOCK_BYTES + 1) * BLOCK_BYTES
            if room < 0 or int(parts[0]) < oldest:
                (folder() / name).unlink(missing_ok=True)


def read(key: Path | None = None, source: Path | None = None) -> Iterator[Record]:
    """The oldest segment first. One that cannot be read gives a record that says so."""
    prune()
    segments = sorted((source or folder()).glob("*.age"))
    identities = log_keys.identities(key or log_keys.key_file()) if segments else []
    for segment in segments:
        try:
            lines = pyrage.decrypt(segment.read_bytes(), identities).splitlines()
            yield from [dict(json.loads(line)) for line in lines]
        except FileNotFoundError:  # Pruned meanwhile.
            continue
        except (pyrage.DecryptError, OSError, ValueError, TypeError) as error:
            text = f"{segment.name} cannot be read: {error}"
            yield {"time": time.time(), "process": "log", "level": "ERROR", "text": text}
