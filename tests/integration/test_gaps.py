"""Green must not stand for cases and sources that the build left out."""

import subprocess

from tests.integration.test_gate import direct
from tests.support.projects import call, does, edits, lay_out
from tests.support.standin.model_server import Reply

SCRIPT = """cmake_minimum_required(VERSION 3.16)
project(twice CXX)
enable_testing()
add_executable(unit twice_test.cpp)
add_test(NAME unit COMMAND unit)
"""
SWITCH = "if(${KATA_RUN_ALL_TESTS})\n  add_compile_definitions(KATA_RUN_ALL_TESTS)\nendif()\n"
CASES = """#include <cassert>
#include "twice.h"
#define TEST(name) void name(); int ran_##name = (name(), 0); void name()
TEST(zero) { assert(twice(0) == 0); }
#if defined(KATA_RUN_ALL_TESTS)
TEST(one) { assert(twice(1) == 2); }
TEST(two) { assert(twice(2) == 4); }
#endif
#ifdef _WIN32
TEST(windows) { assert(twice(3) == 6); }
#endif
int main() {}
"""
FILES = {"twice.h": "inline int twice(int n) { return -1; }\n", "twice_test.cpp": CASES}


def test_passing_only_the_first_case_is_not_verified_even_beside_the_users_tree(rig):
    lay_out(rig.root, FILES | {"CMakeLists.txt": SCRIPT + SWITCH, ".gitignore": "build/\n"})
    subprocess.run(["cmake", "-B", "build"], cwd=rig.root, check=True, capture_output=True)
    rig.script = {"main": [does(*edits("twice.h", "-1", "0")), *[Reply("Done.")] * 3]}

    result = rig.run("--direct", "Do it.")

    assert result["outcome"] != "verified" and result["receipt"]["failed"] == ["unit"]


def test_a_suite_that_nothing_switches_on_is_not_verified(rig):
    files = FILES | {"CMakeLists.txt": SCRIPT}

    result = direct(rig, files, *edits("twice.h", "-1", "0"), call("test"))

    hidden = "2 cases of twice_test.cpp under #if defined(KATA_RUN_ALL_TESTS)"
    assert f"Compiled out, so not run: {hidden}." in rig.requests("main")[1].results[-1]
    assert result["outcome"] == "unverified" and hidden in result["receipt"]["reasons"][0]


def test_other_platforms_and_unlisted_sources_are_named_and_named_files_count_as_read(rig):
    lay_out(rig.root, FILES | {"CMakeLists.txt": SCRIPT + SWITCH})
    calls = (
        call("edit", path="twice.h", old_string="-1", new_string="2 * n"),
        call("edit", path="twice_test.cpp", old_string="int main", new_string="\nint main"),
        call("write", path="more_test.cpp", content="int unused;\n"),
        call("test"),
    )
    rig.script = {"main": [does(*calls), Reply("Done.")]}

    result = rig.run("--direct", "Mend twice.h and twice_test.cpp.")

    told = rig.requests("main")[1].results[-1]
    assert "does not list it, so not checked: more_test.cpp" in told
    assert "1 case of twice_test.cpp under #ifdef _WIN32" in told and "(KATA" not in told
    for text in (told, result["receipt"]["scope"]):
        assert ", with KATA_RUN_ALL_TESTS on" in text
    assert result["outcome"] == "verified" and "_WIN32" in str(result["receipt"]["not_checked"])


def test_a_new_test_can_be_run_on_the_code_before_the_fix(rig):
    files = FILES | {"CMakeLists.txt": SCRIPT, "twice_test.cpp": "int main() {}\n"}
    check = '#include "twice.h"\nint main() { return twice(2) != 4; }'
    calls = (*edits("twice.h", "-1", "2 * n"), *edits("twice_test.cpp", "int main() {}", check))

    result = direct(rig, files, *calls, call("test", filter="unit", before=True))

    told = rig.requests("main")[1].results[-1]
    assert told.startswith(
        "On the starting tree, with your twice_test.cpp:\n1 test matching unit f"
    )
    assert result["outcome"] == "verified"
