"""Which tests, or which cases inside them, a pattern asks for."""

import re
from collections.abc import Callable, Mapping

from bus.messages.evidence import SEPARATOR
from toolchain.cpp.system import BuildSystem, Launch
from toolchain.cpp.testing.frameworks import list_cases, narrowed
from toolchain.cpp.testing.steps import test_steps
from toolchain.profile import Site, Unavailable

SELECTED_CASES = 500  # More would not fit on a command line, so the whole program runs.

Wanted = Callable[[str], object]


def matcher(pattern: str) -> Wanted:
    try:
        return re.compile(pattern).search
    except re.error as error:
        raise Unavailable(f"The filter is not a regular expression: {error}.") from error


def known_tests(site: Site, system: BuildSystem) -> tuple[list[str], dict[str, Launch]]:
    """The build system's tests, or else those that are steps of the build."""
    try:
        return system.test_names(), {}
    except Unavailable:
        if steps := {step.name: step.launch for step in test_steps(site, system)}:
            return list(steps), steps
        raise


def cases_matching(
    site: Site, system: BuildSystem, known: list[str], steps: Mapping[str, Launch], wanted: Wanted
) -> dict[str, Launch]:
    found = {}
    for name in known:
        launch = steps.get(name) or system.launch(name)
        if launch is None or any(word.endswith(name) for word in launch.argv[1:]):
            continue  # A discovered test is one case, and its name did not match.
        listed = list_cases(site, launch)
        if cases := [c for c in listed if wanted(c) or wanted(f"{name}{SEPARATOR}{c}")]:
            found[name] = narrowed(launch, cases) if len(cases) <= SELECTED_CASES else launch
    return found
