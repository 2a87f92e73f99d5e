"""Bazel, with no server, and with all its output in air's own folder."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from bus.messages.evidence import BuildResult, TestCase
from persistence.text import read_text
from toolchain.cpp.adapter import COMMENT, Adapter, Reader, flags_in, program, sketched
from toolchain.cpp.bazel.query import Rule, path_of, plan_of, rules_in
from toolchain.cpp.output.tests import TestOutput
from toolchain.cpp.programs import ENVIRONMENT
from toolchain.cpp.system import Entry, Launch, Plan
from toolchain.findings import MESSAGE_CHARS, NOWHERE, Finding, clip
from toolchain.profile import Unavailable
from toolchain.transcript import Transcript

EVERYTHING = "//..."
# No package's name may have such a part, so `//...` skips the BUILD files that Bazel unpacks here.
OUTPUT = "..."
CONTENTS_CACHE_SINCE = (8, 3)  # Bazel refuses to keep that cache inside the project.
NO_CONTENTS_CACHE = "--repo_contents_cache="
FILES = ("BUILD", "WORKSPACE", ".bazelrc", ".bazelignore")
JVM_OPTIONS = ("+IgnoreUnrecognizedVMOptions", "-UseContainerSupport")
VERSION = re.compile(r"^(?:bazel|Build label:) (\d+)\.(\d+)", re.MULTILINE)
PROGRESS = re.compile(r"\[([\d,]+) / ([\d,]+)\]")
CHATTER = re.compile(r"(?:INFO|WARNING|DEBUG|FAILED|Loading|Analyzing|Computing[\w ]*):|OpenJDK ")
ERROR = re.compile(r"ERROR: (?:(.+?):(\d+):\d+: )?(.*)")
ACTION = re.compile(r" failed: \(|^Build did NOT")
SANDBOXED = re.compile(r"/[^\s:]*/execroot/[^/]+/(?!bazel-out)|/proc/self/cwd/")
OUTPUT_OF = re.compile(r"=+ Test output for (\S+?)(?: \(.*\))?:$")
VERDICT = re.compile(r"(//\S+) +(PASSED|FLAKY|FAILED|TIMEOUT|SKIPPED)(?:.* in ([\d.]+)s)?")
FAILURE_LOG = re.compile(r"(?:FAIL|TIMEOUT): (\S+) .*\(see (.*)/test\.log\)")
TEST_OPTION = re.compile(r"--(?:test_(?:arg|\w*filters?)|run_under|flaky_test_attempts)[= ]\S+")
TEST_CALL = re.compile(r"\w+_test\(\s*name\s*=\s*[\"']([^\"']+)")


class Bazel(Adapter):
    def compile_commands(self) -> Path | None:
        query = f"mnemonic(CppCompile, {EVERYTHING})"
        code, text = self.ask([*self._command("aquery"), "--output=jsonproto", query])
        if code or not (start := re.search(r"^\{", text, re.MULTILINE)):
            return None
        actions = json.JSONDecoder().raw_decode(text, start.start())[0].get("actions", [])
        base = self.site.build_root / OUTPUT / "base"
        places = {
            "external": base,
            "bazel-out": next(base.glob("execroot/*/bazel-out"), base).parent,
        }

        def anchored(word: str) -> str:
            return re.sub(
                r"^(-I)?(external|bazel-out)/",
                lambda m: f"{m[1] or ''}{places[m[2]]}/{m[2]}/",
                word,
            )

        compiles = [list(map(anchored, action["arguments"])) for action in actions]
        return self.write_compile_commands(
            (self.root, argv[argv.index("-c") + 1], argv) for argv in compiles if "-c" in argv
        )

    def is_configuration(self, path: str) -> bool:
        return os.path.basename(path) in FILES or path.endswith((".bazel", ".bzl"))

    def test_names(self) -> list[str]:
        if names := [label for label, rule in self._rules.items() if rule.is_test]:
            return names
        raise Unavailable("Bazel knows no tests: that takes a cc_test() in a BUILD file.")

    def run_tests(self, names: Sequence[str], transcript: Transcript) -> list[TestCase]:
        outputs = {name: TestOutput(self.tree) for name in names}
        verdicts: dict[str, tuple[str, float]] = {}
        logs: dict[str, Path] = {}
        current: TestOutput | None = None

        def read(line: str) -> None:
            nonlocal current
            if match := OUTPUT_OF.match(line):
                current = outputs.get(match[1])
            elif line == "=" * 80:
                current = None
            elif current:
                current.read(SANDBOXED.sub("", line))
            elif match := VERDICT.match(line):
                verdicts[match[1]] = match[2], float(match[3] or 0)
            elif match := FAILURE_LOG.match(line):
                logs[match[1]] = Path(match[2])

        self.site.progress("test", 0, len(names))
        argv = [*self._command("test"), "-k", f"--jobs={self.site.jobs}", "--test_output=all"]
        argv += ["--nocache_test_results", "--test_summary=short", "--", *names]
        self._run(argv, read, transcript)
        return [
            self._case(name, outputs[name], logs.get(name), *verdicts.get(name, ("FAILED", 0)))
            for name in names
        ]

    def plan(self) -> Plan | None:
        try:
            rules = self._rules
        except Unavailable:
            return None
        options = COMMENT.sub("", read_text(self.root / ".bazelrc"))
        plan = plan_of(rules, flags_in(options), TEST_OPTION.findall(options))
        packages = {label.removeprefix("//").partition(":")[0] for label in rules}
        inputs = [os.path.join(one, name) for one in packages for name in ("BUILD", "BUILD.bazel")]
        return Plan(plan.tests, plan.targets, inputs)

    def sketch(self, texts: Mapping[str, str]) -> Plan:
        labels = [
            f"//{os.path.dirname(path)}:{name}"
            for path, text in texts.items()
            for name in TEST_CALL.findall(COMMENT.sub("", text))
        ]
        return sketched(texts.values(), {label: Entry((label,)) for label in labels})

    def _build(self, target: str, transcript: Transcript) -> BuildResult:
        errors: list[Finding] = []  # Bazel's own, as opposed to those of a step that it ran.

        def run(jobs: int, read: Reader) -> int:
            def sort(line: str) -> None:
                if match := PROGRESS.match(line):
                    read(f"[{match[1]}/{match[2]}] ".replace(",", ""))
                elif (match := ERROR.match(line)) and not ACTION.search(match[3]):
                    place = self.tree.place(match[1], match[2]) if match[1] else None
                    errors.append(Finding("configure", match[3], place or NOWHERE))
                elif line.startswith("Error") and errors:  # The end of a traceback.
                    errors[-1].message = line
                elif not (match or CHATTER.match(line)):
                    read(SANDBOXED.sub("", line))

            argv = [*self._command("build"), "-k", f"--jobs={jobs}", "--", target or EVERYTHING]
            return self._run(argv, sort, transcript)

        result = self.compiled(run)
        if result.status == "passed" or not errors:
            return result
        # Later errors with no place only repeat the first.
        own = self.failed([error for error in errors if error.place.in_project] or errors[:1])
        located = [found for found in result.diagnostics if found.path]
        return result.model_copy(update={"diagnostics": own.diagnostics + located})

    def _run(self, argv: list[str], read: Reader, transcript: Transcript) -> int:
        try:
            return transcript.run(argv, read, ENVIRONMENT).code
        finally:  # Bazel links every folder of the root. This link is a loop, which stops `//...`.
            for link in (self.site.build_root / OUTPUT).glob("base/execroot/*/.air"):
                if link.is_symlink():
                    link.unlink()

    def _case(
        self, name: str, output: TestOutput, log: Path | None, verdict: str, seconds: float
    ) -> TestCase:
        if verdict == "SKIPPED":
            return TestCase(name=name, status="skipped")
        code = 0 if verdict in ("PASSED", "FLAKY") else 1
        if code and log:
            said = re.search(r"exited with error code (\d+)", read_text(log / "test.xml"))
            code = int(said[1]) if said else code
            if place := re.match(r"(.*/execroot/([^/]+)/bazel-out/[^/]+)/testlogs/", str(log)):
                built = f"{place[1]}/bin/{path_of(name)}"
                argv = [built, *self._rules[name].lists.get("args", [])]
                env = {"TEST_SRCDIR": f"{built}.runfiles", "TEST_WORKSPACE": place[2]}
                self.launches[name] = Launch(argv, Path(f"{built}.runfiles", place[2]), env)
        return self.judged(name, output, None if verdict == "TIMEOUT" else code, seconds)

    @cached_property
    def _rules(self) -> dict[str, Rule]:
        code, text = self.ask([*self._command("query"), "--output=xml", EVERYTHING])
        if code:
            said = clip(" ".join(text[text.find("ERROR") :].split()), MESSAGE_CHARS)
            raise Unavailable(f"Bazel cannot list the targets: {said}")
        return rules_in(text)

    @cached_property
    def _program(self) -> str:
        return program(("bazel", "bazelisk"), "see bazel.build/install")

    @cached_property
    def _has_contents_cache(self) -> bool:
        """Older versions refuse the option that turns it off."""
        code, text = self.ask([self._program, "--version"])
        if code:  # conda-forge's wrapper breaks that option. This takes a JVM, and may be refused.
            text = self.ask([*self._startup, "version"])[1]
        if said := VERSION.search(text):
            return (int(said[1]), int(said[2])) >= CONTENTS_CACHE_SINCE
        return NO_CONTENTS_CACHE in text

    @property
    def _startup(self) -> list[str]:
        output = self.site.build_root / OUTPUT
        argv = [self._program, "--batch"]
        argv += [f"--output_user_root={output}", f"--output_base={output / 'base'}"]
        # In a cgroup namespace, as in the sandbox, some JVMs crash while they look for limits.
        return argv + [f"--host_jvm_args=-XX:{one}" for one in JVM_OPTIONS]

    def _command(self, verb: str) -> list[str]:
        argv = [*self._startup, verb, "--color=no", "--curses=no"]
        if self._has_contents_cache:
            argv.append(NO_CONTENTS_CACHE)
        if verb == "query":
            return [*argv, "--noshow_progress"]
        # With line numbers for a debugger, and with no bazel-* links in the project.
        argv += ["--copt=-g", "--strip=never", "--symlink_prefix=/", *self.site.settings.options]
        return argv + [f"--{use}={flag}" for flag in self.site.flags for use in ("copt", "linkopt")]
