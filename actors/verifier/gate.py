"""The gate: builds and tests the exact tree, compares it with the starting one, and writes the
receipt. No model has a say in it."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Literal, Protocol, TypeVar

from actors.context.results import listed
from bus.messages.base import Command, Message
from bus.messages.builder import (
    Audited,
    AuditTests,
    CompareTrees,
    Comparison,
    RunTests,
    TestOtherTree,
    TestsFinished,
)
from bus.messages.evidence import Receipt, TestResult, Weakening
from toolchain.report import render_tests

RUNS = 3  # A build may write sources once; a tree that moves every time cannot be vouched for.
SCOPE = "the default build and every registered test, on this machine"
NEVER_CHECKED = "other configurations and platforms, and behaviour that no test covers"

Answer = TypeVar("Answer", bound=Message)
Verdict = Literal["verified", "unverified", "failed"]


class Builder(Protocol):
    def __call__(self, command: Command, kind: type[Answer], /) -> Answer: ...


class Gate:
    def __init__(self, builder: Builder, start_tree: str, earlier: list[TestsFinished]) -> None:
        """`earlier` are the runs on the starting tree that are known already."""
        self._builder, self._start = builder, start_tree
        self._statuses: dict[str, str] = {}  # On the starting tree, by name.
        self._status_of_others: str | None = None
        for run in earlier:
            self._learn(run.result)

    def check(self) -> Receipt:
        run = self._run_until_still()
        result = run.result
        changes = self._builder(CompareTrees(before=self._start, after=run.left), Comparison)
        changed = [change.path for change in changes.changes]
        audit = self._builder(AuditTests(before=self._start, after=run.left), Audited)

        def excused(subject: str) -> bool:
            return any(subject == p or fnmatchcase(subject, p) for p in audit.excused)

        failing = [name for name in result.named("failed") if not excused(name)]
        failed_before = self._on_start_tree(failing, "failed") if changed else failing
        weakenings = list(audit.weakenings)
        if changed and result.cases and set(failing) <= set(failed_before):
            weakenings += self._newly_skipped(result, weakenings)
            weakenings += self._passing_by_edit(run, audit.edited_tests, excused)
        subjects = [*result.named("failed"), *(each.subject for each in weakenings)]
        receipt = Receipt(
            verdict="unverified",
            tree=run.left,
            start_tree=self._start,
            changed=changed,
            commands=[*result.build.commands, *result.commands],
            built=result.build.status == "passed",
            passed=len(result.named("passed")),
            failed=failing,
            skipped=result.named("skipped"),
            failed_before=failed_before,
            mended=[] if weakenings else self._mended(result),
            edited_tests=audit.edited_tests,
            extended_tests=audit.extended_tests,
            weakened=[each for each in weakenings if not excused(each.subject)],
            excused=sorted(set(filter(excused, subjects))),
            scope=SCOPE if result.build.status != "unavailable" else "nothing",
            not_checked=_not_checked(result),
            evidence=render_tests(result) if failing or result.build.status == "failed" else "",
        )
        verdict, reasons = judge(receipt, run)
        return receipt.model_copy(update={"verdict": verdict, "reasons": reasons})

    def _run_until_still(self) -> TestsFinished:
        for _ in range(RUNS):
            run = self._builder(RunTests(reuse=True), TestsFinished)
            if not run.moved:
                break
        return run

    def _on_start_tree(self, names: list[str], *statuses: str) -> list[str]:
        """Those of the tests that have one of the statuses there, running them if need be."""
        if unknown := [name for name in names if not self._status_on_start_tree(name)]:
            command = TestOtherTree(tree=self._start, names=unknown)
            self._learn(self._builder(command, TestsFinished).result)
        return [name for name in names if self._status_on_start_tree(name) in statuses]

    def _learn(self, on_start_tree: TestResult) -> None:
        self._statuses |= {case.name: case.status for case in on_start_tree.cases}
        if on_start_tree.build.status == "failed":
            self._status_of_others = "unbuilt"
        elif on_start_tree.cases and not on_start_tree.filter:
            self._status_of_others = "absent"

    def _status_on_start_tree(self, name: str) -> str | None:
        return self._statuses.get(name, self._status_of_others)

    def _mended(self, result: TestResult) -> list[str]:
        return [n for n in result.named("passed") if self._status_on_start_tree(n) == "failed"]

    def _newly_skipped(self, result: TestResult, found: list[Weakening]) -> list[Weakening]:
        known = {each.subject for each in found}
        skipped = [name for name in result.named("skipped") if name not in known]
        ran = self._on_start_tree(skipped, "passed", "failed")
        return [Weakening(subject=name, detail="ran before, and is now skipped") for name in ran]

    def _passing_by_edit(
        self, run: TestsFinished, edited: list[str], excused: Callable[[str], bool]
    ) -> list[Weakening]:
        """Tests that failed before and, as they were written then, still fail on the new code."""
        edited = [path for path in edited if not excused(path)]
        sound = ("passed", "absent", "skipped")
        names = [
            n for n in run.result.named("passed") if self._status_on_start_tree(n) not in sound
        ]
        if not edited or not names:
            return []
        command = TestOtherTree(tree=run.left, names=names, restored=edited, origin=self._start)
        original = self._builder(command, TestsFinished).result
        if original.build.status == "passed":
            suspects = self._on_start_tree(original.named("failed"), "failed", "unbuilt")
        else:  # An interface has changed, or the tests were what did not compile.
            suspects = self._on_start_tree(names, "failed")
        errors = [d for case in original.cases for d in case.diagnostics]
        first = next(iter(errors or original.build.diagnostics), None)
        detail = (
            f"it failed on the starting tree, and with the original {listed(edited)} it still "
            f"fails on the new code{f' ({first.message})' if first else ''}"
        )
        return [Weakening(subject=name, detail=detail) for name in suspects]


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
    doubts = {
        f"Sources changed while the gate ran, every time: {listed(run.moved)}.": run.moved,
        "No test ran, so nothing checks the change.": not receipt.passed and not receipt.failed,
        "Tests that failed before the job still fail.": receipt.failed,
        "The tests or their flags check less than before.": receipt.weakened,
    }
    reasons = [reason for reason, applies in doubts.items() if applies]
    return "unverified" if reasons else "verified", reasons


def _not_checked(result: TestResult) -> list[str]:
    if result.build.status != "passed":
        return ["everything" if result.build.status == "unavailable" else "the tests"]
    skipped = result.named("skipped")
    return [*([f"skipped tests ({listed(skipped)})"] if skipped else []), NEVER_CHECKED]
