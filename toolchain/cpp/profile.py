"""The C++ profile, on whichever build system the project uses."""

import re
from collections.abc import Callable, Sequence

from bus.messages.evidence import BuildResult, TestCase, TestResult
from toolchain.cpp.audit.compare import audit
from toolchain.cpp.debug.evidence import with_evidence
from toolchain.cpp.files import is_code
from toolchain.cpp.system import BuildSystem, Unavailable
from toolchain.findings import MESSAGE_CHARS, clip
from toolchain.profile import Audit, Edit, Site
from toolchain.transcript import Transcript


class CppProfile:
    def __init__(self, site: Site, system_for: Callable[[Site], BuildSystem]) -> None:
        self._site = site
        self._system_for = system_for
        self.system = system_for(site)

    def is_source(self, path: str) -> bool:
        return is_code(path) or self.system.is_configuration(path)

    def build(self, target: str = "") -> BuildResult:
        return self.system.build(target)

    def test(self, filter: str = "", names: Sequence[str] = ()) -> TestResult:
        build = self.build()
        asked = "|".join(f"^{re.escape(name)}$" for name in names) or filter
        result = TestResult(build=build, filter=asked)
        if build.status != "passed":
            return result
        try:
            known = self.system.test_names()
            chosen = _choose(known, filter, names)
        except Unavailable as error:
            return result.model_copy(update={"problem": str(error)})
        transcript = Transcript(self._site)
        cases = [self._explained(case) for case in self.system.run_tests(chosen, transcript)]
        return TestResult(
            build=build,
            filter=asked,
            commands=transcript.commands,
            seconds=transcript.seconds,
            cases=cases,
            log=transcript.keep("test log"),
        )

    def _explained(self, case: TestCase) -> TestCase:
        launch = self.system.launch(case.name) if case.ending != "exit" else None
        return with_evidence(self._site, launch, case) if launch else case

    def audit(self, edits: Sequence[Edit], start: Callable[[], Site]) -> Audit:
        return audit(self._site.root, edits, self.system, lambda: self._system_for(start()))


def _choose(known: list[str], pattern: str, names: Sequence[str]) -> list[str]:
    wanted = set(names)
    try:
        matches = wanted.__contains__ if wanted else re.compile(pattern).search
    except re.error as error:
        raise Unavailable(f"The filter is not a regular expression: {error}.") from error
    if chosen := [name for name in known if matches(name)]:
        return chosen
    listed = clip(", ".join(known), MESSAGE_CHARS)
    raise Unavailable(f"No test's name matches. The project has {len(known)}: {listed}")
