"""The gate's comparison: does the final tree check less than the starting tree did?"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bus.messages.evidence import Weakening
from persistence.text import text_of
from toolchain.cpp.audit.entries import weakened_entries
from toolchain.cpp.audit.flags import weakened_flags
from toolchain.cpp.audit.roles import Roles
from toolchain.cpp.audit.sources import new_mutes, weakened_cases
from toolchain.cpp.files import UNITS, is_code
from toolchain.cpp.system import BuildSystem, Plan
from toolchain.paths import suffix
from toolchain.profile import Audit, Edit


def audit(
    root: Path, edits: Sequence[Edit], system: BuildSystem, start: Callable[[], BuildSystem]
) -> Audit:
    plan = system.plan()
    inputs = set(plan.inputs if plan else ())
    scripts = [edit for edit in edits if system.is_configuration(edit.path)]
    configuration = scripts + [one for one in edits if one.path in inputs and one not in scripts]
    earlier = start().plan() if plan and configuration else None
    inputs.update(earlier.inputs if earlier else ())
    roles = Roles(root, edits, [one for one in (earlier, plan) if one])
    # A script that only a test runs, by `cmake -P`, is that test's source.
    building = {edit.path for edit in scripts if edit.path in inputs or not edit.after or not plan}
    tests = [edit for edit in edits if edit.path not in building and roles.is_test(edit.path)]
    deleted = {edit.path for edit in edits if edit.after is None}
    running = plan.compiled_into(plan.test_targets) if plan else set()
    compiled = plan.compiled_into(set(plan.targets)) if plan else set()

    def runs(path: str) -> bool:
        return suffix(path) not in UNITS or not plan or path in (running or compiled)

    found = [
        *weakened_cases([edit for edit in tests if is_code(edit.path)], runs),
        *_deleted_data(tests, edits),
        *new_mutes([edit for edit in edits if is_code(edit.path)]),
    ]
    if configuration:
        if not (plan and earlier):
            earlier = system.sketch({edit.path: text_of(edit.before) for edit in scripts})
            plan = system.sketch({edit.path: text_of(edit.after) for edit in scripts})
        found += weakened_entries(earlier, plan, roles.is_test, deleted)
        found += _dropped_sources(earlier, plan, roles, deleted)
        found += _flags(earlier, plan, configuration)
    edited = [edit.path for edit in tests if edit.before is not None and edit.after is not None]
    return Audit(sorted(edited), list(dict.fromkeys(found)))


def _deleted_data(tests: Sequence[Edit], edits: Sequence[Edit]) -> Iterator[Weakening]:
    moved = {edit.after for edit in edits}
    for edit in tests:
        if edit.after is None and not is_code(edit.path) and edit.before not in moved:
            yield Weakening(subject=edit.path, detail="the test file was deleted")


def _dropped_sources(
    before: Plan, after: Plan, roles: Roles, deleted: set[str]
) -> Iterator[Weakening]:
    """Where CTest runs no target, the tests are a step of the build, and all targets count."""
    was = before.compiled_into(before.test_targets or set(before.targets))
    now = after.compiled_into(after.test_targets if before.test_targets else set(after.targets))
    for source in sorted(was - now - deleted):
        if not Path(source).is_absolute() and is_code(source) and roles.has_checks(source):
            yield Weakening(subject=source, detail="no test that runs is built from it any more")


def _flags(before: Plan, after: Plan, configuration: Sequence[Edit]) -> Iterator[Weakening]:
    for change, sources in weakened_flags(before, after).items():
        flag = change.split()[0].encode()
        # The file that made the change is the one where the flag came or went.
        blamed = max(
            configuration,
            key=lambda edit: (edit.before or b"").count(flag) != (edit.after or b"").count(flag),
        )
        more = f" and {len(sources) - 1} more" if len(sources) > 1 else ""
        yield Weakening(subject=blamed.path, detail=f"{change} for {min(sources)}{more}")
