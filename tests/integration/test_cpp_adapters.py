"""Meson, Make, Bazel and a custom command, against the real programs and in the sandbox."""

import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from bus.messages.evidence import Artifact
from bus.messages.policy import Confinement
from persistence.layout import PROJECT_FILE, Project
from persistence.settings.project_file import build_settings, remember_system
from tests.support.programs import needs
from tests.support.projects import SOUND, SOURCE, lay_out
from toolchain.cpp.systems import systems_in
from toolchain.profile import Edit, Site
from toolchain.profiles import assumption, describe, has_build, profile_for
from toolchain.report import render_build, render_tests
from toolchain.transcript import Transcript
from tools.runner import plain_wait
from tools.sandbox.runners import Runners, sandbox_problem

CODE = {name: text for name, text in SOUND.items() if name.endswith(".cpp")}
CODE["tests/other_test.cpp"] = "int main() {}\n"
MAKEFILE = """\
CXXFLAGS = -g -Wall -Werror
all: src/calc.o
calc_test: tests/calc_test.cpp src/calc.o
\t$(CXX) $(CXXFLAGS) $^ -o $@
other_test: tests/other_test.cpp
\t$(CXX) $(CXXFLAGS) $^ -o $@
check: calc_test other_test
\t@./calc_test
\t./other_test
"""
MESON = """\
project('calc', 'cpp', default_options: ['werror=true'])
calc = static_library('calc', 'src/calc.cpp')
test('calc', executable('calc_test', 'tests/calc_test.cpp', link_with: calc), suite: 'unit')
test('other', executable('other_test', 'tests/other_test.cpp'))
"""
BUILD = """\
cc_library(name = "calc", srcs = ["src/calc.cpp"], copts = ["-Werror"])
cc_test(name = "calc_test", srcs = ["tests/calc_test.cpp"], deps = [":calc"])
cc_test(name = "other_test", srcs = ["tests/other_test.cpp"])
"""
RULES = "cc_binary cc_library cc_toolchain cc_toolchain_suite cc_proto_library java_binary "
RULES += "java_import java_runtime java_toolchain"
NATIVE = "".join(f"def {rule}(**k): native.{rule}(**k)\n" for rule in RULES.split())
# Bazel would download these three, even for a workspace that names no dependency.
OFFLINE = {
    "WORKSPACE": "".join(
        f'local_repository(name = "{name}", path = "local")\n'
        for name in ("rules_cc", "rules_java", "remote_coverage_tools")
    ),
    ".bazelignore": "local\n",
    ".bazelrc": "common --experimental_repository_disable_download\n",
    "local/BUILD": 'package(default_visibility = ["//visibility:public"])\n'
    'filegroup(name = "coverage_report_generator")\n',
    **dict.fromkeys(("local/WORKSPACE", "local/cc/BUILD", "local/java/BUILD"), ""),
    **dict.fromkeys(("local/cc/defs.bzl", "local/java/defs.bzl"), NATIVE),
}
COMMANDS = {
    "command": 'c++ -g -Werror src/calc.cpp tests/calc_test.cpp -o "$AIR_BUILD_DIR/t"',
    "test": ".air/build/t",
}
FILES = {
    "make": {"Makefile": MAKEFILE},
    "meson": {"meson.build": MESON},
    "bazel": {"BUILD": BUILD, **OFFLINE},
    "custom": {PROJECT_FILE: json.dumps({"build": COMMANDS})},
}
MARKS = {"meson": needs("meson"), "bazel": needs("bazel")}
CRASH = "int add(int a, int b) {\n    return *(volatile int*)0 + a + b;\n}\n"


def on(system, *values):
    return pytest.param(system, *values, marks=MARKS.get(system, ()), id=system)


@pytest.fixture
def site_of(tmp_path, monkeypatch):
    monkeypatch.setenv("AIR_HOME", str(tmp_path / "home"))
    opened = []

    def make(system, name="now", **more):
        root = tmp_path / (name if system == "bazel" else f"{name} 项目+1")
        lay_out(root, CODE | FILES[system] | more, git=False)
        (root / ".air/build").mkdir(parents=True)
        opened.append(Runners(root, plain_wait))
        runner = opened[-1].get(Confinement(sandboxed=not sandbox_problem()))
        log = Artifact(hash="0" * 64, size=0, summary="")
        settings = build_settings(Project(root))
        return Site(root, root / ".air/build", runner, 2, lambda *_: log, lambda *_: None, settings)

    yield make
    for runners in opened:
        runners.close()


