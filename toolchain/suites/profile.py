"""What the profiles share whose tools run a whole suite with one command."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bus.messages.evidence import SEPARATOR, BuildResult, TestCase, TestResult
from toolchain.findings import Finding, Tree
from toolchain.flaky import RERUN_SECONDS, may_be_flaky, with_rerun
from toolchain.language import Language
from toolchain.profile import Audit, Edit, Exit, Site, Unavailable, as_filter
from toolchain.suites.audit import Reader, audit
from toolchain.suites.results import MESSAGE_LINES, Results
from toolchain.transcript import Transcript

LISTED = 30  # Of errors, and of warnings.


@dataclass(frozen=True)
class Selection:
    filter: str = ""
    names: Sequence[str] = ()

    def takes_whole(self, test: str) -> bool:
        return test in self.names if self.names else bool(re.search(self.filter, test))

    def takes(self, test: str, case: str) -> bool:
        spellings = () if self.names else (case, f"{test}{SEPARATOR}{case}")
        return self.takes_whole(test) or any(re.search(self.filter, one) for one in spellings)


class SuiteProfile(ABC):
    language: Language
    no_tests: str  # The cure for a project that has none.

    def __init__(self, site: Site) -> None:
        self.site = site.resolved()
        self.root = self.site.root
        self.tree = Tree(self.root, self.root)

    @abstractmethod
    def compile(self, target: str, transcript: Transcript) -> list[Finding]:
        """A build with no error among these has passed."""

    @abstractmethod
    def run(self, selection: Selection, transcript: Transcript, results: Results) -> None:
        """It may run more than is selected."""

    @abstractmethod
    def reader(self) -> Reader: ...

    @contextmanager
    def prepared(self) -> Iterator[None]:
        yield

    def is_source(self, path: str) -> bool:
        return self.language.claims(path)

    def build(self, target: str = "") -> BuildResult:
        transcript = Transcript(self.site)
        try:
            if self.site.flags:
                raise Unavailable(f"Compiler flags do not apply to {self.language.title}.")
            with self.prepared():
                findings = self.compile(target, transcript)
        except Unavailable as error:
            return BuildResult(status="unavailable", problem=str(error))
        distinct = list({(one.place, one.message): one for one in findings}.values())
        errors = [one for one in distinct if one.severity == "error"]
        warnings = [one for one in distinct if one.severity == "warning"]
        return BuildResult(
            status="failed" if errors else "passed",
            commands=transcript.commands,
            seconds=transcript.seconds,
            diagnostics=list(map(self.tree.diagnostic, errors[:LISTED] + warnings[:LISTED])),
            more_errors=len(errors[LISTED:]),
            more_warnings=len(warnings[LISTED:]),
            log=transcript.keep("build log") if findings else None,
        )

    def test(self, filter: str = "", names: Sequence[str] = ()) -> TestResult:
        asked = as_filter(filter, names)
        result = TestResult(build=self.build(), filter=asked)
        if result.build.status != "passed":
            return result
        selection, transcript = Selection("" if names else filter, names), Transcript(self.site)
        results = Results(self.tree)
        self.site.progress("test", 0, 1)
        try:
            re.compile(asked)
            with self.prepared():
                self.run(selection, transcript, results)
                tests = results.tests(selection.takes)
                if not names:  # Those are asked of a copy, where a failure is all that counts.
                    tests = self._with_flaky(tests, transcript.seconds)
        except re.error as error:
            problem = f"The filter is not a regular expression: {error}."
            return result.model_copy(update={"problem": problem})
        except Unavailable as error:
            return result.model_copy(update={"problem": str(error), "incomplete": True})
        nothing = "No test's or case's name matches." if asked else self.no_tests
        return TestResult(
            build=result.build,
            filter=asked,
            narrowed=not names and not all(selection.takes_whole(test.name) for test in tests),
            problem="" if tests else nothing,
            commands=transcript.commands,
            seconds=transcript.seconds,
            cases=tests,
            log=transcript.keep("test log"),
        )

    def _with_flaky(self, tests: list[TestCase], seconds: float) -> list[TestCase]:
        """One more run for all that failed, as a runner is slow to start."""
        suspects = [test for test in tests if may_be_flaky(test)]
        spared = sum(test.seconds for test in tests if not may_be_flaky(test))
        expected = max(seconds - spared, sum(test.seconds for test in suspects))
        if not suspects or expected > RERUN_SECONDS or any(t.ending == "hang" for t in tests):
            return tests
        selection, results = Selection(names=[test.name for test in suspects]), Results(self.tree)
        self.run(selection, Transcript(self.site), results)
        again = {test.name: test for test in results.tests(selection.takes)}
        return [with_rerun(t, again[t.name]) if t.name in again else t for t in tests]

    def audit(self, edits: Sequence[Edit], start: Callable[[], Site]) -> Audit:
        return audit(self.reader(), edits, lambda: type(self)(start()).test(), self.test)


def exit_findings(ended: Exit, found: list[Finding], output: Sequence[str]) -> list[Finding]:
    """The exit code decides whether a build step has failed."""
    if not ended.code:
        return [replace(one, severity="warning") for one in found]
    if any(one.severity == "error" for one in found):
        return found
    last = [line for line in output if line.strip()][-MESSAGE_LINES:]
    return [*found, Finding("compile", f"failed with exit code {ended.code}", notes=last)]


def ask(
    site: Site, argv: Sequence[str], env: Mapping[str, str], seconds: float | None = None
) -> tuple[int, list[str]]:
    """The exit code and the lines of a query."""
    ended, said = site.ask(argv, env, seconds)
    if ended.timed_out:
        raise Unavailable("it ran out of time")
    return ended.code, said.split("\n")
