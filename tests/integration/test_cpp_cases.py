"""Single cases, in real programs of the four frameworks and of home-made harnesses."""

import subprocess
from pathlib import Path

import pytest

from tests.integration.test_cpp_profile import HEAD, project  # noqa: F401
from tests.support import projects
from tests.support.standin.model_server import Reply
from toolchain.cpp.debug.programs import launch_of_test
from toolchain.cpp.testing import frameworks, run
from toolchain.report import REPORT_BYTES, render_build, render_tests

# ruff: noqa: F811
CRASH = 'if (getenv("CRASH")) *(volatile int*)0 = 1;'
BODIES = {
    "first": "CHECK(1 == 1);",
    "wrong": "CHECK(1 == 2);",
    "third": f"{CRASH} CHECK(1 == 1);",
    "last": "CHECK(1 == 1);",
}
# The header, what precedes it, how a case starts, its name, and the libraries.
FRAMEWORKS = {
    "gtest": (
        "gtest/gtest.h",
        "#define CHECK EXPECT_TRUE",
        "TEST(S, {})",
        "S.{}",
        ["-lgtest_main", "-lgtest", "-pthread"],
    ),
    "catch2": (
        "catch2/catch.hpp",
        "#define CATCH_CONFIG_MAIN",
        'TEST_CASE("{}, [x]y")',
        "{}, [x]y",
        [],
    ),
    "doctest": (
        "doctest/doctest.h",
        "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN",
        'TEST_CASE("{}, too")',
        "{}, too",
        [],
    ),
    "boost": (
        "boost/test/unit_test.hpp",
        "#define BOOST_TEST_DYN_LINK\n#define BOOST_TEST_MODULE m\n#define CHECK BOOST_CHECK",
        "BOOST_AUTO_TEST_CASE({})",
        "{}",
        ["-lboost_unit_test_framework"],
    ),
}
SCRIPTS = "cmake_minimum_required(VERSION 3.16)\nproject(demo NONE)\nenable_testing()\n"


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_cases_are_counted_named_selected_and_debugged(project, monkeypatch, framework):
    header, before, start, spelling, libraries = FRAMEWORKS[framework]
    if not Path("/usr/include", header).is_file():
        pytest.skip(f"needs {framework}")
    name = spelling.format
    cases = "".join(f"{start.format(case)} {{ {body} }}\n" for case, body in BODIES.items())
    script = f"{SCRIPTS}add_test(NAME unit COMMAND ${{CMAKE_SOURCE_DIR}}/unit)\n"
    source = f"{before}\n#include <cstdlib>\n#include <{header}>\n{cases}"
    project.write({"t.cpp": source, "CMakeLists.txt": script})
    subprocess.run(["c++", "-O0", "t.cpp", "-o", "unit", *libraries], cwd=project.root, check=True)

    result = project.profile.test()
    assert render_tests(result).startswith("1 test failed, 3 passed.")
    assert result.cases_named("failed") == [f"unit::{name('wrong')}"]
    assert result.cases_named("passed") == [f"unit::{name(n)}" for n in ("first", "third", "last")]
    assert result.cases[0].diagnostics[0].path == "t.cpp"
    assert (
        render_tests(project.profile.test("first|last"))
        == "2 tests matching first|last passed. Ran unit (2 cases)."
    )
    assert project.profile.test("unit::.*wrong").total == 1
    one_case = launch_of_test(project.site, project.profile.system, "wrong")
    assert "wrong" in one_case.argv[-1]

    launches = []
    monkeypatch.setattr(run, "with_evidence", lambda _, how, test: launches.append(how) or test)
    project.write(
        {"CMakeLists.txt": f"{script}set_property(TEST unit PROPERTY ENVIRONMENT CRASH=1)"}
    )
    result = project.profile.test()
    text = render_tests(result)
    assert result.cases_named("failed") == [f"unit::{name(n)}" for n in ("wrong", "third")]
    assert "1 later case did not run" in text and len(text.encode()) <= REPORT_BYTES
    assert "third" in launches[0].argv[-1]

    if framework == "gtest":
        discovered = "add_executable(found IMPORTED)\ninclude(GoogleTest)\n"
        discovered += "set_property(TARGET found PROPERTY IMPORTED_LOCATION "
        discovered += (
            "${CMAKE_SOURCE_DIR}/unit)\ngtest_discover_tests(found DISCOVERY_MODE PRE_TEST)"
        )
        result = project.write({"CMakeLists.txt": SCRIPTS + discovered}).profile.test()
        assert (result.total, result.cases_named("failed")) == (4, ["S.wrong"])


def compiled(project, source, *flags):
    project.write({"t.cpp": source})
    subprocess.run(["c++", "-g", "t.cpp", "-o", "unit", *flags], cwd=project.root, check=True)


