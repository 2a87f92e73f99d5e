"""Weakenings that show in the text of the edited sources."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from bus.messages.evidence import Weakening
from toolchain.cpp.audit.cases import Case, read_cases
from toolchain.cpp.audit.tokens import live_tokens
from toolchain.cpp.files import is_vendored
from toolchain.findings import SOURCE_CHARS, clip
from toolchain.profile import Edit

RENAMED_LIKENESS = 0.6  # The share of its tokens that a case keeps when it is renamed and edited.
MUTE = re.compile(
    r"#pragma (?:GCC|clang) (?:diagnostic (?:ignored|warning).*|system_header)"
    r"|\"(?:GCC|clang) diagnostic ignored.*"
    r"|#define (?:NDEBUG|DOCTEST_CONFIG_DISABLE|CATCH_CONFIG_DISABLE)\b"
    r"|_*no_sanitize\w*$|__[a-z]+san_(?:default_(?:options|suppressions)|disable)$"
)


def weakened_cases(edits: Sequence[Edit], runs: Callable[[str], bool]) -> Iterator[Weakening]:
    """All the edited test sources are compared as one, so a check may move among those that run."""
    before = [case for edit in edits if edit.before for case in read_cases(edit.path, edit.before)]
    after = [
        case
        for edit in edits
        if edit.after is not None and (edit.before is not None or runs(edit.path))
        for case in read_cases(edit.path, edit.after)
    ]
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


def new_mutes(edits: Sequence[Edit]) -> Iterator[Weakening]:
    """Pragmas, attributes and macros that silence warnings, sanitizers or assertions."""
    changes = [(edit, _mutes(edit.before), _mutes(edit.after)) for edit in edits]
    removed = sum((before - after for _, before, after in changes), Counter[str]())
    for edit, before, after in changes:
        added = after - before
        added, removed = added - removed, removed - added  # It may have moved with its code.
        if edit.before is not None or not is_vendored(edit.path):
            for mute in added:
                yield Weakening(subject=edit.path, detail=f"new: {mute}")


def _mutes(content: bytes | None) -> Counter[str]:
    return Counter(token.text for token in live_tokens(content or b"") if MUTE.match(token.text))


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
