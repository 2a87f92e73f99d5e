"""How the user likes the TUI. Commands set these, and ~/.air/ui.json keeps them."""

import json
import os
from dataclasses import asdict, dataclass
from typing import Self

from persistence.layout import home

CHOICES = {
    "hud": ("full", "essential", "minimal"),
    "language": ("en", "zh"),
    "theme": ("dark", "light"),
}


@dataclass
class Preferences:
    hud: str
    language: str
    theme: str

    @classmethod
    def load(cls) -> Self:
        locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
        background = os.environ.get("COLORFGBG", "").rpartition(";")[2]
        language, light = "zh" if locale.startswith("zh") else "en", background in ("7", "15")
        preferences = cls("essential", language, "light" if light else "dark")
        try:
            saved = dict(json.loads((home() / "ui.json").read_bytes()))
        except (OSError, ValueError, TypeError):  # Nothing in it is worth refusing to start for.
            saved = {}
        for name, allowed in CHOICES.items():
            if saved.get(name) in allowed:
                setattr(preferences, name, saved[name])
        return preferences

    def save(self) -> None:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        (home() / "ui.json").write_text(json.dumps(asdict(self)))
