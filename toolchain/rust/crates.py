"""Which crates a Cargo.toml leads to. Read from the files, as no process may be started yet."""

import os
import re
import tomllib
from glob import glob
from pathlib import Path
from typing import NamedTuple

PATH = re.compile(r"""\bpath\s*=\s*["']([^"']+)""")


class Crates(NamedTuple):
    members: set[Path]
    built: set[Path]  # With every dependency that is given by its path.


def crates_of(folder: Path) -> Crates:
    try:
        workspace = tomllib.loads(_manifest(folder)).get("workspace")
    except tomllib.TOMLDecodeError:  # The build reports it.
        workspace = None
    if not isinstance(workspace, dict):
        return Crates({folder}, _reached({folder}))
    globs = map(str, workspace.get("members", []))
    listed = {_joined(folder, path) for one in globs for path in glob(one, root_dir=folder)}
    excluded = [_joined(folder, str(path)) for path in workspace.get("exclude", [])]
    built = _reached({folder, *listed})
    return Crates({one for one in built if not any(map(one.is_relative_to, excluded))}, built)


def _reached(crates: set[Path]) -> set[Path]:
    found, waiting = set(), list(crates)
    while waiting:
        if (crate := waiting.pop()) not in found:
            found.add(crate)
            waiting += [_joined(crate, path) for path in PATH.findall(_manifest(crate))]
    return found


def _manifest(crate: Path) -> str:
    file = crate / "Cargo.toml"
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


def _joined(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(folder / path))
