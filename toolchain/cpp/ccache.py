"""ccache in air's own trees, with hits between copies of a project."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from persistence.text import read_text

OWN_PATH = re.compile(r"^(?!.*__LINE__).*\b__FILE__\b", re.MULTILINE)


def program() -> str | None:
    return shutil.which("ccache")


def sharing_flag(root: Path) -> str:
    """Keeps the root out of debug information, or gdb would show another copy's source."""
    return f"-fdebug-prefix-map={root}=."


def sharing_environment(root: Path) -> dict[str, str]:
    """The compiler then gets, and prints, paths relative to the folder that it runs in."""
    return {"CCACHE_BASEDIR": str(root)}


def needs_absolute_paths(sources: Iterable[Path]) -> bool:
    """Tests often find their data by `__FILE__`, which sharing makes relative."""
    return any("__FILE__" in text and OWN_PATH.search(text) for text in map(read_text, sources))