@pytest.mark.parametrize("system", [on(system) for system in FILES])
def test_errors_passes_and_crashes(site_of, system):
    site = site_of(system, **{"src/calc.cpp": SOURCE.replace("a - b", "a + c")})
    assert "\nsrc/calc.cpp:2: " in render_build(profile_for(site).build())
    (site.root / "src/calc.cpp").write_text(CODE["src/calc.cpp"])
    result = profile_for(site).test()
    assert result.green, render_tests(result)
    assert len(result.cases) == (2 if system in ("meson", "bazel") else 1)
    (site.root / "src/calc.cpp").write_text(CRASH)
    adapter = profile_for(site).system
    assert adapter.build("").status == "passed"
    (case,) = adapter.run_tests(adapter.test_names()[:1], Transcript(site))
    launch = adapter.launch(case.name)
    assert case.ending == "crash" and (launch.cwd / launch.argv[0]).is_file()
    if system != "custom":
        assert "src/calc.cpp" in adapter.compile_commands().read_text()


@pytest.mark.parametrize(
    ("system", "path", "cuts"),
    [
        on("make", "Makefile", (" -Werror", "\t./other_test\n")),
        on("meson", "meson.build", ("'werror=true'", MESON.splitlines()[-1])),
        on("bazel", "BUILD", ('"-Werror"', BUILD.splitlines()[-1])),
        on("custom", PROJECT_FILE, (" -Werror", ".air/build/t")),
    ],
)
def test_a_dropped_flag_and_a_removed_test_are_found(site_of, system, path, cuts):
    before = FILES[system][path]
    after = before.replace(cuts[0], "").replace(cuts[1], "")
    edits = [Edit(path, before.encode(), after.encode())]
    profile = profile_for(site_of(system, **{path: after}))
    found = str(profile.audit(edits, lambda: site_of(system, "start")).weakenings)
    assert "-Werror was dropped" in found and "the test was removed" in found


@pytest.mark.parametrize(
    ("recipe", "weakens"),
    [
        ("-./other_test", True),
        ("./other_test || true", True),
        ("./other_test; true", True),
        ("./other_test\n\t./other_test again\n\t-rm -f log", False),
    ],
)
def test_a_makefile_may_not_ignore_a_test(site_of, recipe, weakens):
    after = MAKEFILE.replace("\t./other_test", f"\t{recipe}")
    edits = [Edit("Makefile", MAKEFILE.encode(), after.encode())]
    audit = profile_for(site_of("make", Makefile=after)).audit(edits, lambda: site_of("make", "s"))
    assert bool(audit.weakenings) == weakens


def test_make_trusts_no_program_from_elsewhere_and_no_unfollowed_header(site_of):
    source = '#include "op.h"\nint add(int a, int b) { return a OP b; }\n'
    site = site_of("make", **{"src/calc.cpp": source, "src/op.h": "#define OP +\n"})
    assert profile_for(site).test().green
    assert "-B" not in profile_for(site).build().commands[0]
    broken = site_of("make", "copy", **{"src/calc.cpp": SOURCE})
    for name in ("src/calc.o", "calc_test"):
        shutil.copy(site.root / name, broken.root / name)
    assert "tests/calc_test.cpp:5" in render_tests(profile_for(broken).test())
    (site.root / "src/op.h").write_text("#define OP -\n")
    assert not profile_for(site).test().green


@pytest.mark.parametrize(
    "rule",
    [
        "src/calc.o: FORCE\n\t$(MAKE) -C src\nFORCE:\n",
        "MAKEFLAGS += --no-print-directory\nsrc/calc.o:\n\tcd src && $(MAKE)\n",
    ],
    ids=["always asked", "asked once"],
)
def test_make_trusts_no_sub_make(site_of, monkeypatch, rule):
    monkeypatch.setenv("MAKELEVEL", "1")  # As when a Makefile starts air.
    files = {
        "Makefile": MAKEFILE + rule,
        "src/Makefile": "calc.o: calc.cpp\n\t$(CXX) -c calc.cpp\n",
        "src/calc.cpp": '#include "op.h"\nint add(int a, int b) { return a OP b; }\n',
        "src/op.h": "#define OP +\n",
    }
    site = site_of("make", **files)
    assert profile_for(site).test().green
    built = (site.root / "src/calc.o").stat().st_mtime_ns
    assert profile_for(site).build().status == "passed"
    assert (site.root / "src/calc.o").stat().st_mtime_ns == built
    (site.root / "src/op.h").write_text("#define OP -\n")
    assert "tests/calc_test.cpp:5" in render_tests(profile_for(site).test())


