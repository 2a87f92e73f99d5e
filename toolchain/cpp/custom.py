"""A project's own commands for building and testing."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from bus.messages.evidence import BuildResult, TestCase
from persistence.layout import PROJECT_FILE
from persistence.settings.project_file import parse_project_file
from toolchain.cpp.adapter import Adapter, Reader, sketched
from toolchain.cpp.output.tests import TestOutput
from toolchain.cpp.programs import ENVIRONMENT
from toolchain.cpp.shell import Command, commands, entries, lines_of
from toolchain.cpp.system import Launch, Plan
from toolchain.paths import suffix
from toolchain.profile import NOT_FOUND, Unavailable
from toolchain.transcript import Transcript

NAME = "build.test"
PROJECT_SUFFIXES = (".sln", ".vcxproj", ".props", ".targets", ".mk", ".cmake")
PROJECT_NAMES = ("xmake.lua", "SConstruct", "premake5.lua", "Makefile", "CMakeLists.txt")
SCRIPTS = (".sh", ".bash")
# What XMake puts before the first line of a compiler's or a test's output.
RELAYED = re.compile(r"^(?:(?:error|warning): (?=\S+:\d+:\d+: |\S+: In |In file)|std(?:out|err): )")


class Custom(Adapter):
    def compile_commands(self) -> Path | None:
        path = self.root / (self.site.settings.compile_commands or "compile_commands.json")
        return path if path.is_file() else None

    def is_configuration(self, path: str) -> bool:
        settings = self.site.settings
        return (
            path == PROJECT_FILE
            or suffix(path) in PROJECT_SUFFIXES
            or os.path.basename(path) in PROJECT_NAMES
            or path in _scripts(f"{settings.command}\n{settings.test}")
        )

    def test_names(self) -> list[str]:
        if not (tests := [c for c in _commands(self.site.settings.test) if not c.is_housekeeping]):
            raise Unavailable(f"Set `build.test` in {PROJECT_FILE} to a command that runs tests.")
        only = tests[0]
        if len(tests) == 1 and "$" not in " ".join(only.words) and not _scripts(only.argv[0]):
            self.launches = {NAME: Launch(only.argv, self.root / only.folder, only.env)}
        return [NAME]

    def run_tests(self, names: Sequence[str], transcript: Transcript) -> list[TestCase]:
        output, argv = TestOutput(self.tree), ["sh", "-ec", self.site.settings.test]
        code, took = self.run_suite(
            argv, transcript, _plain(output.read), self._variables(self.site.jobs)
        )
        return self.judged_suite(NAME, output, code, took)

    def plan(self) -> Plan | None:
        return None  # A command tells nothing of what it builds.

    def sketch(self, texts: Mapping[str, str]) -> Plan:
        scripts = [texts.get(path, "") for path in _scripts(self.site.settings.test)]
        scripts.append(parse_project_file(texts.get(PROJECT_FILE, "").encode()).build.test)
        return sketched(texts.values(), entries(_commands("\n".join(scripts))))

    def _build(self, target: str, transcript: Transcript) -> BuildResult:
        command = self.site.settings.command
        if self.site.flags and not ("AIR_FLAGS" in command and "AIR_BUILD_DIR" in command):
            raise Unavailable(
                "For more flags, `build.command` has to use $AIR_FLAGS and $AIR_BUILD_DIR."
            )
        self.site.build_root.mkdir(parents=True, exist_ok=True)

        def run(jobs: int, read: Reader) -> int:
            env = {**ENVIRONMENT, **self._variables(jobs), "AIR_TARGET": target}
            code = transcript.run(["sh", "-ec", command], _plain(read), env).code
            if code == NOT_FOUND:
                raise Unavailable(f"A program in `{command}` is not installed. Install it.")
            return code

        return self.compiled(run)

    def _variables(self, jobs: int) -> dict[str, str]:
        return {
            "AIR_BUILD_DIR": str(self.site.build_root),
            "AIR_FLAGS": " ".join(self.site.flags),
            "AIR_JOBS": str(jobs),
        }


def _plain(read: Reader) -> Reader:
    return lambda line: read(RELAYED.sub("", line))


def _commands(text: str) -> list[Command]:
    return [command for line in lines_of(text) for command in commands(line)]


def _scripts(text: str) -> list[str]:
    paths = (command.path(word) for command in _commands(text) for word in command.argv)
    return [path for path in paths if suffix(path) in SCRIPTS]
