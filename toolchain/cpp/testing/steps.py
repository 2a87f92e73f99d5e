"""Test programs that a Ninja build runs as one of its steps."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toolchain.cpp.system import BuildSystem, Launch
from toolchain.cpp.testing.frameworks import framework_of
from toolchain.findings import read_text
from toolchain.profile import Site

TESTING = re.compile(r"test|(?<![a-z])(?:check|spec)s?(?![a-z])", re.IGNORECASE)
GENERATING = re.compile(r"(?<![a-z])gen", re.IGNORECASE)
FAILED_COMMAND = re.compile(r"^FAILED: .*\n(.*)", re.MULTILINE)
# What follows `cd FOLDER &&` in a command that CMake wrote.
IN_FOLDER = re.compile(r"(?:^|&& )cd (.+)")


@dataclass(frozen=True)
class Step:
    name: str
    launch: Launch
    command: str  # The whole step, as Ninja prints it.


def test_steps(site: Site, system: BuildSystem) -> list[Step]:
    """Those of the default build."""
    database = system.compile_commands()
    if database is None or not (database.parent / "build.ninja").is_file():
        return []
    folder = database.parent
    default = set(_ninja(site, folder, "commands").splitlines())
    steps: dict[str, Step] = {}
    for edge in json.loads(_ninja(site, folder, "compdb") or "[]"):
        if edge["command"] in default:
            for launch in _launches(edge["command"], folder):
                name = shlex.join([Path(launch.argv[0]).name, *launch.argv[1:]])
                if _is_test(launch, Path(edge["output"])):
                    name = name.replace(f"{site.root}/", "")
                    steps[name] = Step(name, launch, edge["command"])
    return list(steps.values())


def failed_commands(log: bytes) -> set[str]:
    return set(FAILED_COMMAND.findall(log.decode(errors="replace")))


def _ninja(site: Site, folder: Path, tool: str) -> str:
    cached = re.search(r"^CMAKE_MAKE_PROGRAM:\w+=(.+)", read_text(folder / "CMakeCache.txt"), re.M)
    program = cached[1] if cached else shutil.which("ninja") or "ninja"
    said: list[bytes] = []
    ended = site.runner.run([program, "-t", tool], cwd=folder, output=said.append)
    return "" if ended.code else b"".join(said).decode(errors="replace")


def _launches(command: str, folder: Path) -> Iterator[Launch]:
    """Each program of the build's own that the command starts plainly."""
    if not (match := IN_FOLDER.search(command)):
        return
    cwd = folder
    for part in f"cd {match[1]}".split(" && "):
        try:
            words = shlex.split(part)
        except ValueError:  # The `&&` was inside quotes, so this is a script.
            return
        if not words or re.search(r"[<>|;$`]", part):
            continue
        if words[0] == "cd":
            cwd = cwd / words[-1]
        elif (program := (cwd / words[0]).resolve()).is_relative_to(folder.resolve()):
            yield Launch([str(program), *words[1:]], cwd)


def _is_test(launch: Launch, output: Path) -> bool:
    """A step that makes a source file, or whose program is a generator, is no test."""
    program = Path(launch.argv[0])
    if not program.is_file() or (output.suffix and output.name != program.name):
        return False
    names = f"{program.name} {output.name}"
    return bool(framework_of(launch) or (TESTING.search(names) and not GENERATING.search(names)))
