"""Test programs that a CMake build runs as one of its steps."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from persistence.text import read_text
from toolchain.cpp.cmake.programs import Programs
from toolchain.cpp.system import BuildSystem, Launch
from toolchain.cpp.testing.frameworks import framework_of
from toolchain.profile import Site

TESTING = re.compile(r"test|(?<![a-z])(?:check|spec)s?(?![a-z])", re.IGNORECASE)
GENERATING = re.compile(r"(?<![a-z])gen", re.IGNORECASE)
FAILED_COMMAND = re.compile(r"^FAILED: .*\n(.*)", re.MULTILINE)
FAILED_RECIPE = re.compile(r"^\S+ \*\*\* \[(.+?/build\.make):(\d+): (.*)\] ", re.MULTILINE)
RULE = re.compile(r"([^\s#].*?):(?: |$)")
ALL_NEEDS = re.compile(r"^((?:.*/)?all): (.*/all)$", re.MULTILINE)
# What follows `cd FOLDER &&` in a command that CMake wrote.
IN_FOLDER = re.compile(r"(?:^|&& )cd (.+)")


@dataclass(frozen=True)
class Step:
    name: str
    launch: Launch
    command: str  # The whole step as Ninja prints it, or what stands for it under Make.


class Edge(NamedTuple):
    key: str  # As `failed_commands` gives it.
    command: str
    output: str


def test_steps(site: Site, system: BuildSystem) -> list[Step]:
    """Those of the default build."""
    if (folder := system.built_in()) is None:
        return []
    edges = _ninja_edges if (folder / "build.ninja").is_file() else _make_edges
    steps: dict[str, Step] = {}
    for key, command, output in edges(site, folder):
        for launch in _launches(command, folder):
            name = shlex.join([Path(launch.argv[0]).name, *launch.argv[1:]])
            if _is_test(launch, Path(output)):
                name = name.replace(f"{site.root}/", "")
                steps[name] = Step(name, launch, key)
    return list(steps.values())


def failed_commands(log: bytes) -> set[str]:
    text = log.decode(errors="replace")
    recipes = (
        target if target.endswith(".o") else _make_key(makefile, line)
        for makefile, line, target in FAILED_RECIPE.findall(text)
    )
    return {*FAILED_COMMAND.findall(text), *recipes}


def _ninja_edges(site: Site, folder: Path) -> Iterator[Edge]:
    default = set(_ninja(site, folder, "commands").splitlines())
    for edge in json.loads(_ninja(site, folder, "compdb") or "[]"):
        if edge["command"] in default:
            yield Edge(edge["command"], edge["command"], edge["output"])


def _make_edges(site: Site, folder: Path) -> Iterator[Edge]:
    """Read from the files, as a dry run leaves out what is up to date."""
    for target in _default_targets(folder):
        makefile, output, link = f"{target}/build.make", "", ""
        for number, line in enumerate(read_text(folder / makefile).split("\n"), 1):
            if rule := RULE.match(line):
                output, link = rule[1].replace("\\ ", " "), ""
            elif line.startswith("\t"):
                command = f"cd {shlex.quote(str(folder))} && {line.strip()}"
                if "cmake_link_script" in line:
                    link = command
                elif "$(" not in line:
                    if link and not (folder / output).exists():
                        _relink(site, folder, link, output)
                    yield Edge(_make_key(makefile, str(number)), command, output)


def _make_key(makefile: str, line: str) -> str:
    """Make names a failed command by its place. The `cd` marks what may be a custom step."""
    return f"cd . && {makefile}:{line}"


def _default_targets(folder: Path) -> list[str]:
    """The folders, as `CMakeFiles/NAME.dir`, of the targets that `all` reaches."""
    needs: dict[str, list[str]] = {}
    for target, needed in ALL_NEEDS.findall(read_text(folder / "CMakeFiles/Makefile2")):
        needs.setdefault(target, []).append(needed)
    reached = ["all"]
    for target in reached:
        reached += [one for one in needs.get(target, []) if one not in reached]
    found = (one.removesuffix("/all") for one in reached if one.endswith(".dir/all"))
    return [one.replace("\\ ", " ") for one in found]


def _relink(site: Site, folder: Path, link: str, output: str) -> None:
    """Make deletes a program whose POST_BUILD test fails. It comes back, but as out of date."""
    cmake = shlex.quote(Programs.find().cmake)
    link = link.replace("$(CMAKE_COMMAND)", cmake).replace("$(VERBOSE)", "")
    script = f"{link} && touch -c -t 200001010000 {shlex.quote(str(folder / output))}"
    # If this fails the step is not recognised, and the build's own error stands.
    site.ask(["sh", "-c", script], cwd=folder)


def _ninja(site: Site, folder: Path, tool: str) -> str:
    cached = re.search(r"^CMAKE_MAKE_PROGRAM:\w+=(.+)", read_text(folder / "CMakeCache.txt"), re.M)
    program = cached[1] if cached else shutil.which("ninja") or "ninja"
    ended, said = site.ask([program, "-t", tool], cwd=folder)
    return "" if ended.code else said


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
