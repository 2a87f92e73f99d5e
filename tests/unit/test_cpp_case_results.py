"""Cases as a program's output tells them, and what the gate makes of them."""

from pathlib import Path

import pytest

from actors.verifier.gate import Gate
from bus.messages import builder, evidence
from toolchain.cpp.output import tests
from toolchain.findings import Tree
from toolchain.report import REPORT_BYTES, render_tests

BUILT = evidence.BuildResult(status="passed")


def ended(text, ending=""):
    output = tests.TestOutput(Tree(Path("/none"), Path("/none")))
    for line in text.splitlines():
        output.read(line)
    return output.failed("t", 0, ending, ending != "failed") if ending else output.passed("t", 0)


def gtest(**cases):
    lines = [f"[==========] Running {len(cases)} tests from 1 test suite."]
    for name, marker in cases.items():
        lines.append(f"[ RUN      ] {name}")
        if marker == "CRASH":
            return ended("\n".join(lines), "crashed with SIGSEGV")
        lines.append(f"no line end[ {marker:>8} ] {name} (0 ms)")
    return ended("\n".join(lines), "failed" * ("FAILED" in cases.values()))


def receipt(before, after, excused=()):
    def ask(command, kind):
        if kind is builder.Comparison:
            change = evidence.Change(path="a.cpp", status="modified")
            return kind.model_construct(changes=[change])
        if kind is builder.Audited:
            return kind(edited_tests=[], extended_tests=[], weakenings=[], excused=list(excused))
        return finished(after)

    def finished(test):
        return builder.TestsFinished(tree="", result=evidence.TestResult(build=BUILT, cases=[test]))

    return Gate(ask, "start", [finished(before)]).check()


@pytest.mark.parametrize(
    ("summary", "passed", "failed"),
    [
        ("Pass 463, Fail 0", 463, 0),
        ("All 119 tests passed", 119, 0),
        ("Success: 956 tests passed.", 956, 0),
        ("FAILURE: 2 out of 956 tests failed.", 954, 2),
        ("117/119 tests passed (2 failure(s))", 117, 2),
        ("Test results: 5 passed, 2 failed.", 5, 2),
        ("12 Tests 3 Failures 0 Ignored", 9, 3),
        ("All tests passed (50 assertions in 3 test cases)", 3, 0),
        ("test cases: 6 | 2 passed | 2 failed | 1 skipped | 1 failed as expected", 3, 2),
        ("[doctest] test cases: 1 | 1 passed | 0 failed | 899 skipped", 1, 0),
        ("All 63 tests passed.\nAll 63 tests passed.", 63, 0),
        ("Pass 2, Fail 1\nPass 4, Fail 0", 6, 1),
        ("2 tests passed\n4 tests passed\nAll 6 tests passed", 6, 0),
        ("sent 40 packets", 1, 0),
    ],
)
def test_a_summary_gives_the_count(summary, passed, failed):
    test = ended(summary, "failed" * bool(failed))
    assert (test.count("passed"), test.count("failed")) == (passed, failed)


def test_a_case_that_catch2_3_skips_is_named():
    rule = "-" * 79
    text = f"{rule}\nlater\n{rule}\nt.cpp:7: SKIPPED:\n\ntest cases: 2 | 1 passed | 1 skipped"
    assert ended(text).outcomes == {"t::later": "skipped"}


def test_tsan_repeats_are_merged_and_an_inversion_shows_both_orders(tmp_path):
    (tmp_path / "a.cpp").touch()
    report = ["WARNING: ThreadSanitizer: lock-order-inversion (potential deadlock) (pid=1)"]
    for line in (8, 10):
        report += ["  Mutex M1 acquired here while holding mutex M0 in main thread:"]
        report += [f"    #0 f() {tmp_path}/a.cpp:{line} (a+0x1)", ""]
    output = tests.TestOutput(Tree(tmp_path, tmp_path))
    for text in [*report, "SUMMARY: ThreadSanitizer"] * 2:
        output.read(text)
    [found] = output.findings("failed")
    assert found.place.line == 8 and found.notes[0].startswith("a.cpp:10: locked while")


def test_an_exit_in_the_middle_of_a_case_is_no_pass():
    test = ended("[==========] Running 3 tests from 1 test suite.\n[ RUN      ] A.a")
    assert (test.outcomes, test.inside.hidden) == ({"t::A.a": "failed"}, 2)


def test_a_new_failure_beside_an_old_one_is_new():
    found = receipt(gtest(a="FAILED", b="OK"), gtest(a="FAILED", b="FAILED"))
    assert (found.verdict, found.failed_before) == ("failed", ["t::a"])


def test_a_mended_case_beside_an_old_failure_is_named():
    found = receipt(gtest(a="FAILED", b="FAILED"), gtest(a="FAILED", b="OK"))
    assert (found.verdict, found.mended, found.passed) == ("unverified", ["t::b"], 1)


def test_without_names_more_failures_are_new():
    one, two = ended("Pass 9, Fail 1", "failed"), ended("Pass 8, Fail 2", "failed")
    assert (receipt(one, two).verdict, receipt(two, one).verdict) == ("failed", "unverified")


def test_a_case_that_no_longer_runs_is_a_weakening_but_a_renamed_one_is_not():
    before = gtest(a="OK", b="OK")
    for after in (gtest(a="OK"), gtest(a="OK", b="SKIPPED")):
        assert [one.subject for one in receipt(before, after).weakened] == ["t::b"]
    assert receipt(before, gtest(a="OK", c="OK")).verdict == "verified"
    assert receipt(ended("Pass 9, Fail 0"), ended("Pass 8, Fail 0")).weakened


def test_cases_that_a_crash_hides_are_not_vouched_for():
    crashed = gtest(a="OK", b="CRASH", c="OK")
    found = receipt(crashed, crashed, excused=["b"])
    assert found.verdict == "unverified" and "stopped early" in found.reasons[0]


def test_a_flaky_case_is_unverified_unless_excused():
    before, after = gtest(a="OK", b="OK"), gtest(a="OK", b="FAILED")
    after = after.model_copy(update={"flaky": ["t::b"]})
    found = receipt(before, after)
    assert (found.verdict, found.flaky, found.failed) == ("unverified", ["t::b"], [])
    assert receipt(before, after, excused=["t"]).verdict == "verified"


def test_a_report_of_many_crashes_keeps_its_size_and_shows_the_evidence():
    stack = evidence.Artifact(hash="cd" * 32, size=1, summary="stack")
    crashed = gtest(**{"s" * 300: "SKIPPED", "x" * 300: "FAILED", "y" * 300: "CRASH", "z": "OK"})
    update = {"evidence": stack, "flaky": ["t::" + "x" * 300]}
    cases = [crashed.model_copy(update=update | {"name": f"{n}" * 99}) for n in range(40)]
    text = render_tests(evidence.TestResult(build=BUILT, cases=cases, filter="f" * 400, log=stack))
    assert len(text.encode()) <= REPORT_BYTES and f"Debugger: {stack.address}" in text
