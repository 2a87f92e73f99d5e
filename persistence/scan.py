"""Gathers the metadata of a whole tree, breadth first. It opens none of the project's files."""

import json
import os
import time
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from persistence.atomic import put
from persistence.layout import Project

SECONDS = 15.0
NAMES_KEPT = 40  # Of one folder's files; the rest are only counted.
ENTRIES_PER_LOOK = 4096  # At the clock, so that one huge folder cannot outlast the limit.
SETTLED_NANOSECONDS = 2 * 10**9  # A younger folder may change again without a new time.
NOT_ENTERED = (".git", ".hg", ".svn", ".air")
CACHE = "state/scan-1.json"


class Folder(NamedTuple):
    stamp: str  # Changes with its entries. Empty if it has to be read again anyway.
    folders: list[str]
    names: list[str]
    suffixes: dict[str, int]  # Of all its files, links included.


@dataclass
class Scan:
    folders: dict[str, Folder] = field(
        default_factory=dict
    )  # The shallowest first; "" is the root.
    unreadable: list[str] = field(default_factory=list)
    reread: int = 0  # Folders that were new or had changed.
    complete: bool = True

    @property
    def files(self) -> int:
        return sum(sum(folder.suffixes.values()) for folder in self.folders.values())


def scan_project(project: Project, seconds: float = SECONDS) -> Scan:
    """A folder that is as the last scan found it costs one `stat`."""
    deadline, known = time.monotonic() + seconds, _cached(project)
    scan, waiting = Scan(), deque([""])
    while waiting and scan.complete:
        name = waiting.popleft()
        path = f"{project.root}/{name}"
        try:
            stamp, folder = _stamp(path), known.get(name)
            if not (stamp and folder and folder.stamp == stamp):
                folder, scan.complete = _read(path, stamp, deadline)
                scan.reread += 1
        except OSError:
            scan.unreadable.append(name)
        else:
            scan.folders[name] = folder
            waiting += (f"{name}/{inner}" if name else inner for inner in folder.folders)
        if waiting and time.monotonic() >= deadline:
            scan.complete = False
    if scan.reread:  # After a partial scan, the next one gets further.
        (cache := project.local / CACHE).parent.mkdir(parents=True, exist_ok=True)
        put(cache, json.dumps(scan.folders if scan.complete else known | scan.folders))
    return scan


def _stamp(path: str) -> str:
    info = os.stat(path)
    settled = time.time_ns() - info.st_ctime_ns > SETTLED_NANOSECONDS
    return f"{info.st_ino}:{info.st_ctime_ns}" if settled else ""


def _read(path: str, stamp: str, deadline: float) -> tuple[Folder, bool]:
    """With whether there was time for all of it. Links are never followed."""
    folders, names, whole = [], [], True
    suffixes: dict[str, int] = {}
    with os.scandir(path) as entries:
        for count, entry in enumerate(entries, 1):
            if not entry.is_dir(follow_symlinks=False):
                names.append(name := entry.name)
                suffix = name[dot:].lower() if (dot := name.rfind(".")) > 0 else ""
                suffixes[suffix] = suffixes.get(suffix, 0) + 1
            elif entry.name not in NOT_ENTERED:
                folders.append(entry.name)
            if count % ENTRIES_PER_LOOK == 0 and time.monotonic() >= deadline:
                stamp, whole = "", False
                break
    names.sort()
    # A rare kind of file, such as a build file among sources, says the most.
    names.sort(key=lambda name: suffixes.get(name[name.rfind(".") :].lower(), 0))
    return Folder(stamp, sorted(folders), names[:NAMES_KEPT], suffixes), whole


def _cached(project: Project) -> dict[str, Folder]:
    try:
        rows = json.loads((project.local / CACHE).read_bytes())
        return {name: Folder(*row) for name, row in rows.items()}
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return {}  # It is only a cache, and this scan writes it anew.
