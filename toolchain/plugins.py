"""Finds and loads what installed packages, air's own among them, add through entry points."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple, TypeVar

from persistence.errors import ConfigError, StorageError

PREFIX = "aircoding."
OWN = "aircoding"

Kind = TypeVar("Kind")


class Entry(NamedTuple):
    group: str
    name: str
    target: str  # module:attribute
    package: str

    @property
    def module(self) -> str:
        return self.target.partition(":")[0]

    def fault(self, what: str) -> ConfigError:
        cure = "Install it again" if self.package == OWN else "Upgrade or uninstall it"
        return ConfigError(
            f"The package {self.package} is broken: `{self.name}` in {PREFIX}{self.group} "
            f"{what}. {cure}."
        )

    def load(self) -> object:
        try:
            return resolve_name(self.target)
        except (Exception, SystemExit) as error:
            raise self.fault(f"does not load ({type(error).__name__}: {error})") from error

    def instance(self, kind: type[Kind]) -> Kind:
        if not isinstance(found := self.load(), kind):
            raise self.fault(f"is no instance of {kind.__module__}.{kind.__name__}")
        return found


_faults: dict[Entry, ConfigError] = {}


def entries(group: str) -> dict[str, Entry]:
    """By name, with air's own first. Nothing is imported."""
    found: dict[str, Entry] = {}
    for entry in _installed():
        if entry.group == group and (first := found.setdefault(entry.name, entry)) != entry:
            _faults[entry] = entry.fault(f"has a name that {first.package} has taken")
    return found


def loaded(group: str, accept: Callable[[Entry], Kind]) -> dict[str, Kind]:
    """Without the broken ones, so that `air stop` still works. `require_sound` reports those."""
    found = {}
    for name, entry in entries(group).items():
        try:
            found[name] = accept(entry)
        except ConfigError as fault:
            _faults[entry] = fault
    return found


def require_sound(*loaders: Callable[[], object]) -> None:
    """To work on without a language or a framework could call an untested change verified."""
    for load in loaders:
        load()
    for fault in _faults.values():
        raise fault


def third_party() -> list[Entry]:
    return [entry for entry in _installed() if entry.package != OWN]


@contextmanager
def blaming(*passing: type[Exception]) -> Iterator[None]:
    """Turns an error from a plugin's code, unless it is of those kinds, into one that names it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, (ConfigError, StorageError, *passing)):
            raise
        trace, modules = error.__traceback__, []
        while trace:
            modules.append(trace.tb_frame.f_globals.get("__name__", ""))
            trace = trace.tb_next
        for module in reversed(modules):
            # Of a package's entries, the one in that very module is the likeliest.
            for entry in sorted(third_party(), key=lambda entry: entry.module != module):
                if entry.module.partition(".")[0] == module.partition(".")[0]:
                    raise entry.fault(f"raised {error!r}") from error
        raise


@cache
def _installed() -> list[Entry]:
    """As importlib.metadata would, at a fraction of the cost to every command."""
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
