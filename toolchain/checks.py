"""Compares what test cases check before and after a change, in any language."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from bus.messages.evidence import Weakening
from toolchain.findings import SOURCE_CHARS, clip
from toolchain.profile import Edit

RENAMED_LIKENESS = 0.6  # The share of its tokens that a case keeps when it is renamed and edited.


@dataclass
class Case:
    path: str
    name: str  # Empty for all that is outside a case: fixtures, helpers, a home-made harness.
    checks: Counter[str] = field(default_factory=Counter)
    skips: Counter[str] = field(default_factory=Counter)
    guards: set[str] = field(default_factory=set)  # The #if conditions that its checks depend on.
    body: list[str] = field(default_factory=list)


def lost_checks(
    before: list[Case], after: list[Case], edits: Sequence[Edit], runs: Callable[[str], bool]
) -> Iterator[Weakening]:
    """All the cases are compared as one, so a check may move among the files that run."""
    pairs = _pair(before, after)
    kept = {id(new): old.checks for old, new in pairs if new}
    gained = {id(new): new.checks - kept.get(id(new), Counter()) for new in after}
    surviving = {edit.path for edit in edits if edit.after is not None}
    for old, new in pairs:
        lost = old.checks - new.checks if new else old.checks.copy()
        for other in after:
            if (
                lost
                and runs(other.path)
                and not other.skips - old.skips
                and other.guards <= old.guards
            ):
                moved = lost & gained[id(other)]
                lost, gained[id(other)] = lost - moved, gained[id(other)] - moved
        # A changed check is judged by running its original, which a deleted file has no place for.
        changed = gained[id(new)].total() if new and old.path in surviving else 0
        for detail in _losses(old, new, lost, changed):
            yield Weakening(subject=old.path, detail=detail)


def _pair(before: list[Case], after: list[Case]) -> list[tuple[Case, Case | None]]:
    """Each old case with what became of it: by file and name, then by name, then by likeness."""
    found: dict[int, Case] = {}
    free = list(after)
    keys: list[Callable[[Case], object]] = [
        lambda case: (case.path, case.name),
        lambda case: case.name or id(case),
    ]
    for key in keys:
        waiting: dict[object, list[Case]] = {}
        for new in free:
            waiting.setdefault(key(new), []).append(new)
        for old in before:
            if id(old) not in found and waiting.get(key(old)):
                found[id(old)] = waiting[key(old)].pop(0)
        free = [new for rest in waiting.values() for new in rest]
    for old in before:
        if id(old) not in found:
            alike = [new for new in free if bool(new.name) == bool(old.name)]
            best = max(alike, key=lambda new: _likeness(old, new), default=None)
            if best and _likeness(old, best) >= RENAMED_LIKENESS:
                found[id(old)] = best
                free.remove(best)
    return [(old, found.get(id(old))) for old in before]


def _likeness(old: Case, new: Case) -> float:
    """By names and values alone: all tests have their brackets and commas in common."""
    one, other = (Counter(re.findall(r"\w+", " ".join(case.body))) for case in (old, new))
    return (one & other).total() / max(one.total(), other.total()) if one or other else 1


def _losses(old: Case, new: Case | None, lost: Counter[str], changed: int) -> Iterator[str]:
    what = f"test {old.name}" if old.name else "the file"
    if new is None and old.name and (lost or not old.checks):
        yield f"{what} was removed"
    elif (count := lost.total() - changed) > 0:
        example = clip(re.sub(r" ?([(),.]|::) ?", r"\1", next(iter(lost))), SOURCE_CHARS)
        yield f"{what} lost {count} of {old.checks.total()} assertions, such as {example}"
    if new:
        for skip in new.skips - old.skips:
            yield f"{what} is now disabled or skipped by {skip}"
        if old.checks and (guards := new.guards - old.guards):
            yield f"{what} now has assertions that depend on #{min(guards)}"
