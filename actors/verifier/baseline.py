"""How tests and their cases fare on the starting tree. It runs them only when asked about them."""

from collections.abc import Callable, Iterable

from bus.messages.evidence import TestCase, TestResult, Weakening


class Baseline:
    def __init__(self, run: Callable[[list[str]], TestResult], known: list[TestResult]) -> None:
        self._run = run
        self._tests: dict[str, TestCase] = {}
        self._outcomes: dict[str, str] = {}
        self._asked: set[str] = set()
        self._status_of_others: str | None = None
        for result in known:
            if not result.narrowed:  # Some cases of a program say nothing of its others.
                self._learn(result)

    def status(self, test: TestCase, name: str) -> str | None:
        """Of the test or one of its cases. None if it is not known yet."""
        if (before := self._tests.get(test.name)) is None:
            return self._status_of_others
        if name == test.name:
            return before.status
        # A program that failed without naming any case may have failed in this one.
        vague = before.status == "failed" and not (before.inside and before.inside.statuses)
        return self._outcomes.get(name, "failed" if vague else "absent")

    def having(self, result: TestResult, names: list[str], *statuses: str) -> list[str]:
        """Those of the result's tests and cases that had one of the statuses."""
        owners = _owners(result)
        self.find_out(owners[name].name for name in names)
        return [name for name in names if self.status(owners[name], name) in statuses]

    def failed(self, result: TestResult, failing: list[str]) -> list[str]:
        owners = _owners(result)

        def is_old(name: str) -> bool:
            if name in self._outcomes and name != owners[name].name:
                return True
            # With no name to go by, no more cases may fail than before.
            before = self._tests[owners[name].name]
            alike = self._outcomes.get(name, self._outcomes.get(before.name)) in ("failed", "flaky")
            return alike and owners[name].count("failed") <= before.count("failed")

        return list(filter(is_old, self.having(result, failing, "failed", "flaky")))

    def mended(self, result: TestResult) -> list[str]:
        now = {name: its for test in result.cases for name, its in test.outcomes.items()}
        whole = set(result.named("passed"))
        return [
            name
            for test in self._tests.values()
            for name, outcome in test.outcomes.items()
            if outcome == "failed" and (now.get(name) == "passed" or test.name in whole)
        ]

    def lost_cases(self, result: TestResult, run_if_unknown: bool) -> list[Weakening]:
        """Cases may be renamed and moved, so some are lost only if fewer run in all."""
        if run_if_unknown:
            self.find_out(test.name for test in result.cases if test.inside)
        now = {test.name: test for test in result.cases}
        if any(test.inside and test.inside.hidden != 0 for test in result.cases):
            return []  # The receipt says that a crash hides them.
        earlier, compared = self._tests, list(now.values())
        if not self._status_of_others:  # Of only some tests, a missing one may be renamed.
            earlier = {name: test for name, test in earlier.items() if name in now}
            known = earlier.keys() | self._asked
            compared = [test for test in compared if test.name in known]
        if sum(map(_ran, compared)) >= sum(map(_ran, earlier.values())):
            return []
        running = {case for test in result.cases for case in _cases(test)}
        found = []
        for name, before in earlier.items():
            count = _ran(now[name]) if name in now else 0
            if gone := [case for case in _cases(before) if case not in running]:
                detail = "ran before, and no longer does"
                found += [Weakening(subject=before.full_name(one), detail=detail) for one in gone]
            elif count < _ran(before):
                detail = f"ran {_ran(before)} cases before, and now runs {count}"
                found.append(Weakening(subject=name, detail=detail))
        return found

    def find_out(self, tests: Iterable[str]) -> None:
        unknown = [n for n in dict.fromkeys(tests) if n not in self._tests and n not in self._asked]
        if unknown and not self._status_of_others:
            self._asked.update(unknown)
            self._learn(self._run(unknown))

    def _learn(self, result: TestResult) -> None:
        for test in result.cases:
            self._tests[test.name] = test
            self._outcomes |= test.outcomes
        if result.build.status == "failed":
            self._status_of_others = "unbuilt"
        elif result.cases and not result.filter and not result.problem:
            self._status_of_others = "absent"


def _owners(result: TestResult) -> dict[str, TestCase]:
    return {name: test for test in result.cases for name in (test.name, *test.outcomes)}


def _ran(test: TestCase) -> int:
    return test.count("passed") + test.count("failed")


def _cases(test: TestCase) -> list[str]:
    """The names of its cases that ran, if all are known."""
    statuses = test.inside.statuses if test.inside else {}
    names = [name for name, status in statuses.items() if status != "skipped"]
    return names if len(names) == _ran(test) else []
