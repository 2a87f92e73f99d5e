"""Finds and loads what installed packages, air's own among them, add through entry points."""

import os
import sys
from functools import cache
from importlib import import_module
from typing import NamedTuple, TypeVar

from persistence.errors import ConfigError

PREFIX = "aircoding."
OWN = "aircoding"

Kind = TypeVar("Kind")


class Entry(NamedTuple):
    group: str
    name: str
    target: str  # module:attribute
    package: str

    def fault(self, what: str) -> ConfigError:
        cure = "Install it again" if self.package == OWN else "Upgrade or uninstall it"
        return ConfigError(
            f"The package {self.package} is broken: `{self.name}` in {PREFIX}{self.group} "
            f"{what}. {cure}."
        )

    def load(self) -> object:
        module, _, attribute = self.target.partition(":")
        try:
            return getattr(import_module(module), attribute)
        except (Exception, SystemExit) as error:
            raise self.fault(f"does not load ({type(error).__name__}: {error})") from error

    def instance(self, kind: type[Kind]) -> Kind:
        if not isinstance(found := self.load(), kind):
            raise self.fault(f"is no instance of {kind.__module__}.{kind.__name__}")
        return found


def entries(group: str) -> dict[str, Entry]:
    """By name, with air's own first. Nothing is imported."""
    found: dict[str, Entry] = {}
    for entry in _installed():
        if entry.group == group and (first := found.setdefault(entry.name, entry)) != entry:
            raise entry.fault(f"has a name that {first.package} has taken")
    return found


@cache
def _installed() -> list[Entry]:
    """As importlib.metadata would, which costs every command 50 ms more."""
    files: dict[str, str] = {}
    for folder in filter(os.path.isdir, sys.path):
        for name in os.listdir(folder):
            if name.endswith(".dist-info"):
                package = name.partition("-")[0].lower().replace("_", "-")
                files.setdefault(package, os.path.join(folder, name, "entry_points.txt"))
    order = sorted(files, key=lambda package: (package != OWN, package))
    found = [entry for package in order for entry in _declared(package, files[package])]
    if not any(entry.package == OWN for entry in found):
        raise ConfigError(f"The entry points of {OWN} are missing. Reinstall it.")
    return found


def _declared(package: str, file: str) -> list[Entry]:
    if not os.path.isfile(file):
        return []
    found, section = [], ""
    with open(file, encoding="utf-8", errors="replace") as lines:
        for line in map(str.strip, lines):
            if line.startswith("["):
                section = line.strip("[]")
            elif section.startswith(PREFIX) and "=" in line:
                name, _, target = map(str.strip, line.partition("="))
                found.append(Entry(section.removeprefix(PREFIX), name, target, package))
    return found
