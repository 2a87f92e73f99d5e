"""Builds and test runs as a model, and the user of `air build` and `air test`, see them."""

from collections.abc import Sequence

from bus.messages.evidence import (
    Artifact,
    BuildResult,
    CompiledOut,
    Diagnostic,
    TestCase,
    TestResult,
)

REPORT_BYTES = 2000  # Keeps a failure from crowding the conversation; the log has the rest.
FOOTER_BYTES = 120  # Kept free for the count of what was left out, and the log's address.
DETAIL_BYTES = 500  # Kept free of headlines, so that the first failures come with their details.
NAMES_BYTES = 200
NAMED_TESTS = 8
REMARKS = 3  # Of crashes and hangs; more would crowd out the failures themselves.


def render_build(build: BuildResult) -> str:
    return _build(build) + _folder(build) + _uncompiled(build) + _denial(build) + _past(build)


def render_tests(result: TestResult) -> str:
    build, out = result.build, _list(list(map(describe_compiled_out, result.compiled_out)))
    gaps = _uncompiled(build) + (out and f"\nCompiled out, so not run: {out}.")
    return _tests(result) + _folder(build) + gaps + _denial(build) + _past(build)


def describe_compiled_out(out: CompiledOut) -> str:
    return f"{counted(out.cases, 'case')} of {out.path} under {out.condition}"


def with_switches(build: BuildResult) -> str:
    return f", with {_list(build.switches)} on" if build.switches else ""


def _uncompiled(build: BuildResult) -> str:
    names = _list(build.uncompiled)
    return names and f"\nChanged, but the build does not list it, so not checked: {names}."


def _folder(build: BuildResult) -> str:
    return build.folder and f" (Build tree: {build.folder})"


def _past(build: BuildResult) -> str:
    return build.past and f"\n\n{build.past}"


def _denial(build: BuildResult) -> str:
    cure = "The user can allow it in permissions.yaml, under build_grants: network, writable, "
    cure += "sockets or devices."
    return build.denied and f"\nThe sandbox seems to have denied {build.denied}. {cure}"


def _build(build: BuildResult) -> str:
    if build.status == "unavailable":
        return f"Cannot build: {build.problem}"
    errors = [found for found in build.diagnostics if found.severity == "error"]
    if build.status == "failed":
        where = " in a test that it runs" if errors and errors[0].stage == "test" else ""
        title = f"Build failed{where}: {counted(len(errors) + build.more_errors, 'error')}."
        return failure_report(
            title, [("", error) for error in errors], build.log, build.more_errors
        )
    if warnings := len(build.diagnostics) + build.more_warnings:
        log = f" Log: {build.log.address}" if build.log else ""
        return f"Build passed with {counted(warnings, 'warning')}.{log}"
    return "Build passed."


def _tests(result: TestResult) -> str:
    if result.build.status != "passed":
        return f"No tests ran. {_build(result.build)}"
    if not result.cases:
        return f"No tests ran, which is not a pass. {result.problem}".strip()
    passed, skipped = result.count("passed"), result.count("skipped")
    scope = f" matching {_list([result.filter])}" if result.filter else ""
    names = _list(result.cases_named("skipped"))
    rest = f", {skipped} skipped{f' ({names})' if names else ''}" if skipped else ""
    if not result.named("failed"):
        if not passed:
            return f"No tests ran, which is not a pass: 0 passed{rest}."
        lines = [f"{counted(passed, 'test')}{scope} passed{rest}{with_switches(result.build)}."]
        lines[0] += _ran(result)
        lines += [f"Not a pass, as a part was not tested. {result.problem}"] * result.incomplete
        return "\n".join([*lines, *(f"No test ran in {one}" for one in result.idle_parts)])
    title = f"{counted(result.count('failed'), 'test')}{scope} failed, {passed} passed{rest}."
    title = "\n".join([title, *_remarks(result)])
    # Every test's first failure comes before any test's second.
    ranked = [
        (rank, "" if found.message.startswith(f"{case.name}: ") else f"[{case.name}] ", found)
        for case in result.cases
        for rank, found in enumerate(case.diagnostics)
    ]
    ranked.sort(key=lambda entry: entry[0])
    return failure_report(title, [(label, found) for _, label, found in ranked], result.log)


def _ran(result: TestResult) -> str:
    """Which tests the count is made of, since one may be a program with many cases."""
    tests = [test for test in result.cases if test.status == "passed"]
    if len(tests) > NAMED_TESTS:
        counts_cases = result.count("passed") > len(tests)
        return f" They are the cases of {len(tests)} programs." if counts_cases else ""
    counts = (f" ({counted(t.count('passed'), 'case')})" if t.inside else "" for t in tests)
    return f" Ran {_list([t.name + count for t, count in zip(tests, counts, strict=True)])}."


def _remarks(result: TestResult) -> list[str]:
    tests = set(result.named("failed"))
    cases = [name for name in result.cases_named("failed") if name not in tests]
    flaky = result.cases_named("flaky")
    lines = [
        f"Failing cases: {_list(cases)}" if cases else "",
        f"Flaky (failed, then passed when run again): {_list(flaky)}" if flaky else "",
        result.problem,
        *list(filter(None, map(_stop, result.cases)))[:REMARKS],
    ]
    return [line for line in lines if line]


def _stop(case: TestCase) -> str:
    """What a crash or a hang kept from running, and where the debugger's account is."""
    said = []
    if (inside := case.inside) and inside.hidden:
        said.append(f"It stopped early, so {counted(inside.hidden, 'later case')} did not run.")
    elif inside and inside.hidden is None:
        said.append("It stopped early, so any later cases did not run.")
    elif not inside and case.ending != "exit":
        said.append("It stopped early, so it counts as one test, whatever cases it has.")
    if case.evidence:
        said.append(f"Debugger: {case.evidence.address}")
    return " ".join([f"[{shortened(case.name, NAMES_BYTES // 4)}]", *said]) if said else ""


def failure_report(
    title: str, failures: Sequence[tuple[str, Diagnostic]], log: Artifact | None, unlisted: int = 0
) -> str:
    """Spends the room on headlines first, then on source lines, then on notes."""
    room = REPORT_BYTES - FOOTER_BYTES - _size(title)
    blocks: list[list[str]] = []
    details: list[list[str]] = []
    for label, found in failures:
        headline = _headline(label, found)
        if blocks and _size(headline) > room - DETAIL_BYTES:
            break
        blocks.append([shortened(headline, room)])
        room -= _size(blocks[-1][0])
        source = [f"  > {found.source}"] if found.source else []
        details.append(source + [f"  {note}" for note in found.notes])
    cut = 0
    for depth in range(max(map(len, details), default=0)):
        for block, lines in zip(blocks, details, strict=True):
            if depth >= len(lines):
                continue
            if len(block) == depth + 1 and _size(lines[depth]) <= room:
                block.append(lines[depth])
                room -= _size(lines[depth])
            else:
                cut += 1
    footer = _footer(len(failures) - len(blocks) + unlisted, cut, log)
    return "\n".join([title, *(line for block in blocks for line in block), *footer])


def _headline(label: str, found: Diagnostic) -> str:
    place = f"{found.path}:{found.line}" if found.line else found.path
    return f"{place}: {label}{found.message}" if place else f"{label}{found.message}"


def _footer(failures: int, lines: int, log: Artifact | None) -> list[str]:
    counts = [counted(n, noun) for n, noun in ((failures, "more error"), (lines, "note")) if n]
    parts = [f"Left out: {' and '.join(counts)}."] if counts else []
    parts += [f"Log: {log.address}"] if log else []
    return [" ".join(parts)] if parts else []


def counted(n: int, noun: str) -> str:
    return f"{n} {noun}{'' if n == 1 else 's'}"


def _list(names: Sequence[str]) -> str:
    return shortened(", ".join(names), NAMES_BYTES)


def shortened(text: str, size: int) -> str:
    return text if _size(text) <= size else text.encode()[: size - 4].decode(errors="ignore") + "…"


def _size(line: str) -> int:
    return len(line.encode()) + 1
