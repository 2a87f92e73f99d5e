"""The gate: builds and tests the exact tree, compares it with the starting one, and writes the
receipt. No model has a say in it."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Literal, Protocol

from actors.context.results import listed
from actors.verifier.baseline import Baseline
from bus.client import Answer
from bus.messages.base import Command
from bus.messages.builder import (
    Audited,
    AuditTests,
    CompareTrees,
    Comparison,
    RunTests,
    TestOtherTree,
    TestsFinished,
)
from bus.messages.evidence import SEPARATOR, Receipt, TestCase, TestResult, Weakening
from toolchain.report import describe_compiled_out, render_tests, with_switches

RUNS = 3  # A build may write sources once; a tree that moves every time cannot be vouched for.
SCOPE = "the default build and every registered test, on this machine"
NEVER_CHECKED = "other configurations and platforms, and behaviour that no test covers"
UNTESTED = (
    "No test ran in the part of the project with {}. Give it tests, or name it under "
    "`build.parts` in project.json."
)
SWITCHED_OFF = (
    "The build leaves out {}. Have it define that, or name the file under `tests.excused` in "
    "project.json."
)
BROKEN_BEFORE = "The build fails, but only with errors that it had before this task."

Verdict = Literal["verified", "unverified", "failed"]


class Builder(Protocol):
    def __call__(self, command: Command, kind: type[Answer], /) -> Answer: ...


class Gate:
    def __init__(self, builder: Builder, start_tree: str, earlier: list[TestsFinished]) -> None:
        """`earlier` are the runs on the starting tree that are known already."""
        self._builder, self._start = builder, start_tree
        self._before = Baseline(self._test_start_tree, [run.result for run in earlier])

    def check(self) -> Receipt:
        return self._receipt(self._run_until_still(""))

    def check_part(self, filter: str) -> Receipt:
        """It answers only for its own tests, and not for errors that other parts are to mend."""
        run = self._run_until_still(filter)
        receipt, build = self._receipt(run), run.result.build
        amended: dict[str, object] = {"scope": f"the tests matching {filter}"} if filter else {}
        if build.status == "failed" and not build.more_errors:
            errors = {d.signature for d in build.diagnostics if d.severity == "error"}
            if errors <= {d.signature for d in self._test_start_tree([]).build.diagnostics}:
                amended |= {"verdict": "unverified", "reasons": [BROKEN_BEFORE]}
        elif receipt.failed and not receipt.changed:
            amended |= {"verdict": "unverified"}
        return receipt.model_copy(update=amended)

    def _receipt(self, run: TestsFinished) -> Receipt:
        result = run.result
        changes = self._builder(CompareTrees(before=self._start, after=run.left), Comparison)
        changed = [change.path for change in changes.changes]
        audit = self._builder(AuditTests(before=self._start, after=run.left), Audited)

        def excused(subject: str) -> bool:
            spellings = (subject, *subject.split(SEPARATOR, 1))  # A case, its test, its own name.
            return any(s == p or fnmatchcase(s, p) for s in spellings for p in audit.excused)

        failed, flaky = result.cases_named("failed"), result.cases_named("flaky")
        failing = [name for name in failed if not excused(name)]
        failed_before = self._before.failed(result, failing) if changed else failing
        weakenings = list(audit.weakenings)
        if changed and result.cases and set(failing) <= set(failed_before):
            weakenings += self._newly_skipped(result, weakenings)
            weakenings += self._passing_by_edit(run, audit.edited_tests, excused)
            if not (weakenings or result.problem or result.filter):
                rewritten = set(audit.edited_tests) - set(audit.extended_tests)
                weakenings += self._before.lost_cases(result, run_if_unknown=bool(rewritten))
        subjects = [*failed, *flaky, *(each.subject for each in weakenings)]
        flaky = [name for name in flaky if not excused(name)]
        red = failing or flaky or result.build.status == "failed"
        scope = SCOPE + with_switches(result.build)
        receipt = Receipt(
            verdict="unverified",
            tree=run.left,
            start_tree=self._start,
            changed=changed,
            commands=[*result.build.commands, *result.commands],
            built=result.build.status == "passed",
            passed=result.count("passed"),
            failed=failing,
            skipped=result.cases_named("skipped"),
            flaky=flaky,
            failed_before=failed_before,
            mended=[] if weakenings else self._before.mended(result),
            edited_tests=audit.edited_tests,
            extended_tests=audit.extended_tests,
            weakened=[each for each in weakenings if not excused(each.subject)],
            excused=sorted(set(filter(excused, subjects))),
            scope=scope if result.build.status != "unavailable" else "nothing",
            not_checked=_not_checked(result, audit.uncompiled),
            evidence=render_tests(result) if red else "",
        )
        verdict, reasons = judge(receipt, run)
        untested = [path for path in _untested(result, audit.by_part) if not excused(path)]
        if untested and verdict != "failed" and result.cases:
            verdict, reasons = "unverified", [*reasons, UNTESTED.format(listed(untested))]
        if verdict != "failed" and (off := _switched_off(result, excused)):
            verdict, reasons = "unverified", [*reasons, SWITCHED_OFF.format(listed(off))]
        return receipt.model_copy(update={"verdict": verdict, "reasons": reasons})

    def _run_until_still(self, filter: str) -> TestsFinished:
        order = RunTests(filter=filter, since=self._start, reuse=True)
        for _ in range(RUNS):
            run = self._builder(order, TestsFinished)
            if not run.moved:
                break
        return run

    def _test_start_tree(self, names: list[str]) -> TestResult:
        return self._builder(TestOtherTree(tree=self._start, names=names), TestsFinished).result

    def _newly_skipped(self, result: TestResult, found: list[Weakening]) -> list[Weakening]:
        known = {each.subject for each in found}
        skipped = [name for name in result.cases_named("skipped") if name not in known]
        ran = self._before.having(result, skipped, "passed", "failed", "flaky")
        return [Weakening(subject=name, detail="ran before, and is now skipped") for name in ran]

    def _passing_by_edit(
        self, run: TestsFinished, edited: list[str], excused: Callable[[str], bool]
    ) -> list[Weakening]:
        """Tests that failed before and, as they were written then, still fail on the new code."""
        edited = [path for path in edited if not excused(path)]
        sound = ("passed", "absent", "skipped")
        now = {test.name: test for test in run.result.cases if test.count("passed")}
        names = [name for name, test in now.items() if self._before.status(test, name) not in sound]
        if not edited or not names:
            return []
        command = TestOtherTree(tree=run.left, names=names, restored=edited, origin=self._start)
        original = self._builder(command, TestsFinished).result
        if original.build.status == "passed":
            still = [
                name
                for case in original.cases
                for name, outcome in case.outcomes.items()
                if outcome == "failed" and case.name in now and not _fails(now[case.name], name)
            ]
            suspects = self._before.having(original, still, "failed", "unbuilt")
        else:  # An interface has changed, or the tests were what did not compile.
            self._before.find_out(names)
            suspects = self._before.mended(run.result)
        errors = [d for case in original.cases for d in case.diagnostics]
        first = next(iter(errors or original.build.diagnostics), None)
        detail = (
            f"it failed on the starting tree, and with the original {listed(edited)} it still "
            f"fails on the new code{f' ({first.message})' if first else ''}"
        )
        return [Weakening(subject=name, detail=detail) for name in suspects]


def _untested(result: TestResult, by_part: dict[str, list[str]]) -> list[str]:
    tested = {test.part for test in result.cases if test.part and test.status != "skipped"}
    return [path for part, paths in by_part.items() if part not in tested for path in paths]


def _switched_off(result: TestResult, excused: Callable[[str], bool]) -> list[str]:
    """A few optional cases are like skipped ones. The suite itself, or half of it, is not."""
    off = [out for out in result.compiled_out if out.switch and not excused(out.path)]
    most = not result.filter and sum(out.cases for out in off) >= result.total
    return [describe_compiled_out(o) for o in off if most or "ALL" in o.switch.upper().split("_")]


def _fails(test: TestCase, name: str) -> bool:
    return test.outcomes.get(name) in ("failed", "flaky")


def judge(receipt: Receipt, run: TestsFinished) -> tuple[Verdict, list[str]]:
    build = run.result.build
    if build.status == "unavailable":
        return "unverified", [build.problem]
    if build.status == "failed":
        return "failed", ["The build fails."]
    if set(receipt.failed) - set(receipt.failed_before):
        return "failed", ["Tests fail that did not fail before."]
    if receipt.failed and not receipt.changed:
        return "failed", ["Tests fail, and nothing was changed."]
    stopped = _stopped_early(run.result)
    doubts = {
        f"Sources changed while the gate ran, every time: {listed(run.moved)}.": run.moved,
        "No test ran, so nothing checks the change.": not (
            receipt.passed or receipt.failed or receipt.flaky
        ),
        f"Flaky tests failed, then passed when run again: {listed(receipt.flaky)}.": receipt.flaky,
        run.result.problem: run.result.cases and run.result.problem,
        f"Cases did not run, as their program stopped early: {listed(stopped)}.": stopped,
        "Tests that failed before the job still fail.": receipt.failed,
        "The tests or their flags check less than before.": receipt.weakened,
    }
    reasons = [reason for reason, applies in doubts.items() if applies]
    return "unverified" if reasons else "verified", reasons


def _not_checked(result: TestResult, uncompiled: list[str]) -> list[str]:
    if result.build.status != "passed":
        return ["everything" if result.build.status == "unavailable" else "the tests"]
    gaps = {
        "changed sources that the build does not list": uncompiled,
        "parts in which no test ran": [one.partition(": ")[0] for one in result.idle_parts],
        "cases that are compiled out": list(map(describe_compiled_out, result.compiled_out)),
        "skipped tests": result.cases_named("skipped"),
        "the cases after a crash or a hang": _stopped_early(result),
    }
    return [*(f"{what} ({listed(names)})" for what, names in gaps.items() if names), NEVER_CHECKED]


def _stopped_early(result: TestResult) -> list[str]:
    return [t.name for t in result.cases if t.inside and t.inside.hidden != 0 and not t.flaky]
