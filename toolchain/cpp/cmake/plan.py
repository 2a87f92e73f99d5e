"""What CMake has configured, from its file API and the test files that it generates.

`ctest --show-only` cannot stand in for those files: it gives no command for a test whose
program is not built yet.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from persistence.text import read_text
from toolchain.cpp.cmake.language import commands
from toolchain.cpp.files import UNITS
from toolchain.cpp.system import Entry, Plan, Target
from toolchain.paths import suffix

QUERIES = ("codemodel-v2", "cmakeFiles-v1")
UNDISCOVERED = re.compile(r"(.+)_NOT_BUILT(?:-\w+)?")
DISCOVERED = "{} (discovered)"
DISCOVERY_OPTIONS = re.compile(
    r"TEST_\w+|EXTRA_ARGS|PROPERTIES|WORKING_DIRECTORY|NO_PRETTY_\w+|DISCOVERY_\w+|\w*OUTPUT_\w+"
)
FLAG = re.compile(r"(?<![\w-])(?:-[A-Za-z][\w=,+-]*|NDEBUG\b)")

Command = tuple[str, list[str]]


def is_script(path: str) -> bool:
    return os.path.basename(path) == "CMakeLists.txt" or suffix(path) == ".cmake"


def configured_inputs(build: Path) -> list[str]:
    """The project's own files that the last configure run read."""
    inputs = _reply(build, "cmakeFiles-v1")["inputs"]
    foreign = ("isGenerated", "isExternal", "isCMake")
    return sorted({one["path"] for one in inputs if not any(map(one.get, foreign))})


def configured_plan(root: Path, build: Path) -> Plan:
    listed = _reply(build, "codemodel-v2")["configurations"][0]["targets"]
    described = [_load(build / ".cmake/api/v1/reply" / one["jsonFile"]) for one in listed]
    names = {target["id"]: target["name"] for target in described}
    programs: dict[str, str] = {
        str(build / target["artifacts"][0]["path"]): target["name"]
        for target in described
        if target["type"] == "EXECUTABLE"
    }
    by_file_name = {os.path.basename(path): name for path, name in programs.items()}
    in_build = re.compile(rf"{re.escape(str(build))}/[^\s\"';]+")  # Also inside `sh -c`.

    def portable(word: str) -> str:
        word = programs.get(word) or in_build.sub(lambda at: programs.get(at[0], at[0]), word)
        word = word.replace(str(build), "<build>")
        return word.replace(f"{root}/", "").replace(str(root), ".")

    inputs = configured_inputs(build)
    scripts = [read_text(root / path) for path in inputs if is_script(path)]
    written = [one for text in scripts if "_discover_tests" in text for one in commands(text)]
    tests = {}
    for name, entry in _entries(generated_commands(build)).items():
        if match := UNDISCOVERED.fullmatch(name):
            tests[DISCOVERED.format(match[1])] = _discovery(match[1], written)
            continue
        program, *arguments = map(portable, entry.command)
        properties = {key: portable(value) for key, value in entry.properties.items()}
        program = by_file_name.get(program.removeprefix("./"), program)
        tests[name] = Entry((program, *arguments), properties)
    targets = {target["name"]: _target(target, names) for target in described}
    return Plan(tests, targets, inputs)


def sketched_plan(texts: Mapping[str, str]) -> Plan:
    """One target stands for everything: it compiles each named source, and has every flag."""
    found = [command for text in texts.values() for command in commands(text)]
    tests = _entries(found)
    for name, words in found:
        if name.endswith("_discover_tests") and words:
            tests[DISCOVERED.format(words[0])] = _discovery(words[0], found)
    flags = [
        "-DNDEBUG" if flag == "NDEBUG" else flag
        for name, words in found
        if name not in ("message", "add_test", "execute_process", "add_custom_command")
        for flag in FLAG.findall(" ".join(words))
    ]
    sources = {
        os.path.normpath(os.path.join(os.path.dirname(path), word)): flags
        for path, text in texts.items()
        for _, words in commands(text)
        for word in words
        if suffix(word) in UNITS
    }
    return Plan(tests, {"": Target({"the project": flags, **sources})})


def _load(path: Path) -> Any:
    return json.loads(read_text(path))


def _reply(build: Path, query: str) -> Any:
    replies = build / ".cmake/api/v1/reply"
    return _load(replies / _load(max(replies.glob("index-*.json")))["reply"][query]["jsonFile"])


def _target(target: Any, names: Mapping[str, str]) -> Target:
    sources = {}
    for group in target.get("compileGroups", []):
        flags = [f"-D{define['define']}" for define in group.get("defines", [])]
        for fragment in group.get("compileCommandFragments", []):
            flags += fragment["fragment"].split()
        for index in group["sourceIndexes"]:
            sources[target["sources"][index]["path"]] = flags
    needs = [names[one["id"]] for one in target.get("dependencies", []) if one["id"] in names]
    return Target(sources, needs)


def generated_commands(folder: Path) -> Iterator[Command]:
    for name, words in commands(read_text(folder / "CTestTestfile.cmake")):
        if name == "subdirs":
            yield from generated_commands(folder / words[0])
        elif name == "include":
            yield from commands(read_text(folder / words[0]))
        else:
            yield name, words


def _entries(found: Iterable[Command]) -> dict[str, Entry]:
    lines: dict[str, list[str]] = {}
    properties: dict[str, dict[str, str]] = {}
    for name, words in found:
        if name == "add_test" and len(words) > 1:
            test, *line = words[1:] if words[0] == "NAME" else words
            lines[test] = [word for word in line if word != "COMMAND"]
        elif name == "set_tests_properties" and "PROPERTIES" in words:
            split = words.index("PROPERTIES")
            for test in words[:split]:
                properties.setdefault(test, {}).update(_pairs(words[split + 1 :]))
        elif name == "set_property" and words[:1] == ["TEST"] and "PROPERTY" in words[:-1]:
            split = words.index("PROPERTY")
            for test in words[1:split]:
                properties.setdefault(test, {})[words[split + 1]] = ";".join(words[split + 2 :])
    return {test: Entry(tuple(line), properties.get(test, {})) for test, line in lines.items()}


def _discovery(target: str, found: Iterable[Command]) -> Entry:
    """One entry stands for the tests that the built program will list."""
    options: dict[str, list[str]] = {}
    for name, words in found:
        if name.endswith("_discover_tests") and words and (words[0] == target or "$" in words[0]):
            values: list[str] = []
            for word in words[1:]:
                if DISCOVERY_OPTIONS.fullmatch(word):
                    values = options.setdefault(word, [])
                else:
                    values.append(word)
    filters = [*options.get("TEST_FILTER", []), *options.get("TEST_SPEC", [])]
    line = (target, *(f"--filter={one}" for one in filters), *options.get("EXTRA_ARGS", []))
    return Entry(line, _pairs(options.get("PROPERTIES", [])))


def _pairs(words: list[str]) -> dict[str, str]:
    return dict(zip(words[::2], words[1::2], strict=False))
