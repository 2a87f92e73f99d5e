"""What tsc, node's test runner and vitest report."""

import os
import re
import signal
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from persistence.text import read_text
from toolchain.findings import NOWHERE, Finding, Tree
from toolchain.profile import Exit
from toolchain.suites.results import Frame, Results

NOTES = 4
TSC = re.compile(r"(?:(.+?)(?:\((\d+),\d+\):|:(\d+):\d+ -) )?error (TS\d+): (.+)")
BUNDLER = re.compile(r"(\S.*?):(\d+):\d+: (?:ERROR|error): (.+)")
FRAME = re.compile(r"\s+at (?:async )?(?:(.+?) \()?(.+?):(\d+):\d+\)?(?: \{)?$")
BARE_PLACE = re.compile(r"((?:file://)?/.+?):(\d+)(?::\d+: .*)?$")
ERROR = re.compile(r"\w*Error\b")
USES_RUNNER = re.compile(r"""["']node:test["']""")
DECLARES = re.compile(r"^\s*(?:await )?(?:test|it)\(", re.MULTILINE)


def findings(tree: Tree, lines: Iterable[str]) -> list[Finding]:
    found: list[Finding] = []
    for line in lines:
        if error := TSC.match(line):
            place = tree.place(error[1], error[2] or error[3]) if error[1] else None
            said = f"{error[5]} [{error[4]}]" if place or not error[1] else line
            found.append(Finding("compile", said, place or NOWHERE))
        elif (error := BUNDLER.match(line)) and (place := tree.place(error[1], error[2])):
            found.append(Finding("compile", error[3], place))
        elif found and re.match(r" {2,}[A-Z]", line) and len(found[-1].notes) < NOTES:
            found[-1].notes.append(line.strip())
    return found


def failure(text: str) -> tuple[list[str], list[Frame]]:
    """The message and the stack of an error, also as node prints one that nothing caught."""
    lines = text.split("\n")
    bare = [Frame(_path(m[1]), int(m[2])) for m in map(BARE_PLACE.match, lines) if m]
    stack = [Frame(_path(m[2]), int(m[3]), m[1] or "") for m in map(FRAME.match, lines) if m]
    start = next((n for n, line in enumerate(lines) if ERROR.match(line)), 0)
    end = next((n for n, line in enumerate(lines) if n > start and line[:7] == "    at "), None)
    return lines[start:end], bare + stack


def read_node(events: Iterable[dict[str, Any]], ended: Exit, root: Path, results: Results) -> None:
    names: dict[str, list[str]] = defaultdict(list)
    errors: dict[str, str] = defaultdict(str)
    running: dict[tuple[str, int, str], int] = {}
    for event in events:
        file, name, kind = _path(event.get("file", "")), event.get("name", ""), event["kind"]
        test = os.path.relpath(file or root, root)
        is_file = os.path.isabs(name) or file.endswith(f"/{name}")
        key = (test, event.get("nesting", 0), "" if is_file else name)
        if kind == "stderr":
            errors[test] += event["message"]
        elif kind == "dequeue":
            running[key] = event.get("line", 0)
        elif kind == "start":
            names[test][key[1] :] = [name]
        elif kind == "complete":
            running.pop(key, None)
        elif is_file:
            running.pop(key, None)
            _whole_file(event, test, read_text(Path(file)), errors[test], results)
        else:
            running.pop(key, None)
            _case(event, test, " > ".join([*names[test][: key[1]], name]), results)
    # The innermost case of each file comes last, and the file itself first.
    stuck = {test: (name, line) for (test, _, name), line in running.items()}
    for test, (name, line) in stuck.items():
        results.stop(test, name, ended, None, [Frame(test, line if name else 0)])


def _case(event: dict[str, Any], test: str, name: str, results: Results) -> None:
    if {"skip", "todo"} & {key for key, value in event.items() if value not in (False, None)}:
        results.note(test, results.unique(test, name), "skipped")
    elif event["kind"] == "fail" and event["failure"] != "subtestsFailed":
        said, stack = failure(event["text"])
        stack = stack or [Frame(test, event.get("line", 0))]
        results.fail(test, results.unique(test, name), said, stack)
    elif event["kind"] == "pass" and not event["suite"]:
        results.note(test, results.unique(test, name), "passed", event["seconds"])


def _whole_file(event: dict[str, Any], test: str, code: str, said: str, results: Results) -> None:
    """Node reports on a file that has no case, or whose process fails outside any."""
    if name := event.get("signal"):
        results.stop(test, "", Exit(-signal.Signals[name]), None, [Frame(test)])
    elif event["kind"] == "fail":
        lines, stack = failure(said or event["text"])
        results.fail(test, "", lines, [*stack, Frame(test)])
    elif USES_RUNNER.search(code) and DECLARES.search(code):
        results.stop(test, "", Exit(0), None, [Frame(test)])
    elif not USES_RUNNER.search(code) and re.search(r"\bassert\b[.(]", code):
        results.note(test, test, "passed", event["seconds"])


def read_vitest(report: dict[str, Any], root: Path, results: Results) -> None:
    for file in report.get("testResults", []):
        test = os.path.relpath(file["name"], root)
        for case in file["assertionResults"]:
            parts = filter(None, [*case["ancestorTitles"], case["title"]])
            name = results.unique(test, " > ".join(parts))
            if case["status"] == "failed":
                said, stack = failure(next(iter(case["failureMessages"]), ""))
                results.fail(test, name, said, stack or [Frame(test)])
            else:
                passed, seconds = case["status"] == "passed", (case.get("duration") or 0) / 1000
                results.note(test, name, "passed" if passed else "skipped", seconds)
        if file["status"] == "failed" and not results.suite(test).failures:
            said, stack = failure(file["message"])
            results.fail(test, "", said, [*stack, Frame(test)])


def _path(place: str) -> str:
    return unquote(place.removeprefix("file://")) if place.startswith("file://") else place