def test_undefined_behaviour_fails_a_test_unless_the_project_allows_it(project):
    source = """#include <bits/stl_function.h>
        #include <stdio.h>
        int main(int count, char**) {
            puts("[ RUN      ] S.fine\\n[       OK ] S.fine\\n[ RUN      ] S.sum"), fflush(stdout);
            int sum = std::plus<int>()(count, 2147483647);
            puts("[       OK ] S.sum");
        }"""
    compiled(project, source, "-fsanitize=undefined")
    script = f"""{SCRIPTS}foreach(name plain allowed expected logged)
          add_test(NAME ${{name}} COMMAND ${{CMAKE_SOURCE_DIR}}/unit)
        endforeach()
        add_test(NAME script COMMAND echo "a.lox:3:5: runtime error: as it should")
        set_property(TEST allowed PROPERTY ENVIRONMENT UBSAN_OPTIONS=halt_on_error=0)
        set_property(TEST expected PROPERTY ENVIRONMENT UBSAN_OPTIONS=halt_on_error=1)
        set_property(TEST expected PROPERTY WILL_FAIL ON)
        set_property(TEST logged PROPERTY ENVIRONMENT UBSAN_OPTIONS=log_path=ubsan.log)"""
    result = project.write({"CMakeLists.txt": script}).profile.test()
    text = render_tests(result)
    assert result.cases_named("failed") == ["plain::S.sum"], text
    assert "t.cpp:5: [plain] S.sum: runtime error: signed integer overflow" in text, text


def test_a_filter_waits_for_a_program_that_is_slow_to_list(project, monkeypatch):
    monkeypatch.setattr(frameworks, "LIST_SECONDS", 0)
    source = "#include <gtest/gtest.h>\nTEST(S, one) {}\nTEST(S, two) { FAIL(); }\n"
    source += 'int held = getenv("HANG") ? pause() : 0;\n'
    compiled(project, source, "-lgtest_main", "-lgtest", "-pthread")
    script = f"{SCRIPTS}add_test(NAME unit COMMAND ${{CMAKE_SOURCE_DIR}}/unit)\n"
    assert project.write({"CMakeLists.txt": script}).profile.test("one").green
    script += "set_tests_properties(unit PROPERTIES ENVIRONMENT HANG=1 TIMEOUT 0.2)"
    result = project.write({"CMakeLists.txt": script}).profile.test("one")
    assert result.problem.startswith("unit did not list its cases")


def test_last_failures_run_first_and_a_flaky_test_is_named(project):
    script = f"""{SCRIPTS}add_test(NAME a COMMAND sh -c "echo a >>order")
        add_test(NAME b COMMAND sh -c "echo b >>order; test -e seen || ! touch seen")"""
    result = project.write({"CMakeLists.txt": script}).profile.test()
    assert not result.green and "Flaky (failed, then passed when run again): b" in render_tests(
        result
    )
    assert project.profile.test().green
    assert "".join((project.site.build_root / "order").read_text().split()) == "abb" + "ba"


@pytest.mark.parametrize(
    "step",
    [
        "add_custom_target(test_clock ALL DEPENDS clock COMMAND clock)",
        "set_property(TARGET clock PROPERTY OUTPUT_NAME clock_test)\n"
        "add_custom_command(TARGET clock POST_BUILD COMMAND $<TARGET_FILE:clock>)",
    ],
)
def test_a_test_that_is_a_build_step(project, step):
    main = "#include <assert.h>\n#include <stdio.h>\n"
    main += 'int main() { assert(1 == 2); puts("All 7 tests passed"); }\n'
    script = f"{HEAD}add_executable(clock main.cpp)\n{step}\n"
    project.write({"CMakeLists.txt": script, "main.cpp": main})
    assert render_build(project.profile.build()).startswith("Build failed in a test")
    [test] = project.profile.test().cases
    assert ("test", "main.cpp", 3) in [(one.stage, one.path, one.line) for one in test.diagnostics]
    project.write({"main.cpp": main.replace("== 2", "== 1")})
    assert all(render_tests(project.profile.test()).startswith("7 tests passed.") for _ in "12")
    assert project.write({"main.cpp": "int f(); int main() { f(); }"}).profile.test().cases == []


def test_the_gate_verifies_a_project_whose_only_test_is_a_build_step(rig):
    step = "add_custom_target(check ALL COMMAND calc_test)"
    script = projects.CMAKE.replace("add_test(NAME calc_test COMMAND calc_test)", step)
    projects.lay_out(rig.root, projects.BROKEN | {"CMakeLists.txt": script})
    rig.script = {"main": [projects.does(projects.call("test"), *projects.FIX), Reply("Done.")]}

    result = rig.run("--direct", "Do it.")

    assert (result["outcome"], result["receipt"]["mended"]) == ("verified", ["calc_test"])
