"""Finds the project's scripts that a hook names. A model could edit them, so they are pinned."""

import os
import re
from pathlib import Path

PROJECT_DIR = re.compile(r"""["']?\$\{?(?:CLAUDE|AIR)_PROJECT_DIR\}?["']?""")
WORD = re.compile(r"""[^\s"'`;|&<>(){}\[\],=]+""")
QUOTED = re.compile(r"""(?=["']([^"'\n]+)["'])""")
SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".jq")
SCRIPT_BYTES = 2**20


def from_root(text: str) -> str:
    """With `.` for the variables that name the project."""
    return PROJECT_DIR.sub(lambda found: '".' if found[0].count('"') == 1 else ".", text)


def scripts_named(text: str, root: Path) -> dict[str, bytes]:
    """By their paths in the project."""
    text, scripts = from_root(text), {}
    for word in dict.fromkeys([*WORD.findall(text), *QUOTED.findall(text)]):
        named = os.path.normpath(os.path.join(root, os.path.expanduser(word)))
        file = Path(os.path.realpath(named) if os.path.isfile(named) else "/")
        if file.is_relative_to(root) and file.is_file() and file.stat().st_size <= SCRIPT_BYTES:
            content = file.read_bytes() if os.access(file, os.R_OK) else b""
            if file.suffix in SUFFIXES or content.startswith(b"#!"):
                own = Path(named) if Path(named).is_relative_to(root) else file  # A link may move.
                scripts[str(own.relative_to(root))] = content
    return scripts
