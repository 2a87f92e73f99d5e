"""The gate's comparison: does the final tree check less than the starting tree did?"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol

from bus.messages.evidence import SEPARATOR, TestResult, Weakening
from persistence.text import text_of
from toolchain.checks import Case, lost_checks
from toolchain.paths import PROSE
from toolchain.profile import Audit, Edit
from toolchain.suites.files import is_library

UNTESTING = (*PROSE, ".gitkeep", ".gitignore")  # Even in a folder of tests.
DOCUMENTED = "in the documentation"  # The name of every example there that runs as a test.
NAMED = 20  # Of the cases that no longer run.


@dataclass
class Rules:
    """What one file settles about checking, in the words that a receipt uses."""

    strict: list[str] = field(default_factory=list)  # To drop one is a weakening,
    lax: list[str] = field(default_factory=list)  # and so is to add one of these.
    selection: object = None  # If this changes, other tests may run,
    includes: list[str] = field(default_factory=list)  # and so if one of these is dropped.

    def selects_as(self, earlier: "Rules") -> bool:
        dropped = Counter(earlier.includes) - Counter(self.includes)
        return self.selection == earlier.selection and not dropped


class Reader(Protocol):
    def is_code(self, path: str) -> bool: ...

    def is_test(self, path: str) -> bool:
        """Whether the whole file, code or data, belongs to the tests."""

    def cases(self, path: str, content: bytes) -> list[Case]:
        """Of a file of the product's, only what belongs to the tests inside it."""

    def rules(self, path: str, text: str) -> Rules:
        """Raises `ValueError` for a malformed file."""


Run = Callable[[], TestResult]


def audit(reader: Reader, edits: Sequence[Edit], test_start: Run, test_now: Run) -> Audit:
    """Tests are run only where the text leaves a doubt."""
    edits, test_start = [edit for edit in edits if not is_library(edit.path)], cache(test_start)
    code = [edit for edit in edits if reader.is_code(edit.path)]
    before = [case for e in code if e.before for case in reader.cases(e.path, e.before)]
    after = [case for e in code if e.after is not None for case in reader.cases(e.path, e.after)]
    tests = [e for e in edits if reader.is_test(e.path) and not e.path.endswith(UNTESTING)]
    rules = {e.path: [_rules(reader, e.path, one) for one in (e.before, e.after)] for e in edits}
    found = [*lost_checks(before, after, code, lambda _: True), *_loosened(rules)]
    found += _demoted(before, after)
    contents = {edit.after for edit in edits}
    found += [
        Weakening(subject=edit.path, detail="the test file was deleted")
        for edit in tests
        if edit.after is None and edit not in code and edit.before not in contents
    ]
    edited = {edit.path for edit in tests if edit.before is not None and edit.after is not None}
    rewritten = [old for old in before if not reader.is_test(old.path) and _rewritten(old, after)]
    if rewritten and not found:
        found += _passing_by_edit(rewritten, before, test_start())
        if test_start().green:  # Or else the gate would put back the fault with the old test.
            edited |= {case.path for case in rewritten}
    gone = any(edit.after is None for edit in tests)
    if not found and (gone or not all(new.selects_as(old) for old, new in rules.values())):
        renamed = {case.name for case in before} - {case.name for case in after}
        found += list(_no_longer_run(test_start(), test_now, renamed, edited))[:NAMED]
    return Audit(sorted(edited), list(dict.fromkeys(found)))


def table(document: object, *keys: str) -> dict[str, Any]:
    """A section of a settings file. Empty if it is missing, or is no table."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def _rules(reader: Reader, path: str, content: bytes | None) -> Rules:
    try:
        return reader.rules(path, text_of(content)) if content else Rules()
    except ValueError:  # A malformed file settles nothing, and its tool reports it.
        return Rules()


def _loosened(rules: dict[str, list[Rules]]) -> Iterator[Weakening]:
    """A rule may move to another file."""
    dropped = {
        path: Counter(old.strict) - Counter(new.strict) for path, (old, new) in rules.items()
    }
    added = {path: Counter(new.lax) - Counter(old.lax) for path, (old, new) in rules.items()}
    moved = Counter[str]()
    for old, new in rules.values():
        moved += Counter(new.strict) - Counter(old.strict) + (Counter(old.lax) - Counter(new.lax))
    for changes, how in ((dropped, "was dropped or changed"), (added, "was added")):
        for path, changed in changes.items():
            unexplained, moved = changed - moved, moved - changed
            yield from (Weakening(subject=path, detail=f"{rule} {how}") for rule in unexplained)


def _demoted(before: list[Case], after: list[Case]) -> Iterator[Weakening]:
    """A case that loses its mark or its prefix keeps its assertions, and never runs them."""
    was, now = (
        sum((c.checks for c in run if not c.name), Counter[str]()) for run in (before, after)
    )
    names, gained = {case.name for case in after}, now - was
    for case in before:
        if case.name and case.name not in names and case.checks and case.checks <= gained:
            yield Weakening(subject=case.path, detail=f"test {case.name} was removed")


def _rewritten(old: Case, after: list[Case]) -> bool:
    """A case may gain assertions, and the code around the cases may gain anything."""

    def keeps(new: Case) -> bool:
        words = iter(new.body)
        if not old.name:
            return all(word in words for word in old.body)
        return [word for word in words if word in old.checks or word not in new.checks] == old.body

    return not any(new.name == old.name and keeps(new) for new in after)


def _passing_by_edit(
    rewritten: list[Case], before: list[Case], start: TestResult
) -> Iterator[Weakening]:
    """A test inside the product's file cannot be put back by itself, to try it on the new code."""
    whole = {case.path for case in rewritten if not case.name}
    failed = start.cases_named("failed")
    for case in (one for one in before if one in rewritten or one.path in whole):
        if case.name == DOCUMENTED:
            module = case.path.removesuffix(".py").removesuffix("/__init__")
            suspects = [name for name in failed if module in name]
        else:
            suspects = [name for name in failed if case.name and _own_name(name) == case.name]
        detail = f"it failed on the starting tree, and was rewritten in {case.path}"
        yield from (Weakening(subject=name, detail=detail) for name in suspects)


def _no_longer_run(
    start: TestResult, test_now: Run, renamed: set[str], edited: set[str]
) -> Iterator[Weakening]:
    """Renamed cases and edited files are judged by their text; a case may move to another test."""
    if not start.cases:
        return
    now = test_now()
    was, running = (
        [*run.cases_named("passed"), *run.cases_named("failed")] for run in (start, now)
    )
    kept = {*running, *(test.name for test in now.cases)}
    moved = Counter(_own_name(name) for name in set(running) - set(was))
    for name in was:
        own = _own_name(name)
        if name in kept or own in renamed or name.partition(SEPARATOR)[0] in edited:
            continue
        moved[own] -= 1
        if moved[own] < 0:
            yield Weakening(subject=name, detail="ran before, and no longer does")


def _own_name(full: str) -> str:
    return re.split("::| > ", re.sub(r"\[.*\]$| #\d+$", "", full))[-1]
