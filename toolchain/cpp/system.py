"""What the C++ profile needs of a build system."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from bus.messages.evidence import BuildResult, TestCase
from toolchain.transcript import Transcript


def is_true(value: str) -> bool:
    """Of an option or a test's property."""
    return value.upper() not in ("", "0", "OFF", "NO", "FALSE", "N")


@dataclass(frozen=True)
class Entry:
    """A test as the build system runs it. Paths are relative, so that two trees compare."""

    command: tuple[str, ...]  # A program that the project builds goes by its target's name.
    properties: Mapping[str, str] = field(default_factory=dict)  # By CTest's names.


@dataclass(frozen=True)
class Target:
    sources: Mapping[str, Sequence[str]]  # Each compiled file, with its flags.
    needs: Sequence[str] = ()


@dataclass(frozen=True)
class Plan:
    """What one tree builds and tests."""

    tests: Mapping[str, Entry]
    targets: Mapping[str, Target]
    inputs: Sequence[str] = ()  # The project's files that all this was worked out from.

    def run_by(self, entry: Entry) -> list[str]:
        words = (part for word in entry.command for part in {word, *re.split(r"[\s;\"']", word)})
        return [word for word in words if word and word in self.targets]

    @property
    def test_targets(self) -> set[str]:
        return {name for entry in self.tests.values() for name in self.run_by(entry)}

    def compiled_into(self, targets: Sequence[str] | set[str]) -> set[str]:
        """The sources of these targets and of all that they need."""
        reached, waiting = set(), list(targets)
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += self.targets[name].needs
        return {source for name in reached for source in self.targets[name].sources}


@dataclass(frozen=True)
class Launch:
    """How a test is started."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None


class BuildSystem(Protocol):
    def launch(self, name: str) -> Launch | None:
        """Of a test that `test_names` has just returned, where the build system tells."""

    def compile_commands(self) -> Path | None:
        """The compile_commands.json. Configures if need be; may raise `Unavailable`."""

    def built_in(self) -> Path | None:
        """The folder of the generated Ninja file or Makefiles, if there are any."""

    def is_configuration(self, path: str) -> bool: ...

    def build(self, target: str) -> BuildResult: ...

    def test_names(self) -> list[str]:
        """Of the tree as last built. Raises `Unavailable`, with the reason, if there are none."""

    def run_tests(self, names: Sequence[str], transcript: Transcript) -> list[TestCase]:
        """Runs some or all of what `test_names` has just returned."""

    def plan(self) -> Plan | None:
        """Configures if need be, and builds nothing. None if the tree does not configure."""

    def sketch(self, texts: Mapping[str, str]) -> Plan:
        """As much of a plan as the text of these configuration files shows."""
