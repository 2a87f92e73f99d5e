"""The rule files that apply to an agent, kept current at the cost of a few `stat` calls."""

import os
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from persistence.errors import ConfigError
from persistence.settings.frontmatter import read_document
from persistence.text import decode, printable
from tools.guard.paths import is_private
from tools.masking import mask
from tools.patterns import Pattern, from_glob
from tools.tool import ToolError

RULE_FILES = ("agents.md", "claude.md")
RULE_FOLDERS = (".air/shared/rules", ".claude/rules")
TERMS_FILE = "CONTEXT.md"  # In the root.
FILE_BYTES = 2**20  # Keeps a stranger's file from filling memory.
SETTLED_SECONDS = 2  # A younger file may change again without a new time.

Value = TypeVar("Value")


class Rules:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[str, tuple[object, list[str]]] = {}
        self._files: dict[str, tuple[object, tuple[str, list[Pattern]]]] = {}

    def current(self, files: Collection[str], folders: Collection[str]) -> dict[str, str]:
        """File -> text, for an agent that has touched these files, which are in these folders."""
        texts: dict[str, str] = {}  # Text -> file; one is often a link to the other.
        for folder in (*RULE_FOLDERS, ".claude", "", *sorted(folders)):
            for name in self._cached(self._listings, folder, self._list) or ():
                text, globs = self._cached(self._files, name, self._read) or ("", [])
                if not globs or any(g.find(file) is not None for g in globs for file in files):
                    texts.setdefault(text, name)
        if terms := self._cached(self._files, TERMS_FILE, self._read):
            texts.setdefault(terms[0], TERMS_FILE)
        return {printable(name): text for text, name in texts.items() if text}

    def _cached(
        self, cache: dict[str, tuple[object, Value]], name: str, load: Callable[[str], Value]
    ) -> Value | None:
        try:
            info = os.stat(f"{self.root}/{name}")
            stamp = info.st_ino, info.st_size, info.st_ctime_ns
            if name not in cache or cache[name][0] != stamp:
                settled = time.time() - info.st_ctime > SETTLED_SECONDS
                cache[name] = stamp if settled else None, load(name)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return cache[name][1]

    def _list(self, folder: str) -> list[str]:
        def is_rule(name: str) -> bool:
            if folder in RULE_FOLDERS:
                return name.endswith(".md") and not name.startswith(".")
            return name in RULE_FILES

        place = self.root / folder
        names = os.listdir(place) if os.access(place, os.R_OK) else []
        return [
            os.path.join(folder, name) for name in sorted(n for n in names if is_rule(n.lower()))
        ]

    def _read(self, name: str) -> tuple[str, list[Pattern]]:
        """Its text, and the globs of its `paths`."""
        text = project_text(self.root, name)
        if os.path.dirname(name) not in RULE_FOLDERS or not text.startswith("---"):
            return text, []
        try:
            document = read_document(self.root / name)
            paths = document.fields.get("paths", [])
            globs = paths.split() if isinstance(paths, str) else map(str, paths)
            return mask(document.body), [from_glob(glob.rstrip(",")) for glob in globs]
        except (ConfigError, ToolError):  # A fault in its form must not drop a rule.
            return text, []


def project_text(root: Path, name: str) -> str:
    """Empty for what is no text file, or links to a private place."""
    file = root / name
    if not file.is_file() or is_private(root, os.path.realpath(file)):
        return ""
    try:
        with file.open("rb") as source:
            text = decode(source.read(FILE_BYTES))
    except PermissionError:
        return f"[{name} cannot be read, for lack of permission. Tell the user.]"
    return mask(text.plain).strip() if text else ""
