import re

from bus.messages.evidence import Artifact, BuildResult, Diagnostic, TestCase, TestResult
from toolchain.profiles import describe
from toolchain.report import REPORT_BYTES, render_build, render_tests

LOG = Artifact(hash="ab" * 32, size=1, summary="log")
BUILT = BuildResult(status="passed")


def error(line=3, **fields):
    defaults = {"stage": "compile", "path": "a.cpp", "message": "no x", "signature": "s"}
    return Diagnostic(line=line, **defaults | fields)


def test_a_green_result_is_one_line():
    assert render_build(BUILT) == "Build passed."
    warned = BuildResult(status="passed", diagnostics=[error(severity="warning")], log=LOG)
    assert render_build(warned) == f"Build passed with 1 warning. Log: {LOG.address}"
    cases = [TestCase(name="a", status="passed"), TestCase(name="b", status="skipped")]
    assert (
        render_tests(TestResult(build=BUILT, cases=cases)) == "1 test passed, 1 skipped (b). Ran a."
    )


def test_a_failure_has_its_place_source_notes_and_log():
    found = [error(source="x = 1;", notes=["see y"]), error(severity="warning")]
    assert render_build(BuildResult(status="failed", diagnostics=found, log=LOG)).splitlines() == [
        "Build failed: 1 error.",
        "a.cpp:3: no x",
        "  > x = 1;",
        "  see y",
        f"Log: {LOG.address}",
    ]


def test_what_does_not_fit_is_counted():
    found = [error(n, message="错" * 60, source="源" * 50, notes=["n" * 99]) for n in range(1, 41)]
    text = render_build(BuildResult(status="failed", diagnostics=found, more_errors=7, log=LOG))
    assert len(text.encode()) <= REPORT_BYTES
    errors, notes = map(
        int, re.search(r"Left out: (\d+) more errors and (\d+) notes", text).groups()
    )
    assert text.count("a.cpp:") + errors == 47
    assert text.count("\n  ") + notes == 2 * text.count("a.cpp:")
    assert "源" in text


def test_one_noisy_test_does_not_hide_another():
    noisy = TestCase(name="noisy", status="failed", diagnostics=[error(message="m" * 290)] * 10)
    quiet = TestCase(name="quiet", status="failed", diagnostics=[error(9)])
    assert "a.cpp:9: [quiet] no x" in render_tests(TestResult(build=BUILT, cases=[noisy, quiet]))


def test_zero_tests_is_no_pass():
    for cases in ([], [TestCase(name="a", status="skipped")]):
        assert "not a pass" in render_tests(TestResult(build=BUILT, cases=cases))
    missing = BuildResult(status="unavailable", problem="Install it.")
    assert render_tests(TestResult(build=missing)) == "No tests ran. Cannot build: Install it."


def test_the_description_says_what_is_missing(tmp_path):
    assert describe(tmp_path).startswith("No CMakeLists.txt")
    (tmp_path / "CMakeLists.txt").touch()
    assert describe(tmp_path).startswith("CMake")
