"""How to ask a test program for its cases, and for only some of them."""

import mmap
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from toolchain.capture import Capture
from toolchain.cpp.framework import Framework, frameworks
from toolchain.cpp.system import Launch
from toolchain.cpp.testing.direct import TEST_SECONDS
from toolchain.profile import Site, Unavailable
from toolchain.transcript import COLOUR

LIST_SECONDS = 10  # A `main` that ignores its arguments would run every case instead.
# A `main` may run Google Benchmark first, whatever its arguments. This selects no benchmark.
NO_BENCHMARKS = {"BENCHMARK_FILTER": "^$"}


def _gtest_names(lines: list[str]) -> Iterator[str]:
    suite = ""
    for line in lines:
        name = line.partition("#")[0].strip()
        if not line.startswith("  "):
            suite = name if name.endswith(".") else ""
        elif suite:
            yield suite + name


def _catch_names(lines: list[str]) -> Iterator[str]:
    return (line[1:-1] if line.startswith('"#') else line for line in lines if line)


def _doctest_names(lines: list[str]) -> Iterator[str]:
    return (line for line in lines if line and not line.startswith(("[doctest]", "=====")))


def _boost_names(lines: list[str]) -> Iterator[str]:
    """A tree, indented by four; a star marks what is enabled."""
    depths = [(len(line) - len(line.lstrip())) // 4 for line in lines]
    path: list[str] = []
    for line, depth, following in zip(lines, depths, [*depths[1:], 0], strict=False):
        name, star, _ = line.strip().partition("*")
        path[depth:] = [name]
        if star and following <= depth:
            yield "/".join(path)


def _escaped(names: Sequence[str], special: str) -> str:
    return ",".join(re.sub(f"[{re.escape(special)}]", r"\\\g<0>", name) for name in names)


def _catch_selection(names: Sequence[str]) -> list[str]:
    return [_escaped(names, '\\,[]~"')]


CATCH2_V2 = Framework(
    b"--list-test-names-only", ("--list-test-names-only",), _catch_names, _catch_selection, rank=10
)
CATCH2 = Framework(
    b"N5Catch", ("--list-tests", "--verbosity", "quiet"), _catch_names, _catch_selection, rank=20
)
DOCTEST = Framework(
    b"N7doctest",
    ("--list-test-cases",),
    _doctest_names,
    lambda names: ["--test-case=" + _escaped(names, "\\,")],
    ("--test-case=", "-tc="),
    rank=30,
)
BOOST = Framework(
    b"N5boost9unit_test",
    ("--list_content",),
    _boost_names,
    lambda names: [f"--run_test={name}" for name in names],
    ("--run_test=",),
    counts_after_crash=False,
    rank=40,
)
GOOGLETEST = Framework(
    b"N7testing8internal",
    ("--gtest_list_tests",),
    _gtest_names,
    lambda names: [f"--gtest_filter={':'.join(names)}"],
    ("--gtest_filter=",),
    rank=90,  # A program may use GoogleMock with another framework.
)


def framework_of(launch: Launch) -> Framework | None:
    program = launch.cwd / launch.argv[0]
    if not (program.is_file() and os.access(program, os.R_OK) and program.stat().st_size):
        return None
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        return next((one for one in frameworks() if content.find(one.mark) >= 0), None)


def list_cases(site: Site, launch: Launch) -> list[str]:
    """For a filter. A program may take as long to start as it may take to run."""
    seconds = max(launch.timeout or TEST_SECONDS, LIST_SECONDS)
    if (cases := _listed(site, launch, seconds)) is None:
        program = os.path.basename(launch.argv[0])
        raise Unavailable(f"{program} did not list its cases in {seconds:.0f} s. Select a test.")
    return cases


def list_quickly(site: Site, launch: Launch) -> list[str]:
    """For names that a report can do without."""
    return _listed(site, launch, LIST_SECONDS) or []


def _listed(site: Site, launch: Launch, seconds: float) -> list[str] | None:
    """None if time ran out."""
    if (framework := framework_of(launch)) is None:
        return []
    said = Capture()
    argv = [*launch.argv, *framework.listing]
    env = {**launch.env, **NO_BENCHMARKS}
    if site.runner.run(argv, cwd=launch.cwd, output=said.write, env=env, timeout=seconds).timed_out:
        return None
    text = COLOUR.sub("", said.content().decode(errors="replace"))
    return list(dict.fromkeys(framework.names(text.splitlines())))


def narrowed(launch: Launch, cases: Sequence[str]) -> Launch:
    """The same launch where the program's framework is unknown."""
    if (framework := framework_of(launch)) is None:
        return launch
    kept = [word for word in launch.argv if not word.startswith(framework.filters)]
    selection = [word for word in framework.selecting(cases) if word not in kept]
    return replace(launch, argv=[*kept, *selection])