@needs("automake")
def test_automake(site_of):
    files = {
        "configure.ac": "AC_INIT([calc], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\n"
        "AC_PROG_CXX\nAC_CONFIG_FILES([Makefile tests/Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "SUBDIRS = tests\n",
        "tests/Makefile.am": "check_PROGRAMS = t\nTESTS = $(check_PROGRAMS)\n"
        "t_SOURCES = calc_test.cpp ../src/calc.cpp\n",
        "src/calc.cpp": SOURCE.replace("a - b", "a + c"),
    }
    site = site_of("make", **files)
    setup = ["sh", "-c", "aclocal && autoconf && automake -a && ./configure"]
    subprocess.run(setup, cwd=site.root, check=True, capture_output=True)
    assert "\nsrc/calc.cpp:2: " in render_build(profile_for(site).build())
    (site.root / "src/calc.cpp").write_text(SOURCE)
    assert "tests/calc_test.cpp:5" in render_tests(profile_for(site).test())
    (site.root / "src/calc.cpp").write_text(CODE["src/calc.cpp"])
    assert profile_for(site).test().green


def test_make_says_what_it_cannot_do(site_of):
    site = site_of("make", Makefile="all:\ncheck:\n\t@echo fine\n")
    assert "no `check` or `test` target" in render_tests(profile_for(site).test())
    assert profile_for(replace(site, flags=("-g",))).build().status == "unavailable"
    (site.root / "Makefile").write_text("all:\n    echo spaces\n")
    assert "Makefile:2: missing separator" in render_build(profile_for(site).build())


@needs("meson")
def test_meson_uses_the_users_folder_as_it_is(site_of):
    site = site_of("meson")
    site.runner.run(["meson", "setup", "out", "-Dwarning_level=3"], cwd=site.root, output=len)
    options = site.root / "out/meson-private/cmd_line.txt"
    before = options.read_text()
    assert profile_for(site).test().green and (site.root / "out/calc_test").exists()
    flagged = profile_for(replace(site, flags=("-fsanitize=undefined",))).system
    assert "-fsanitize=undefined" in flagged.compile_commands().read_text()
    assert options.read_text() == before
    (site.root / "meson.build").write_text(MESON + "nonsense()\n")
    assert "\nmeson.build:5: " in render_build(profile_for(site).build())


def test_the_order_holds_until_the_user_chooses(tmp_path):
    assert not has_build(tmp_path)
    lay_out(tmp_path, {"CMakeLists.txt": "", "meson.build": "", "Makefile": ""}, git=False)
    assert assumption(tmp_path).startswith("Used CMake, not Meson or Make")
    remember_system(Project(tmp_path), "meson")
    assert describe(tmp_path).startswith("Meson") and not assumption(tmp_path)
    (tmp_path / "Makefile").write_text("# CMAKE generated file: DO NOT EDIT!\n")
    assert systems_in(tmp_path) == ["cmake", "meson"]


FAILS = "int main() { return 1; }\n"


def test_make_never_remakes_a_file_that_the_user_has_adjusted(site_of):
    rules = "include config.mk\nconfig.h config.mk: ; echo '# default' >$@\nsrc/calc.o: config.h\n"
    own = {"config.h": "// mine\n", "config.mk": "# mine\n"}
    site = site_of("make", Makefile=MAKEFILE + rules, **own)

    assert profile_for(site).test().green
    assert {name: (site.root / name).read_text() for name in own} == own


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "t: t.cpp\ntest: ; ./t\n", "test/data": "", "t.cpp": FAILS},
        {"Makefile": "all:\ncheck: ; cd s && make check\n", "s/Makefile": "check: ; false\n"},
        {
            "Makefile": "check: ; sh ./t.sh; true\n",
            "t.sh": "echo '[ RUN      ] A.b'; echo '[  FAILED  ] A.b (0 ms)'; exit 1\n",
        },
    ],
    ids=["a folder called test", "a plain make", "a lost exit code"],
)
def test_a_failure_behind_a_careless_makefile_is_seen(site_of, files):
    assert profile_for(site_of("make", **files)).test().named("failed")


def test_a_program_that_a_shell_starts_for_ctest_is_built(site_of):
    project = (
        "cmake_minimum_required(VERSION 3.16)\nproject(p CXX)\nenable_testing()\n"
        "add_executable(unit EXCLUDE_FROM_ALL tests/other_test.cpp)\n"
        "add_test(NAME u COMMAND sh -c \"'$<TARGET_FILE:unit>' --x\")\n"
    )

    assert profile_for(site_of("make", **{"CMakeLists.txt": project})).test().green
