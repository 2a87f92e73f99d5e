"""The compile database: how each source file is compiled."""

import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from toolchain.cpp.system import BuildSystem
from toolchain.findings import Tree
from toolchain.own import write_own
from toolchain.profile import Site, Unavailable

FILE = "compile_commands.json"
MISSING = (
    f"There is no compile database ({FILE}). CMake and Meson write one once the project "
    "configures, and a build shows why it does not; for other builds, `bear` makes one."
)


@dataclass(frozen=True)
class Unit:
    directory: str
    file: str
    command: str

    @property
    def arguments(self) -> list[str]:
        return shlex.split(self.command)


Database = dict[str, Unit]  # By path, which is relative for a file of the project.


def read_database(site: Site, system: BuildSystem | None) -> Database:
    """Configures if need be. A file that is compiled twice goes by its first command."""
    path = system.compile_commands() if system else None
    if path is None:
        raise Unavailable(MISSING)
    tree, database = Tree(site.root, site.build_root), Database()
    try:
        for entry in json.loads(path.read_text(errors="replace")):
            file = os.path.normpath(os.path.join(entry["directory"], entry["file"]))
            command = entry.get("command") or shlex.join(entry["arguments"])
            if place := tree.place(file):
                database.setdefault(place.path, Unit(entry["directory"], file, command))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Unavailable(f"Cannot read {path} ({error!r}). Have it written again.") from error
    if not database:
        raise Unavailable(MISSING)
    return database


def save(units: list[Unit], folder: Path) -> None:
    write_own(folder / FILE, json.dumps([vars(unit) for unit in units]))


def own_folder(site: Site, name: str) -> Path:
    """Under the build root. A command could put a link there, to have us write elsewhere."""
    folder = site.root.resolve() / site.build_root.relative_to(site.root) / name
    if folder.resolve() != folder:
        raise Unavailable(f"{folder} is, or is behind, a link. Remove the link.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder
