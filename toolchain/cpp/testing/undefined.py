"""By default UBSan prints its report and lets the program exit with 0. That is no pass."""

import os
import re
from dataclasses import replace

from bus.messages.evidence import Diagnostic, Inside, TestCase
from toolchain.cpp.system import Launch
from toolchain.cpp.testing.direct import run_directly
from toolchain.profile import Site
from toolchain.transcript import Transcript

VARIABLE = "UBSAN_OPTIONS"
OPTION = re.compile(r"""(\w+)=(?:"([^"]*)"|'([^']*)'|([^\s:,]*))""")
WHY = "The test exited with 0, but undefined behaviour fails it."


def is_tolerated(launch: Launch | None) -> bool:
    """Whether the project has said that a report is not to fail the test. The last word holds."""
    said = {name: "".join(value) for name, *value in OPTION.findall(_options(launch))}
    return said.get("halt_on_error") in ("0", "no", "false") or said.get("exitcode") == "0"


def judged(site: Site, test: TestCase, launch: Launch | None) -> TestCase:
    """`test` passed with reports. With a `launch` it runs again, for their stacks."""
    if launch:
        env = {**launch.env, VARIABLE: f"print_stacktrace=1:{_options(launch)}"}
        again = run_directly(site, test.name, replace(launch, env=env), Transcript(site))
        if reports := [one for one in again.diagnostics if "runtime error: " in one.message]:
            if again.status == "failed":  # So the failure is what it expects, as with WILL_FAIL.
                return cleared(test)
            # Whether there is time for this run must not decide whether two failures are the same.
            signature = {"signature": test.diagnostics[0].signature}
            return _failed(test, [reports[0].model_copy(update=signature), *reports[1:]])
    return _failed(test, test.diagnostics)


def cleared(test: TestCase) -> TestCase:
    return test.model_copy(update={"diagnostics": []})


def _options(launch: Launch | None) -> str:
    return {**os.environ, **(launch.env if launch else {})}.get(VARIABLE, "")


def _failed(test: TestCase, reports: list[Diagnostic]) -> TestCase:
    first = reports[0].model_copy(update={"notes": [*reports[0].notes, WHY]})
    inside = test.inside and _blamed(test.inside, reports)
    return test.model_copy(
        update={"status": "failed", "diagnostics": [first, *reports[1:]], "inside": inside}
    )


def _blamed(inside: Inside, reports: list[Diagnostic]) -> Inside:
    """A report starts with its case, where the framework tells which one runs."""
    named = {one.message.partition(": runtime error: ")[0] for one in reports}
    guilty = {name: "failed" for name in named if inside.statuses.get(name) == "passed"}
    counts = {"passed": inside.passed - len(guilty), "failed": len(guilty)}
    return inside.model_copy(update={"statuses": {**inside.statuses, **guilty}, **counts})
