"""One test run: last failures first, then what a failure needs to be understood."""

import time
from collections.abc import Callable, Sequence
from itertools import chain, islice

from bus.messages.evidence import TestCase
from persistence.text import read_text
from toolchain.cpp.debug.children import may_hide_a_crash
from toolchain.cpp.debug.evidence import with_evidence
from toolchain.cpp.system import Launch
from toolchain.cpp.testing import undefined
from toolchain.cpp.testing.frameworks import framework_of, list_quickly, narrowed
from toolchain.flaky import RERUN_SECONDS, may_be_flaky, with_rerun
from toolchain.own import write_own
from toolchain.profile import Site

RERUNS = 2
# These keep a run in which much fails from taking several times as long.
RERUN_TESTS = 10
DEBUGGED = 3

Run = Callable[[Sequence[str]], list[TestCase]]
Launches = Callable[[str], Launch | None]


class LastFailures:
    def __init__(self, site: Site) -> None:
        self._file = site.build_root / "air-failed-tests"
        self.names = {name for name in read_text(self._file).split("\n") if name}

    def update(self, tests: list[TestCase]) -> None:
        failed = {test.name for test in tests if test.status == "failed"}
        if (names := self.names - {test.name for test in tests} | failed) != self.names:
            write_own(self._file, "\n".join(sorted(names)))


def completed(site: Site, tests: list[TestCase], run: Run, launch: Launches) -> list[TestCase]:
    """Adds the names of passing cases, what is flaky or undefined, and a debugger's evidence."""

    def named(tests: list[TestCase]) -> list[TestCase]:
        return [_with_names(site, test, launch(test.name)) for test in tests]

    tests = _with_flaky(named(tests), lambda names: named(run(names)))
    stopped = (test.name for test in tests if test.ending != "exit")
    suspects = (
        test.name
        for test in tests
        if test.ending == "exit"
        and (how := launch(test.name))
        and may_hide_a_crash(site, how, test)
    )
    chosen = list(islice(chain(stopped, suspects), DEBUGGED))
    tests = [_debugged(site, one, launch(one.name)) if one.name in chosen else one for one in tests]
    return _with_undefined(site, tests, launch)


def _with_undefined(site: Site, tests: list[TestCase], launch: Launches) -> list[TestCase]:
    by_name = {test.name: test for test in tests}
    seconds: float = RERUN_SECONDS
    reported = [test for test in tests if test.status != "failed" and test.diagnostics]
    for test in sorted(reported, key=lambda test: test.seconds):
        if undefined.is_tolerated(how := launch(test.name)):
            by_name[test.name] = undefined.cleared(test)
        else:
            started = time.monotonic()
            by_name[test.name] = undefined.judged(
                site, test, how if test.seconds < seconds else None
            )
            seconds -= time.monotonic() - started
    return list(by_name.values())


def _with_names(site: Site, test: TestCase, launch: Launch | None) -> TestCase:
    """Catch2, doctest and Boost.Test name only the cases that fail, so the program is asked."""
    inside = test.inside
    if not inside or not launch or _is_one_case(test, launch):
        return test
    ran = inside.passed + inside.failed + inside.skipped
    if inside.hidden is not None and len(inside.statuses) >= ran:
        return test
    listed = [name.strip() for name in list_quickly(site, launch)]
    if not inside.statuses.keys() <= set(listed):
        return test
    if inside.hidden is None and inside.stopped_in in listed:
        # The place in the list is the last resort, as Catch2 3 shuffles its cases.
        counted = (framework := framework_of(launch)) and framework.counts_after_crash
        hidden = len(listed) - (ran if counted else listed.index(inside.stopped_in) + 1)
        inside = inside.model_copy(update={"hidden": max(0, hidden)})
    elif len(listed) == ran and len(inside.statuses) == inside.failed + inside.skipped:
        statuses = dict.fromkeys(listed, "passed") | inside.statuses
        inside = inside.model_copy(update={"statuses": statuses})
    return test.model_copy(update={"inside": inside})


def _is_one_case(test: TestCase, launch: Launch) -> bool:
    """As each test is that a build system has discovered in a program."""
    return test.status == "passed" and test.count("passed") == 1 and len(launch.argv) > 1


def _with_flaky(tests: list[TestCase], run: Run) -> list[TestCase]:
    """Reruns whole tests, as a case may fail only after another."""
    by_name = {test.name: test for test in tests}
    seconds: float = RERUN_SECONDS
    suspects = filter(may_be_flaky, tests)
    for test in sorted(suspects, key=lambda test: test.seconds)[:RERUN_TESTS]:
        for _ in range(RERUNS):
            if "failed" not in test.outcomes.values() or test.seconds > seconds:
                break
            again = next(one for one in run([test.name]) if one.name == test.name)
            seconds -= again.seconds
            test = by_name[test.name] = with_rerun(test, again)
    return list(by_name.values())


def _debugged(site: Site, test: TestCase, launch: Launch | None) -> TestCase:
    if launch is None:
        return test
    if test.inside and test.inside.stopped_in:
        launch = narrowed(launch, [test.inside.stopped_in])
    return with_evidence(site, launch, test)
