import pytest

from toolchain.cpp.cmake.language import commands
from toolchain.cpp.output.build import BuildOutput
from toolchain.cpp.output.tests import TestOutput
from toolchain.findings import Tree


@pytest.fixture
def tree(tmp_path):
    for name in ("a.cpp", "a.h", "my tests/t.cpp"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes("int 一;\r\nint two; // 计算工资总额\r\n".encode("gbk"))
    return Tree(tmp_path, tmp_path / "build")


def built(tree, text):
    output = BuildOutput(tree, lambda done, total: None)
    for line in text.splitlines():
        output.read(line)
    return output


def failures(tree, text, *ending):
    output = TestOutput(tree)
    for line in text.splitlines():
        output.read(line)
    return output.findings(*ending or ["failed"])


def test_a_signature_survives_moved_lines_but_not_another_name(tree):
    places = ("a.cpp:2:1: error: ‘x’", "a.cpp:1:9: error: 'x'", "a.cpp:2:1: error: 'y'")
    texts = (f"{place} was not declared in this scope" for place in places)
    one, moved, other = (built(tree, text).diagnostics(True)[0] for text in texts)
    assert one.signature == moved.signature != other.signature
    assert one.source == "int two; // 计算工资总额"


def test_an_error_outlasts_any_number_of_warnings(tree):
    warnings = "".join(f"a.h:{n}:1: warning: unused\n" for n in range(1, 1001))
    output = built(tree, f"{warnings}a.cpp:2:1: error: the one\n{warnings}")
    first, *rest = output.diagnostics(True)
    assert (first.message, len(rest) + output.more("warning")) == ("the one", 1000)


def test_an_error_in_a_macro_is_placed_at_its_use(tree):
    text = "a.h:1:5: error: bad\na.cpp:2:1: note: in expansion of macro 'M'"
    [found] = built(tree, text).diagnostics(True)
    assert (found.path, found.line, found.notes) == (
        "a.cpp",
        2,
        ["a.h:1: the error itself is here"],
    )


def test_an_error_in_a_library_header_is_placed_at_its_include(tree):
    text = f"In file included from a.h:1,\n    from a.cpp:2:\n{__file__}:9:2: error: #error old"
    assert [(one.path, one.line) for one in built(tree, text).diagnostics(True)] == [("a.h", 1)]


@pytest.mark.parametrize(
    ("text", "path", "message"),
    [
        ("/usr/bin/ld: cannot find -lz: No such file", "", "cannot find -lz: No such file"),
        ("m.cpp:(.text+0x5): undefined reference to `f()'", "", "undefined reference to 'f()'"),
        (
            "a.h:1: multiple definition of `f()'; b.o:a.h:1: first defined here",
            "a.h",
            "multiple definition of 'f()'",
        ),
        (
            "ld.lld: error: undefined symbol: f()\n>>> referenced by x.cpp:2 (a.cpp:2)",
            "a.cpp",
            "undefined symbol: f()",
        ),
    ],
)
def test_link_errors(tree, text, path, message):
    [found] = built(tree, f"{text}\ncollect2: error: ld returned 1 exit status").diagnostics(True)
    assert (found.stage, found.path, found.message) == ("link", path, message)


def test_a_failed_step_that_says_nothing_is_still_an_error(tree):
    [found] = built(tree, "FAILED: table.h\n./generate --fail-fast").diagnostics(True)
    assert found.message == "the step that makes table.h failed"


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("t: my tests/t.cpp:2: int main(): Assertion `a == b' failed.", "a == b"),
        ("TEST CASE:  sums\n\nmy tests/t.cpp:2: ERROR: CHECK( a ) is NOT\n  values: 7", "sums: "),
        ('my tests/t.cpp(2): error: in "sums": check a == b has failed', "a == b"),
        ("my tests/t.cpp:2:7: runtime error: signed integer overflow", "overflow"),
        ("Test sums failed: a is false at my tests/t.cpp:2\nFAILURE: 1 tests failed", "sums"),
        ("* Detail of sums test failure:\nmy tests/t.cpp(2): a == b\n  Actual: 1", "sums"),
        (
            "WARNING: ThreadSanitizer: data race (pid=1)\n  Write of size 4 at 0x1 by thread T1:\n"
            "    #0 add(int) ./my tests/t.cpp:2 (t+0x12)\nSUMMARY: x",
            "data race, write in add(int)",
        ),
    ],
)
def test_a_failure_is_placed_at_its_line(tree, text, mention):
    [found] = failures(tree, text)
    assert (str(found.place), mention in found.message) == ("my tests/t.cpp:2", True)


def test_a_harness_line_does_not_repeat_its_place(tree, tmp_path):
    (tmp_path / "u.cpp").touch()
    [found] = failures(tree, "Test sums failed: a is false at u.cpp:2")
    assert (str(found.place), found.message) == ("u.cpp:2", "Test sums failed: a is false")


def test_one_failing_line_among_hundreds_that_pass(tree):
    passes = "[pass] Error on failed load [1][1]\n" * 250
    found = failures(tree, f"{passes}[fail] Entity [a][b]\n{passes}Pass 500, Fail 1")
    assert [one.message for one in found] == ["[fail] Entity [a][b]"]


def test_a_crash_names_the_case_that_was_running(tree):
    text = "[ RUN      ] A.a\n[       OK ] A.a\n[ RUN      ] A.b"
    assert failures(tree, text, "crashed", True)[0].message == "crashed in A.b"


def test_cmake_commands_are_read_even_from_a_broken_file():
    text = 'A(x "y (z" # no(1)\r\n [=[q]]]=]\nb((1) \\"2)\n#[[\nc()\n]]'
    assert list(commands(text)) == [("a", ["x", "y (z", "q]]"]), ("b", ["1", '"2'])]
