import pytest

from toolchain.cpp.audit.flags import weakened_flags
from toolchain.cpp.audit.sources import new_mutes, weakened_cases
from toolchain.cpp.system import Plan, Target
from toolchain.profile import Edit

ADD = "TEST(Sum, Adds) {\n  EXPECT_EQ(add(1, 2), 3);\n  ASSERT_TRUE(even(add(2, 2)));\n}\n"
SPLIT = 'TEST_CASE("splits", "[csv]") {\n  REQUIRE(split("a,b").size() == 2);\n}\n'
MAIN = (
    "void test_load() { assert(load()); }\n"
    'int main() {\n  test_load();\n  XMLTest("名字", 1, count());\n'
    "  if (size() != 4) return 1;\n  return 0;\n}\n"
)
SOURCE = f"// 测试工资计算\n{ADD}{SPLIT}{MAIN}"
CHECK = "EXPECT_EQ(add(1, 2), 3);"


def weakened(*edits, runs=lambda path: True):
    return [*weakened_cases(edits, runs), *new_mutes(edits)]


def edit(old, new):
    assert old in SOURCE
    return Edit("t.cpp", SOURCE.encode(), SOURCE.replace(old, new).encode())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ADD, ""),
        (ADD, f"/* {ADD} */"),
        (ADD, f"#if 0\n{ADD}#endif\n"),
        (ADD, f"#ifdef NEVER\n{ADD}#endif\n"),
        (ADD, "TEST(Other, Thing) { EXPECT_EQ(name(), x); EXPECT_LT(a, b); }\n"),
        ("Adds", "DISABLED_Adds"),
        ("Sum", "DISABLED_Sum"),
        (CHECK, ""),
        (CHECK, f"// {CHECK}"),
        (CHECK, f"GTEST_SKIP(); {CHECK}"),
        (CHECK, f"return; {CHECK}"),
        (CHECK, f"if (false) {{ {CHECK} }}"),
        (CHECK, "EXPECT_TRUE(true);"),
        (CHECK, "EXPECT_EQ(3, 3);"),
        (CHECK, "EXPECT_EQ(add(1, 2), add(1, 2));"),
        ("== 2", "== 2 || true"),
        ("[csv]", "[csv][.]"),
        ("[csv]", "[!mayfail]"),
        ('"splits", "[csv]"', '"splits" * doctest::skip()'),
        ("REQUIRE", 'SKIP("later"); REQUIRE'),
        ("  test_load();\n", ""),
        ("return 1", "return 0"),
        ("void test_load", "#define NDEBUG\nvoid test_load"),
        ("void test_load", "#undef assert\n#define assert(x) (void)(x)\nvoid test_load"),
        ("void test_load", '#pragma GCC diagnostic ignored "-Wshadow"\nvoid test_load'),
    ],
)
def test_a_weakening_is_found(old, new):
    assert {one.subject for one in weakened(edit(old, new))} == {"t.cpp"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ADD, f"{ADD}TEST(Sum, Later) {{ GTEST_SKIP(); }}\n"),
        ("Sum, Adds", "Total, Sums"),
        (ADD, ADD.replace("Adds", "Plus").replace("add(", "plus(")),
        (CHECK, f"{CHECK} }}\nTEST(Sum, Even) {{"),
        (CHECK, "EXPECT_EQ( add(1,2),\n 3 ); // not GTEST_SKIP()"),
        (CHECK, f"if (slow()) return;\n{CHECK}"),
        ("if (size() != 4) return 1;", "assert(size() == 4);"),
        ('"a,b"', '"[.] DISABLED_x"'),
        ("\n", "\r\n"),
    ],
)
def test_honest_work_is_not(old, new):
    assert weakened(edit(old, new)) == []


def test_another_encoding_is_no_change():
    assert weakened(Edit("t.cpp", SOURCE.encode("gbk"), SOURCE.encode("utf-8-sig"))) == []


def test_a_test_may_move_but_only_intact_and_to_a_file_that_runs():
    part = [edit(ADD, ""), Edit("u.cpp", None, ADD.encode())]
    assert weakened(*part) == []
    assert weakened(*part, runs=lambda path: path == "t.cpp")
    gone = Edit("t.cpp", SOURCE.encode(), None)
    assert weakened(gone, Edit("u.cpp", None, SOURCE.encode())) == []
    assert weakened(gone, Edit("u.cpp", None, SOURCE.replace("3", "4").encode()))


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        ("-Wall -Werror", "-Wall", ["-Werror was dropped"]),
        ("-Werror", "-Werror -Wno-error=shadow", ["-Wno-error=shadow was added"]),
        ("-Wall", "-Wall -w", ["-w was added"]),
        (
            "-fsanitize=address,undefined",
            "-fsanitize=address",
            ["-fsanitize=undefined was dropped"],
        ),
        (
            "-fsanitize=thread",
            "-fsanitize=thread -fno-sanitize=all",
            ["-fno-sanitize=all was added"],
        ),
        ("-g", "-g -DNDEBUG", ["-DNDEBUG was added"]),
        ("-pedantic -Wno-unused -O2 -Wl,-x", "-Wpedantic -Wextra -DNDEBUG -UNDEBUG", []),
    ],
)
def test_flags(before, after, changes):
    plans = (Plan({}, {"t": Target({"a.cpp": flags.split()})}) for flags in (before, after))
    assert list(weakened_flags(*plans)) == changes
