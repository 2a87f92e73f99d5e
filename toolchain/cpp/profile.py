"""The C++ profile, on whichever build system the project uses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from bus.messages.evidence import Artifact, BuildResult, TestCase, TestResult
from toolchain.cpp.audit.compare import audit
from toolchain.cpp.files import is_code
from toolchain.cpp.system import BuildSystem, Launch
from toolchain.cpp.systems import chosen
from toolchain.cpp.testing.direct import run_directly
from toolchain.cpp.testing.gaps import uncompiled
from toolchain.cpp.testing.run import LastFailures, completed
from toolchain.cpp.testing.selection import cases_matching, known_tests, matcher
from toolchain.cpp.testing.steps import failed_commands, test_steps
from toolchain.findings import MESSAGE_CHARS, clip
from toolchain.parts import Part
from toolchain.profile import Audit, Edit, Site, Unavailable, as_filter
from toolchain.transcript import Transcript

STOPPED = "The build runs this test and stops there, so other targets and tests were not checked."


class CppProfile:
    def __init__(self, site: Site, system_for: Callable[[Site], BuildSystem]) -> None:
        self._site = site
        self._system_for = system_for
        self._latest_log = b""
        self.system = system_for(replace(site, keep=self._keep))

    def is_source(self, path: str) -> bool:
        return is_code(path) or self.system.is_configuration(path)

    def build(self, target: str = "") -> BuildResult:
        return self._build(target)[0]

    def test(self, filter: str = "", names: Sequence[str] = ()) -> TestResult:
        build, failed_steps = self._build("")
        asked = as_filter(filter, names)
        result = TestResult(build=build, filter=asked)
        if failed_steps:
            return self._stopped(result, failed_steps)
        if build.status != "passed":
            return result
        try:
            known, steps = known_tests(self._site, self.system)
            wanted = set(names).__contains__ if names else matcher(filter)
            if picked := [name for name in known if wanted(name)]:
                return self._run(result, picked, steps)
            if not names and (
                cases := cases_matching(self._site, self.system, known, steps, wanted)
            ):
                return self._run(result.model_copy(update={"narrowed": True}), list(cases), cases)
            listed = clip(", ".join(known), MESSAGE_CHARS)
            problem = f"No test's or case's name matches. Looked in: {listed}"
        except Unavailable as error:
            problem = str(error)
        return result.model_copy(update={"problem": problem})

    def audit(self, edits: Sequence[Edit], start: Callable[[], Site]) -> Audit:
        paths = [edit.path for edit in edits]
        found = audit(self._site.root, edits, self.system, lambda: self._system_for(start()))
        return replace(found, uncompiled=uncompiled(self._site, self.system, paths))

    def _keep(self, content: bytes, summary: str) -> Artifact:
        self._latest_log = content
        return self._site.keep(content, summary)

    def _build(self, target: str) -> tuple[BuildResult, dict[str, Launch]]:
        """Also gives the tests that the build ran, if nothing but they made it fail."""
        build = self.system.build(target)
        stages = {one.stage for one in build.diagnostics if one.severity == "error"}
        failed = failed_commands(self._latest_log) if build.status == "failed" else set()
        if stages & {"configure", "link"} or not failed or not all("cd " in c for c in failed):
            return build, {}
        steps = [step for step in test_steps(self._site, self.system) if step.command in failed]
        if {step.command for step in steps} != failed:
            return build, {}
        found = [
            one.model_copy(update={"stage": "test"}) if one.severity == "error" else one
            for one in build.diagnostics
        ]
        return build.model_copy(update={"diagnostics": found}), {s.name: s.launch for s in steps}

    def _stopped(self, result: TestResult, steps: Mapping[str, Launch]) -> TestResult:
        """The code compiled and a test failed. If that does not repeat, the build's word stands."""
        warnings = [one for one in result.build.diagnostics if one.severity == "warning"]
        built = result.build.model_copy(update={"status": "passed", "diagnostics": warnings})
        stopped = result.model_copy(update={"build": built, "problem": STOPPED})
        tested = self._run(stopped, list(steps), steps)
        return tested if tested.named("failed") else result

    def _run(
        self, result: TestResult, names: list[str], direct: Mapping[str, Launch]
    ) -> TestResult:
        """`direct` has either every name, or none."""
        site, transcript, last = self._site, Transcript(self._site), LastFailures(self._site)

        def run(some: Sequence[str]) -> list[TestCase]:
            if direct:
                return [run_directly(site, name, direct[name], transcript) for name in some]
            return self.system.run_tests(some, transcript)

        first = [name for name in names if name in last.names]
        if len(first) in (0, len(names)) or self._has_order():
            tests = run(names)
        else:
            tests = run(first)
            if still := [test.name for test in tests if test.status == "failed"]:
                site.progress(f"still failing: {clip(', '.join(still), MESSAGE_CHARS)}", 0, 0)
            tests += run([name for name in names if name not in last.names])
        tests = completed(site, tests, run, direct.get if direct else self.system.launch)
        if not result.narrowed:
            last.update(tests)
        commands = list(dict.fromkeys(transcript.commands))
        log = transcript.keep("test log")
        return result.model_copy(
            update={"commands": commands, "seconds": transcript.seconds, "cases": tests, "log": log}
        )

    def _has_order(self) -> bool:
        """Whether the project says that some test must follow another."""
        plan = self.system.plan()
        ordering = {"DEPENDS", "FIXTURES_REQUIRED"}
        return any(ordering & set(one.properties) for one in (plan.tests if plan else {}).values())


def system_of(site: Site, parts: Sequence[Part]) -> BuildSystem | None:
    """Of the first C++ part."""
    for part in parts:
        if part.key == "cpp" and part.exists(site):
            own = part.site(site)
            return chosen(own.root, own.settings).adapter_class()(own)
    return None
