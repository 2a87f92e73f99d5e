"""Meson, through its introspection files and its test log."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bus.messages.evidence import BuildResult, TestCase
from persistence.text import read_text
from toolchain.cpp.adapter import COMMENT, Adapter, Reader, sketched
from toolchain.cpp.meson.folder import (
    OPTION_FILES,
    configure,
    folder_for,
    introspect,
    meson,
    ninja,
    own_folder,
)
from toolchain.cpp.output.tests import TestOutput
from toolchain.cpp.programs import ENVIRONMENT
from toolchain.cpp.system import Entry, Launch, Plan, Target
from toolchain.findings import Tree
from toolchain.profile import Site, Unavailable
from toolchain.transcript import Transcript

LOG = "air-testlog"  # Leaves the user's own testlog alone.
FINISHED = re.compile(r" *(\d+)/(\d+) ")
TEST_CALL = re.compile(r"\btest\s*\(\s*'([^']*)'((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")
SHOULD_FAIL = re.compile(r"(?:should|expected)_fail\s*:\s*true")
WERROR = re.compile(r"werror'?\s*[=:]\s*true")


class Meson(Adapter):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._folder = folder_for(self.site)
        self.tree = Tree(self.root, self._folder)
        self._tests: dict[str, Any] = {}

    def compile_commands(self) -> Path | None:
        errors = configure(self.site, self._folder, Transcript(self.site))
        return None if errors else self._folder / "compile_commands.json"

    def is_configuration(self, path: str) -> bool:
        return os.path.basename(path) in ("meson.build", *OPTION_FILES) or path.endswith(".wrap")

    def test_names(self) -> list[str]:
        self._tests = _tests(self._folder)
        if not self._tests:
            raise Unavailable("Meson knows no tests: that takes test() in a meson.build.")
        self.launches = {
            name: Launch(
                test["cmd"],
                Path(test["workdir"] or self._folder),
                test["env"],
                test["timeout"] if test["timeout"] > 0 else None,
            )
            for name, test in self._tests.items()
        }
        return list(self._tests)

    def run_tests(self, names: Sequence[str], transcript: Transcript) -> list[TestCase]:
        log = self._folder / f"meson-logs/{LOG}.json"
        log.unlink(missing_ok=True)
        argv = [meson(), "test", "-C", str(self._folder), "--no-rebuild", "--print-errorlogs"]
        argv += ["--logbase", LOG, "--num-processes", str(self.site.jobs)]
        if len(names) < len(self._tests):
            chosen = map(self._tests.__getitem__, names)
            argv += [f"{test['suite'][0].partition(':')[0]}:{test['name']}" for test in chosen]

        def read(line: str) -> None:
            if match := FINISHED.match(line):
                self.site.progress("test", int(match[1]), int(match[2]))

        code = transcript.run(argv, read, {**ENVIRONMENT, "NINJA": ninja()}).code
        records = [json.loads(line) for line in read_text(log).splitlines()]
        return [self._case(name, records, code) for name in names]

    def plan(self) -> Plan | None:
        """Always of air's own folder, so that two trees have the same options."""
        folder = own_folder(self.site)
        try:
            if configure(self.site, folder, Transcript(self.site)):
                return None
        except Unavailable:
            return None
        listed = introspect(folder, "targets")
        programs: dict[str, str] = {
            path: target["name"] for target in listed for path in target["filename"]
        }

        def portable(word: str) -> str:
            word = os.path.normpath(word) if os.path.isabs(word) else word
            word = programs.get(word, word).replace(str(folder), "<build>")
            return word.replace(f"{self.root}/", "").replace(str(self.root), ".")

        inputs = list(map(portable, introspect(folder, "buildsystem_files")))
        written = self.sketch({path: read_text(self.root / path) for path in inputs}).tests
        tests = {}
        for name, test in _tests(folder).items():
            env = ";".join(f"{key}={portable(value)}" for key, value in test["env"].items())
            known = written.get(test["name"], Entry(())).properties  # No file has should_fail.
            tests[name] = Entry(tuple(map(portable, test["cmd"])), {**known, "ENVIRONMENT": env})
        targets: dict[str, Target] = {}
        for target in listed:
            sources = {
                portable(source): group["parameters"]
                for group in target["target_sources"]
                for source in group.get("sources", [])
            }
            namesake = targets.get(target["name"], Target({}))
            targets[target["name"]] = Target({**namesake.sources, **sources})
        # Meson does not tell what links to what, so every library may be part of every program.
        libraries = [target["name"] for target in listed if "library" in target["type"]]
        targets = {name: Target(target.sources, libraries) for name, target in targets.items()}
        return Plan(tests, targets, inputs)

    def sketch(self, texts: Mapping[str, str]) -> Plan:
        text = COMMENT.sub("", "\n".join(texts.values()))
        tests = {
            name: Entry((name,), {"WILL_FAIL": "ON"} if SHOULD_FAIL.search(rest) else {})
            for name, rest in TEST_CALL.findall(text)
        }
        return sketched([WERROR.sub(" -Werror ", text)], tests)

    def _build(self, target: str, transcript: Transcript) -> BuildResult:
        if errors := configure(self.site, self._folder, transcript):
            return self.failed(errors)
        listed = introspect(self._folder, "targets")
        needed = {id for test in _tests(self._folder).values() for id in test["depends"]}
        wanted = [
            one for one in listed if (one["name"] == target if target else one["id"] in needed)
        ]
        goals = [os.path.relpath(path, self._folder) for one in wanted for path in one["filename"]]
        goals = (goals or [target]) if target else ["all", *goals]

        def run(jobs: int, read: Reader) -> int:
            argv = [ninja(), "-C", str(self._folder), f"-j{jobs}", "-k", "0", "--", *goals]
            return transcript.run(argv, read, ENVIRONMENT).code

        return self.compiled(run)

    def _case(self, name: str, records: list[Any], code: int) -> TestCase:
        test, output = self._tests[name], TestOutput(self.tree)
        if not (record := next((one for one in records if _is_of(one, test)), None)):
            # A test setup may leave a suite out.
            left_out = bool(records) or not code
            skipped = TestCase(name=name, status="skipped")
            return skipped if left_out else self.judged(name, output, code, 0)
        records.remove(record)
        for line in f"{record['stdout']}\n{record.get('stderr', '')}".splitlines():
            output.read(line.rstrip())
        result, seconds = record["result"], round(record["duration"], 2)
        if result in ("SKIP", "IGNORED"):
            return TestCase(name=name, status="skipped", seconds=seconds)
        ended = 0 if result in ("OK", "EXPECTEDFAIL") else record["returncode"] or 1
        return self.judged(name, output, None if result == "TIMEOUT" else ended, seconds)


def _tests(folder: Path) -> dict[str, Any]:
    """By a name of their own, as Meson lets tests share one."""
    tests: dict[str, Any] = {}
    for test in introspect(folder, "tests"):
        name, number = test["name"], 1
        while name in tests:
            number += 1
            name = f"{test['name']} ({number})"
        tests[name] = test
    return tests


def _is_of(record: Any, test: Any) -> bool:
    """The log puts the suites before a name, and may add a wrapper or options to a command."""
    named = re.search(rf"(?:^|[ :]){re.escape(test['name'])}$", record["name"])
    return bool(named) and "\0".join(test["cmd"]) in "\0".join(record["command"])
