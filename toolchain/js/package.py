"""A package.json: its scripts, and the manager that runs them."""

import json
import re
from pathlib import Path

from persistence.text import read_text
from toolchain.suites.audit import table

LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}
IDLE = re.compile(r"(?:(?:echo\b[^&|;]*|true|exit \d|:)[&|; ]*)*")


def cure_for(program: str) -> str:
    """Node or a manager, if it is missing."""
    return "Install Node.js." if program in ("node", "npm") else f"Run `npm install -g {program}`."


class Package:
    def __init__(self, text: str) -> None:
        """Raises `ValueError` if it is not JSON."""
        self.document = table(json.loads(text or "{}"))
        scripts = table(self.document, "scripts").items()
        self.scripts = {name: str(s).strip() for name, s in scripts if not IDLE.fullmatch(str(s))}

    @classmethod
    def at(cls, folder: Path) -> "Package":
        return cls(read_text(folder / "package.json"))

    def manager(self, folder: Path) -> str:
        named = str(self.document.get("packageManager", "")).partition("@")[0]
        locked = (
            m for f in (folder, *folder.parents) for k, m in LOCKS.items() if (f / k).exists()
        )
        return named if named in LOCKS.values() else next(locked, "npm")

    def reached_from(self, *names: str) -> dict[str, str]:
        """These scripts, their hooks, and those that they run."""
        found: dict[str, str] = {}
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()) in self.scripts and name not in found:
                found[name] = self.scripts[name]
                waiting += [f"pre{name}", f"post{name}", *re.findall(r"[\w:.-]+", found[name])]
        return found
