"""How the user likes the TUI. Commands set these, and ~/.air/ui.json keeps them."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from persistence.errors import ConfigError
from persistence.layout import home
from persistence.settings.parsing import content_of, parse_json, place_of, unknown_key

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
    problems: list[str] = field(default_factory=list)  # Of the file.

    @classmethod
    def load(cls) -> Self:
        locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
        background = os.environ.get("COLORFGBG", "").rpartition(";")[2]
        language, light = "zh" if locale.startswith("zh") else "en", background in ("7", "15")
        preferences = cls("essential", language, "light" if light else "dark")
        try:
            saved, preferences.problems = _saved(home() / "ui.json")
        except ConfigError as error:  # Nothing in it is worth refusing to start for.
            saved, preferences.problems = {}, [str(error)]
        for name, value in saved.items():
            setattr(preferences, name, value)
        return preferences

    def save(self) -> None:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        (home() / "ui.json").write_text(json.dumps({key: getattr(self, key) for key in CHOICES}))


def _saved(path: Path) -> tuple[dict[str, str], list[str]]:
    """What is sound in the file, and what is wrong with the rest."""
    content = content_of(path)
    if not isinstance(given := parse_json(path, content) or {}, dict):
        raise ConfigError(f'{path}:1: it should be an object, as in {{"theme": "light"}}.')
    saved, problems = {}, []
    for key, value in given.items():
        if (word := str(value).strip().lower()) in CHOICES.get(key, ()):
            saved[key] = word
            continue
        allowed = " or ".join(CHOICES.get(key, ()))
        advice = f"`{key}` should be {allowed}." if allowed else unknown_key(key)
        problems.append(f"{place_of(path, content, [key])}: {advice}")
    return saved, problems
