"""Tests that the build system no longer runs, or no longer judges as strictly."""

import re
from collections.abc import Callable, Iterator

from bus.messages.evidence import Weakening
from toolchain.cpp.system import Entry, Plan, is_true

FILTER = re.compile(r"--(?:gtest_)?filter=|--test-case(?:-exclude)?=|-tce?=|--run_test=")
STEERING = re.compile(r"(?:GTEST_(?:FILTER|TOTAL_SHARDS)|[A-Z]+SAN_OPTIONS)=[^;]*")


def weakened_entries(
    before: Plan, after: Plan, is_test: Callable[[str], bool], deleted: set[str]
) -> Iterator[Weakening]:
    for name, old in before.tests.items():
        sources = before.compiled_into(before.run_by(old))
        own = (set(filter(is_test, sources)) or sources) - deleted

        def succeeds(new: Entry, old: Entry = old, own: set[str] = own) -> bool:
            """The same arguments to the same code, whatever its program is called now."""
            same_code = old.command[:1] == new.command[:1] or (
                old.command[0] in before.targets
                and new.command[0] in after.targets
                and own <= after.compiled_into(new.command[:1])
            )
            return same_code and new.command[1:] in (old.command[1:], _unfiltered(old))

        if same := after.tests.get(name):
            changed = [] if succeeds(same) else [f"it now runs `{' '.join(same.command)}`"]
            details = [*changed, *_properties(old, same)]
        else:
            heirs = (list(_properties(old, new)) for new in after.tests.values() if succeeds(new))
            details = min(heirs, key=len, default=["the test was removed"])
        subject = name.removesuffix(" (discovered)")
        yield from (Weakening(subject=subject, detail=detail) for detail in details)


def _unfiltered(entry: Entry) -> tuple[str, ...]:
    return tuple(word for word in entry.command[1:] if not FILTER.match(word))


def _properties(old: Entry, new: Entry) -> Iterator[str]:
    def values(name: str) -> tuple[set[str], set[str]]:
        was, now = (set(one.properties.get(name, "").split(";")) - {""} for one in (old, new))
        return was, now

    for name in ("DISABLED", "WILL_FAIL"):
        if is_true(new.properties.get(name, "")) and not is_true(old.properties.get(name, "")):
            yield f"{name} was set"
    for name in ("SKIP_RETURN_CODE", "SKIP_REGULAR_EXPRESSION"):
        was, now = values(name)
        if now - was:
            yield f"{name} was set"
    was, now = values("PASS_REGULAR_EXPRESSION")
    if now - was or (was and not now):  # Even a first one weakens: the exit code stops counting.
        yield "PASS_REGULAR_EXPRESSION was changed"
    was, now = values("FAIL_REGULAR_EXPRESSION")
    if was - now:
        yield "FAIL_REGULAR_EXPRESSION was changed"
    for name in ("ENVIRONMENT", "ENVIRONMENT_MODIFICATION"):
        was, now = (set(filter(STEERING.match, side)) for side in values(name))
        if steering := (now - was) or {one for one in was - now if "SAN_" in one}:
            yield f"{min(steering).partition('=')[0]} was changed"
