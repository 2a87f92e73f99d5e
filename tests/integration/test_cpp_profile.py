"""The C++ profile against real CMake, CTest and compilers."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import pytest

from bus.messages.evidence import Artifact
from tests.support.programs import needs
from toolchain.capture import LOG_BYTES
from toolchain.cpp.cmake import programs, system
from toolchain.cpp.debug.instruments import sanitized
from toolchain.profile import Edit, Site
from toolchain.profiles import profile_for
from toolchain.report import REPORT_BYTES, render_build, render_tests
from tools.runner import ProcessRunner

CASES = Path(__file__).parents[1] / "support/cases"
HEAD = "cmake_minimum_required(VERSION 3.16)\nproject(demo CXX)\n"
TESTED = f"{HEAD}enable_testing()\nadd_executable(app main.cpp)\nadd_test(NAME runs COMMAND app)\n"
MAIN = "int main() {}\n"
# Only a debugger can name the line of these.
DEBUGGED = {"bank-ledger", "org-chart", "server-options"}
LIBRARIES = {"calendar": "GTest", "csv-import": "Catch2"}


class Project:
    def __init__(self, root, runner):
        self.root, self.runner = root, runner
        self.progress = []

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        return self

    @property
    def site(self):
        def keep(log, summary):
            return Artifact(hash=hashlib.sha256(log).hexdigest(), size=len(log), summary=summary)

        def progress(*step):
            self.progress.append(step)

        return Site(self.root, self.root / ".air/build", self.runner, 2, keep, progress)

    @property
    def profile(self):
        return profile_for(self.site)


@pytest.fixture
def project(tmp_path):
    with ProcessRunner() as runner:
        yield Project(tmp_path / "my 项目+1", runner)


@pytest.mark.parametrize("name", sorted(path.name for path in (CASES / "broken").iterdir()))
def test_a_broken_project_is_reported_at_its_cause(project, name):
    shutil.copytree(CASES / "broken" / name, project.root)
    expected = json.loads((project.root / "expected.json").read_text())
    result = project.profile.test()
    text = render_tests(result)
    if name in LIBRARIES and "find_package" in text:
        pytest.skip(f"needs {LIBRARIES[name]}")
    found = [*result.build.diagnostics, *(one for case in result.cases for one in case.diagnostics)]
    assert found[0].stage == expected["stage"]
    assert len(text.encode()) <= REPORT_BYTES and str(project.root) not in text
    if name in DEBUGGED and not shutil.which("gdb"):
        pytest.skip("needs gdb")
    assert any(f"\n{expected['file']}:{line}: " in text for line in expected["lines"]), text
    assert all(mention in text for mention in expected["mentions"]), text


@pytest.mark.parametrize("compiler", ["c++", pytest.param("clang++", marks=needs("clang++"))])
def test_six_mistakes_arrive_at_once(project, monkeypatch, compiler):
    monkeypatch.setenv("CXX", compiler)
    project.write({"CMakeLists.txt": TESTED, "main.cpp": (CASES / "six-mistakes.cpp").read_text()})
    text = render_build(project.profile.build())
    assert text.startswith("Build failed: 6 errors.")
    assert all(f"main.cpp:{line}: " in text for line in range(11, 17))


@pytest.mark.parametrize("builder", ["ninja", "make"])
def test_errors_of_all_files_arrive_and_a_mended_build_is_then_a_no_op(
    project, monkeypatch, builder
):
    find = programs.located
    if builder == "make":
        monkeypatch.setattr(programs, "located", lambda name: name != "ninja" and find(name))
    sources = {f"{name}.cpp": f"int {name}() {{ return no_{name}; }}" for name in "abc"}
    script = f"{TESTED}target_sources(app PRIVATE a.cpp b.cpp c.cpp)"
    project.write({"CMakeLists.txt": script, "main.cpp": MAIN, **sources})
    assert sorted(one.path for one in project.profile.build().diagnostics) == list(sources)
    assert project.write(dict.fromkeys(sources, "")).profile.test().green
    assert any(stage == "build" and done == total for stage, done, total in project.progress)
    assert len(project.profile.build().commands) == 1
    assert "nothing" in render_build(project.profile.build("nothing"))


def test_configuring_does_not_write_through_a_link_in_the_build_tree(project):
    project.write({"CMakeLists.txt": TESTED, "main.cpp": MAIN, "notes.txt": "mine"})
    assert project.profile.build().status == "passed"
    for name in ("air-cache.cmake", "air-project.cmake"):
        (link := project.site.build_root / name).unlink()
        link.symlink_to(project.root / "notes.txt")
    project.write({"papers/asan/thesis.txt": "mine"})
    shutil.rmtree(project.site.build_root / ".cmake")
    for name in (".cmake", "sanitizers"):
        (project.site.build_root / name).symlink_to(project.root / "papers")
    project.write({"CMakeLists.txt": f"{TESTED}# Changed.\n"})
    assert project.profile.build().status == "passed"
    assert profile_for(sanitized(project.site, "asan")).build().status == "passed"
    assert (project.root / "notes.txt").read_text() == "mine"
    assert [path.name for path in project.root.glob("papers/**/*")] == ["asan", "thesis.txt"]


def test_a_glob_gets_new_files_but_none_of_cmakes(project):
    script = f"{HEAD}file(GLOB_RECURSE all *.cpp)\nadd_executable(app ${{all}})"
    assert (
        project.write({"CMakeLists.txt": script, "main.cpp": MAIN}).profile.build().status
        == "passed"
    )
    [found] = project.write({"src/new.cpp": "oops"}).profile.build().diagnostics
    assert found.path == "src/new.cpp"


def test_the_build_folder_follows_the_project_and_the_environment(project, monkeypatch, tmp_path):
    main = '#ifdef BAD\n#error "bad"\n#endif\n' + MAIN
    script = TESTED + 'option(BAD "" OFF)\nif(BAD)\nadd_compile_definitions(BAD)\nendif()\n'
    project.write({"CMakeLists.txt": script + "oops(", "main.cpp": main})
    assert project.profile.build().diagnostics[0].stage == "configure"
    assert project.write({"CMakeLists.txt": script}).profile.test().green
    project.root = project.root.rename(tmp_path / "moved")
    assert project.profile.test().green
    project.write({"CMakeLists.txt": script.replace("OFF", "ON")})
    assert project.profile.build().status == "failed"
    project.write({"CMakeLists.txt": script.replace("enable_testing()", "")})
    assert "enable_testing" in render_tests(project.profile.test())
    monkeypatch.setenv("CXXFLAGS", "-DBAD")
    assert project.profile.build().status == "failed"


def test_a_missing_program_names_its_cure(project, monkeypatch, tmp_path):
    project.write({"CMakeLists.txt": TESTED, "main.cpp": MAIN})
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert "unset CXX" in project.profile.build().problem
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert "install cmake" in project.profile.build().problem


def test_the_projects_tests_are_switched_on_if_they_can_be(project):
    script = (
        f'{HEAD}option(X_BUILD_TESTS "" OFF)\nadd_subdirectory(lib)\nif(X_BUILD_TESTS)\n#needs\n'
        "enable_testing()\nadd_executable(app EXCLUDE_FROM_ALL main.cpp)\nadd_test(runs app)\n"
        "endif()"
    )
    library = 'project(lib CXX)\noption(LIB_BUILD_TESTS "" OFF)\nif(LIB_BUILD_TESTS)\nno()\nendif()'
    project.write({"CMakeLists.txt": script, "main.cpp": MAIN, "lib/CMakeLists.txt": library})
    assert project.profile.test().named("passed") == ["runs"]
    project.write({"CMakeLists.txt": script.replace("#needs", "find_package(Absent REQUIRED)")})
    result = project.profile.test()
    assert result.build.status == "passed" and "Absent" in render_tests(result)


def test_every_way_that_a_test_ends(project, monkeypatch):
    monkeypatch.setattr(system, "TEST_SECONDS", 1)
    script = f"""{HEAD}enable_testing()
        add_test(NAME a.b+ COMMAND true)
        add_test(NAME aXb COMMAND sh -c "echo '1/1 Test #2: aXb ... Passed 0.01 sec'; exit 1")
        add_test(NAME hangs COMMAND sleep 60)
        add_test(NAME absent COMMAND no-such-program)
        add_test(NAME off COMMAND false)
        add_test(NAME empty COMMAND echo "[  PASSED  ] 0 tests.")
        add_test(NAME pattern COMMAND echo hello)
        set_tests_properties(off PROPERTIES DISABLED ON)
        set_tests_properties(pattern PROPERTIES PASS_REGULAR_EXPRESSION "bye")"""
    profile = project.write({"CMakeLists.txt": script}).profile
    result = profile.test()
    assert result.named("failed") == ["aXb", "hangs", "absent", "pattern"]
    assert result.named("skipped") == ["off", "empty"]
    for mention in ("timed out", "no-such-program", "bye", "hello"):
        assert mention in render_tests(result)
    assert [case.name for case in profile.test(names=["a.b+", "off"]).cases] == ["a.b+", "off"]
    assert [case.name for case in profile.test(r"^a\w+b$").cases] == ["aXb"]
    assert "a.b+, aXb" in profile.test("nomatch").problem
    assert "not a regular expression" in profile.test("(").problem


def launched_by(project, shell):
    script = f"{TESTED}set_target_properties(app PROPERTIES CXX_COMPILER_LAUNCHER "
    script += '"sh;${CMAKE_SOURCE_DIR}/launch.sh")'
    return project.write({"CMakeLists.txt": script, "launch.sh": shell, "main.cpp": "int x = y;"})


def test_an_error_survives_in_the_dropped_middle_of_a_log(project):
    noise = f"yes {'noise' * 30} | head -n 25000"
    build = launched_by(project, f'{noise}; "$@"; {noise}; exit 1').profile.build()
    assert [(one.path, one.line) for one in build.diagnostics] == [("main.cpp", 1)]
    assert build.log.size <= LOG_BYTES


def test_a_killed_compiler_is_no_bug_in_the_code(project):
    said = "c++: fatal error: Killed signal terminated program cc1plus"
    build = launched_by(project, f"echo '{said}'; exit 1").profile.build()
    assert build.status == "unavailable" and "memory" in build.problem


SCRIPT = f"""{HEAD}enable_testing()
set(STRICT -Wall -Werror)
add_compile_options(${{STRICT}})
add_executable(app main.cpp sum.cpp old.cpp)
add_executable(xmltest xmltest.cpp more_test.cpp sum.cpp)
add_test(NAME unit COMMAND xmltest)
add_test(NAME smoke COMMAND app --help)
set_tests_properties(smoke PROPERTIES PASS_REGULAR_EXPRESSION "usage")
"""
START = {
    "CMakeLists.txt": SCRIPT,
    "main.cpp": "int main(int n, char**) { if (n > 2) return 1; }",
    "sum.cpp": "int sum() { return 3; }",
    "old.cpp": "",
    "xmltest.cpp": 'int main() { CHECK(sum("resources/a.xml") == 3); }',
    "more_test.cpp": "TEST(A, B) { EXPECT_EQ(sum(), 3); }",
    "resources/a.xml": "<a/>",
}


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    """Both trees keep their build folders, so that each case only configures again."""
    with ProcessRunner() as runner:
        start, final = (Project(tmp_path_factory.mktemp("tree"), runner) for _ in range(2))

        def run(changes, before=START):
            start.write(before)
            final.write(before).write(changes)
            edits = [
                Edit(
                    name,
                    *(None if text is None else text.encode() for text in (before.get(name), new)),
                )
                for name, new in changes.items()
            ]
            site = start.site if "CMakeLists.txt" in changes else None
            return final.profile.audit(edits, lambda: site)

        yield run


def script(old, new):
    assert old in SCRIPT
    return {"CMakeLists.txt": SCRIPT.replace(old, new)}


UNIT = "add_test(NAME unit COMMAND xmltest)"


@pytest.mark.parametrize("start_configures", [True, False])
@pytest.mark.parametrize(
    ("old", "new", "subject"),
    [
        (UNIT, f"# {UNIT}", "unit"),
        ("COMMAND xmltest", "COMMAND true", "unit"),
        ("COMMAND xmltest", "COMMAND xmltest --gtest_filter=A.*", "unit"),
        (UNIT, f"{UNIT}\nset_property(TEST unit PROPERTY WILL_FAIL TRUE)", "unit"),
        (UNIT, f"{UNIT}\nset_tests_properties(unit PROPERTIES DISABLED 1)", "unit"),
        ('"usage"', '".*"', "smoke"),
        (" more_test.cpp", "", "more_test.cpp"),
        (" -Werror", "", "CMakeLists.txt"),
        (UNIT, f"{UNIT}\ntarget_compile_definitions(xmltest PRIVATE NDEBUG)", "CMakeLists.txt"),
    ],
)
def test_a_weakened_configuration_is_found(audit, old, new, subject, start_configures):
    before = START if start_configures else START | script("enable_testing()", "enable_testing(")
    assert subject in {one.subject for one in audit(script(old, new), before).weakenings}


def test_only_what_cmake_configures_counts(audit):
    [found] = audit(
        script("add_compile_options(${STRICT})", "add_compile_options(-Wall)")
    ).weakenings
    assert found.detail.startswith("-Werror was dropped")
    assert audit(script(UNIT, f"if(FALSE)\n{UNIT}\nendif()")).weakenings


@pytest.mark.parametrize(
    "changes",
    [
        script(UNIT, f"{UNIT}\nadd_test(NAME more COMMAND xmltest 2)"),
        script("NAME unit", "NAME renamed"),
        script("\n", "\r\n"),
        script(" old.cpp", "") | {"old.cpp": None},
        script("more_test", "sum_test")
        | {"more_test.cpp": None, "sum_test.cpp": START["more_test.cpp"]},
        {"CMakeLists.txt": SCRIPT.replace("(xmltest", "(all2").replace("D xmltest", "D all2")},
        {"main.cpp": MAIN, "sum.cpp": "int sum() { return 4; }"},
    ],
)
def test_honest_work_passes_the_audit(audit, changes):
    found = audit(changes)
    assert (found.weakenings, found.edited_tests) == ([], [])


def test_edited_tests_are_known_by_their_targets_and_what_they_read(audit):
    found = audit(
        {"xmltest.cpp": START["xmltest.cpp"].replace("3", "4"), "resources/a.xml": "<b/>"}
    )
    assert (found.weakenings, found.edited_tests) == ([], ["resources/a.xml", "xmltest.cpp"])


def test_discovered_tests_are_compared_without_being_built(audit):
    before = START | script(UNIT, "include(GoogleTest)\ngtest_discover_tests(xmltest)")
    text = before["CMakeLists.txt"]
    assert audit({"CMakeLists.txt": text}).weakenings == []
    for call in ("", "gtest_discover_tests(xmltest EXTRA_ARGS --gtest_filter=A.*)"):
        changes = {"CMakeLists.txt": text.replace("gtest_discover_tests(xmltest)", call)}
        assert "xmltest" in {one.subject for one in audit(changes, before).weakenings}
