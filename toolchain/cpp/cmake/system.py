"""CMake and CTest as the profile's build system."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bus.messages.evidence import BuildResult, Diagnostic, TestCase
from toolchain.cpp import ccache
from toolchain.cpp.adapter import Adapter, Reader
from toolchain.cpp.cmake.cache import read_cache, suite_switches
from toolchain.cpp.cmake.configure import Configure
from toolchain.cpp.cmake.ctest import CTestOutput
from toolchain.cpp.cmake.cures import with_cure
from toolchain.cpp.cmake.output import ConfigureOutput
from toolchain.cpp.cmake.plan import DISCOVERED, configured_plan, is_script, sketched_plan
from toolchain.cpp.cmake.programs import Programs
from toolchain.cpp.cmake.trees import UsersTree, find_tree
from toolchain.cpp.programs import ENVIRONMENT
from toolchain.cpp.system import Launch, Plan
from toolchain.cpp.testing.direct import TEST_SECONDS
from toolchain.findings import MESSAGE_CHARS, Tree, clip
from toolchain.profile import Site, Unavailable
from toolchain.transcript import Transcript

CTEST_DEFAULT_SECONDS = "1500"  # What include(CTest) puts in the cache; no choice of the project's.
NO_TESTS = "CTest knows no tests: that takes add_test(), and enable_testing() in the top folder."


class CMake(Adapter):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._why_no_tests = NO_TESTS
        self._names: list[str] = []

    def compile_commands(self) -> Path | None:
        if self._theirs and (path := self._theirs.path / "compile_commands.json").is_file():
            return path
        self._configure(Transcript(self.site)).ensure()
        path = self.site.build_root / "compile_commands.json"
        return path if path.is_file() else None

    def built_in(self) -> Path:
        return self._folder

    def is_configuration(self, path: str) -> bool:
        return is_script(path.removesuffix(".in")) or path.endswith("CMakePresets.json")

    def test_names(self) -> list[str]:
        self._names = self._listed(self._folder, self._configuration)
        if not self._names:
            raise Unavailable(self._why_no_tests)
        return self._names

    def run_tests(self, names: Sequence[str], transcript: Transcript) -> list[TestCase]:
        site, programs = self.site, Programs.find()
        known, wanted = dict(enumerate(self._names, 1)), set(names)
        numbers = [number for number, name in known.items() if name in wanted]
        _, seconds = read_cache(self._folder).get("DART_TESTING_TIMEOUT", ("", ""))
        if not seconds or seconds == CTEST_DEFAULT_SECONDS:
            seconds = str(TEST_SECONDS)
        # CTest has --test-dir only since 3.20.
        argv = [programs.cmake, "-E", "chdir", str(self._folder), programs.ctest, "-V"]
        argv += [*self._configuration, "--timeout", seconds]
        if len(numbers) < len(known):  # By number, as CTest's patterns are limited in length.
            argv += ["-I", ",".join(map(str, (0, 0, 0, *numbers)))]

        def progress(done: int) -> None:
            site.progress("test", done, max(done, len(numbers)))

        progress(0)
        output = CTestOutput(self.tree, known, progress)
        transcript.run(argv, output.read, {"CTEST_PROGRESS_OUTPUT": "0"})
        return output.cases(numbers)

    def plan(self) -> Plan | None:
        if not (self.site.root / "CMakeLists.txt").is_file():
            return None
        try:
            found = self._configure(Transcript(self.site)).ensure()
            if any(finding.severity == "error" for finding in found):
                return None
            listed = set(self._listed(self.site.build_root, []))
        except Unavailable:
            return None
        plan = configured_plan(self.site.root, self.site.build_root)
        # CTest has the last word: it may ignore a test, or keep it for another configuration.
        tests = {
            name: entry
            for name, entry in plan.tests.items()
            if name in listed or name == DISCOVERED.format(entry.command[0])
        }
        return replace(plan, tests=tests)

    def sketch(self, texts: Mapping[str, str]) -> Plan:
        return sketched_plan(texts)

    @cached_property
    def _found(self) -> UsersTree | None:
        return find_tree(self.site.root, self.site.settings)

    @cached_property
    def _theirs(self) -> UsersTree | None:
        """The user's tree, if the build is there. Flags and options are only for air's own."""
        site = self.site
        if site.flags or (site.settings.options and not site.settings.tree):
            return None
        return self._found if self._found and self._found.serves(site.root) else None

    @property
    def _folder(self) -> Path:
        return self._theirs.path if self._theirs else self.site.build_root

    @property
    def _configuration(self) -> list[str]:
        name = self._theirs.configuration if self._theirs else ""
        return ["-C", name] if name else []

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.site.root, self._folder)

    def _configure(self, transcript: Transcript) -> Configure:
        return Configure(self.site, Programs.find(), transcript, self._found)

    def _build(self, target: str, transcript: Transcript) -> BuildResult:
        if self._theirs:
            result = self._build_theirs(self._theirs, target, transcript)
            folder = str(self._folder.relative_to(self.site.root))
            return result.model_copy(update={"folder": folder})
        site, programs, tree = self.site, Programs.find(), self.tree
        configure = self._configure(transcript)
        found: list[Diagnostic] = [tree.diagnostic(finding) for finding in configure.ensure()]
        if any(diagnostic.severity == "error" for diagnostic in found):
            return BuildResult(status="failed", diagnostics=found)
        self._why_no_tests = found[0].message if found else NO_TESTS
        stamp = configure.folder.stamp
        # A test's program may be excluded from `all`, and would then be missing or stale.
        targets = [target] if target else ["all", *stamp.test_targets]
        builder = [programs.builder, "-C", str(site.build_root), *programs.keep_going]
        sharing = ccache.sharing_environment(site.root) if stamp.shared else {}
        result = self._make(builder, targets, transcript, sharing)
        return result.model_copy(update={"diagnostics": result.diagnostics + found})

    def _build_theirs(self, tree: UsersTree, target: str, transcript: Transcript) -> BuildResult:
        result = self._make(tree.builder(), [target or "all"], transcript, {})
        # Only now is the list of tests up to date.
        if result.status == "passed" and not target and (targets := tree.test_targets()):
            rest = self._make(tree.builder(), targets, transcript, {})
            return result if rest.status == "passed" else rest
        return result

    def _make(
        self, builder: list[str], targets: list[str], transcript: Transcript, env: dict[str, str]
    ) -> BuildResult:
        rerun = ConfigureOutput(self.tree)  # The builder runs CMake when a script has changed.

        def run(jobs: int, read: Reader) -> int:
            def both(line: str) -> None:
                read(line)
                if rerun.has_errors or line.startswith("CMake Error"):
                    rerun.read(line)

            argv = [*builder, f"-j{jobs}", "--", *targets]
            return transcript.run(argv, both, ENVIRONMENT | env).code

        result = self.compiled(run)
        result = result.model_copy(update={"switches": suite_switches(read_cache(self._folder))})
        if result.status == "failed" and rerun.has_errors and self._theirs:
            return self.failed(with_cure(rerun.findings(), self.root))
        return result

    def _listed(self, folder: Path, configuration: list[str]) -> list[str]:
        """In the order of CTest's numbers."""
        argv = [Programs.find().ctest, *configuration, "--show-only=json-v1"]
        ended, text = self.site.ask(argv, cwd=folder)
        start = text.find("{\n")  # Scripts that discover tests may print before it.
        if ended.code or start < 0:
            said = clip(" ".join(text.split()), MESSAGE_CHARS)
            raise Unavailable(f"CTest cannot list the tests: {said}")
        listing, _ = json.JSONDecoder().raw_decode(text, start)
        self.launches = {
            test["name"]: _launch(test) for test in listing["tests"] if test.get("command")
        }
        return [test["name"] for test in listing["tests"]]


def _launch(test: dict[str, Any]) -> Launch:
    known = {each["name"]: each["value"] for each in test.get("properties", [])}
    env = dict(pair.partition("=")[::2] for pair in known.get("ENVIRONMENT", []))
    return Launch(test["command"], Path(known["WORKING_DIRECTORY"]), env, known.get("TIMEOUT"))
