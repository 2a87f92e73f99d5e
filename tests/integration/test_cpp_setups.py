"""A user's own CMake set-up is followed, and left as it was."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from actors.builder.workshop import Workshop
from bus.messages.builder import TestOtherTree as OtherTree
from bus.messages.evidence import Artifact
from persistence.layout import Project
from persistence.local import prepare_local
from persistence.settings.permissions import load_policy
from persistence.settings.project_file import BuildSettings
from tests.support.programs import needs
from tests.support.projects import lay_out
from toolchain import jobs
from toolchain.profile import Site
from toolchain.profiles import profile_for
from toolchain.report import render_build, render_tests
from tools.runner import ProcessRunner, plain_wait
from tools.sandbox.runners import build_confinement

HEAD = "cmake_minimum_required(VERSION 3.16)\nproject(demo CXX)\n"
TESTS = """enable_testing()
add_executable(app EXCLUDE_FROM_ALL main.cpp)
target_compile_definitions(app PRIVATE ANSWER=${ANSWER}+0)
add_test(NAME runs COMMAND app)
"""
# Its test passes only with the user's -DANSWER=42.
FILES = {"CMakeLists.txt": HEAD + TESTS, "main.cpp": "int main() { return ANSWER != 42; }\n"}


def keep(log, summary):
    return Artifact(hash="0" * 64, size=len(log), summary=summary)


def run(root, *argv):
    path = f"{os.environ['PATH']}:{Path(sys.executable).parent}"  # For PyPI's CMake and Ninja.
    env = os.environ | {"PATH": path}
    done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("AIR_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    root = tmp_path / "my 项目"
    lay_out(root, FILES, git=False)
    with ProcessRunner() as runner:
        yield Site(root, root / ".air/build", runner, 2, keep, lambda *_: None)


def assert_green(site):
    result = profile_for(site).test()
    assert result.green, render_tests(result)


@pytest.mark.parametrize("generator", ["Ninja", "Ninja Multi-Config", "Unix Makefiles"])
def test_the_users_tree_is_built_in_and_stays_as_it_was(site, generator):
    tree = site.root / "out/build/mine"
    run(site.root, "cmake", "-B", tree, "-G", generator, "-DANSWER=42")
    cache = (tree / "CMakeCache.txt").read_bytes()
    assert_green(site)
    assert (tree / "CMakeCache.txt").read_bytes() == cache
    assert "Building" not in run(site.root, "cmake", "--build", tree, "--target", "app")
    assert not (site.build_root / "CMakeCache.txt").exists()
    lay_out(site.root, {"CMakeLists.txt": HEAD + "oops()\n"}, git=False)
    assert "CMakeLists.txt:3: " in render_build(profile_for(site).build())


def test_copies_and_flagged_trees_get_the_users_values(site):
    lay_out(site.root, {"tools.cmake": "set(ANSWER ${MINE})", ".gitignore": "build\n"})
    run(site.root, "cmake", "-B", "build", "-DCMAKE_TOOLCHAIN_FILE=tools.cmake", "-DMINE=42")
    flagged = replace(site, build_root=site.build_root / "flagged", flags=("-DEXTRA",))
    assert_green(flagged)
    assert "-DEXTRA" in (flagged.build_root / "compile_commands.json").read_text()
    assert profile_for(site).system.compile_commands().parent == site.build_root
    assert (flagged.build_root / "app").exists()
    prepare_local(project := Project(site.root))
    confinement = build_confinement(load_policy(project))
    with Workshop(project, plain_wait, keep, site.progress, confinement) as workshop:
        order = OtherTree.model_construct(tree=workshop.snapshots.take(), restored=[], names=[])
        result = workshop.test_copy(order).result
    assert result.green, render_tests(result)


def test_a_tree_without_tests_or_a_moved_one_only_gives_its_values(site, tmp_path):
    script = f'{HEAD}option(BUILD_TESTS "" OFF)\nif(BUILD_TESTS)\n{TESTS}endif()'
    lay_out(site.root, {"CMakeLists.txt": script}, git=False)
    run(site.root, "cmake", "-B", "build", "-DANSWER=42")
    cache = (site.root / "build/CMakeCache.txt").read_bytes()
    assert_green(site)
    root = site.root.rename(tmp_path / "moved")
    assert_green(replace(site, root=root, build_root=root / ".air/build"))
    assert (root / "build/CMakeCache.txt").read_bytes() == cache


def test_presets_and_options_are_followed(site):
    never = {"type": "const", "value": False}
    base = {"name": "base", "hidden": True, "generator": "Unix Makefiles", "binaryDir": "build"}
    presets = [
        {"name": "default", "inherits": "base", "condition": never},
        {"name": "release", "inherits": "base", "cacheVariables": {"ANSWER": "1"}},
        {"name": "debug", "inherits": "base", "cacheVariables": {"ANSWER": "42"}},
    ]
    files = {
        "base.json": {"version": 4, "configurePresets": [base]},
        "CMakePresets.json": {"version": 4, "include": ["base.json"], "configurePresets": presets},
    }
    lay_out(site.root, {name: json.dumps(value) for name, value in files.items()}, git=False)
    assert_green(site)
    assert (
        profile_for(replace(site, settings=BuildSettings(preset="release"))).test().named("failed")
    )
    assert_green(replace(site, settings=BuildSettings(preset="release", options=["-DANSWER=42"])))
    assert not (site.root / "build").exists()
    for wrong in ("preset", "tree"):
        build = profile_for(replace(site, settings=BuildSettings(**{wrong: "typo"}))).build()
        assert f"build.{wrong}" in build.problem


def test_vcpkgs_toolchain_file_is_used(site, tmp_path, monkeypatch):
    lay_out(tmp_path, {"vcpkg/scripts/buildsystems/vcpkg.cmake": "set(ANSWER 42)"}, git=False)
    lay_out(site.root, {"vcpkg.json": "{}"}, git=False)
    monkeypatch.setenv("VCPKG_ROOT", str(tmp_path / "vcpkg"))
    assert_green(site)


@pytest.mark.parametrize(
    "step",
    [
        "add_custom_target(check ALL COMMAND unit_test)",
        "add_custom_command(TARGET unit_test POST_BUILD COMMAND unit_test)",
    ],
    ids=["target", "post-build"],
)
def test_a_test_that_is_a_step_of_a_makefile_tree(site, step):
    main = "#include <assert.h>\nint main() { assert(1 == 2); }\n"
    script = f"{HEAD}add_executable(unit_test main.cpp)\n{step}\n"
    script += "add_custom_target(check_more COMMAND unit_test not-in-all)\n"
    lay_out(site.root, {"CMakeLists.txt": script, "main.cpp": main}, git=False)
    run(site.root, "cmake", "-B", "build", "-G", "Unix Makefiles")
    [case] = profile_for(site).test().cases
    assert ("main.cpp", 2) in [(one.path, one.line) for one in case.diagnostics]
    assert render_build(profile_for(site).build()).startswith("Build failed in a test")
    (site.root / "main.cpp").write_text(main.replace("== 2", "== 1"))
    result = profile_for(site).test()
    assert result.green and [case.name for case in result.cases] == ["unit_test"]


@needs("conan")
def test_conans_packages_are_found(site, tmp_path, monkeypatch):
    monkeypatch.setenv("CONAN_HOME", str(tmp_path / "conan"))
    recipe = "import conan\nclass It(conan.ConanFile):\n  name, version = 'answer', '1.0'\n"
    lay_out(tmp_path, {"answer/conanfile.py": recipe}, git=False)
    files = {
        "conanfile.txt": "[requires]\nanswer/1.0\n[generators]\nCMakeDeps\nCMakeToolchain\n"
        "[layout]\ncmake_layout\n",
        "CMakeLists.txt": f"{HEAD}find_package(answer REQUIRED)\nset(ANSWER 42)\n{TESTS}",
    }
    lay_out(site.root, files, git=False)
    assert "conan install" in render_build(profile_for(site).build())
    run(site.root, "conan", "profile", "detect")
    run(site.root, "conan", "create", "--no-remote", tmp_path / "answer")
    run(site.root, "conan", "install", "--no-remote", ".")
    assert_green(site)
    (site.root / "CMakeUserPresets.json").unlink()
    assert_green(site)


def test_extras_that_lack_something_are_left_out_and_an_empty_submodule_is_named(site):
    extras = (
        'option(X_BUILD_EXAMPLES "" ON)\nif(X_BUILD_EXAMPLES)\nfind_package(Absent REQUIRED)\n'
        'endif()\noption(X_BUILD_BENCHMARKS "" ON)\nif(X_BUILD_BENCHMARKS)\n'
        "add_subdirectory(libs/timer)\nendif()\n"
    )
    script = f"{HEAD}set(ANSWER 42)\n{TESTS}{extras}"
    modules = '[submodule "timer"]\n\tpath = libs/timer\n'
    lay_out(site.root, {"CMakeLists.txt": script, ".gitmodules": modules}, git=False)
    (site.root / "libs/timer").mkdir(parents=True)
    assert_green(site)
    lay_out(site.root, {"CMakeLists.txt": script + "add_subdirectory(libs/timer)"}, git=False)
    assert "libs/timer is empty. Run `git submodule" in render_build(profile_for(site).build())


@needs("ccache")
@needs("gdb")
def test_a_second_copy_is_served_by_ccache_and_shows_its_own_source(site, tmp_path):
    site = replace(site, settings=BuildSettings(options=["-DANSWER=42"]))
    root = Path(shutil.copytree(site.root, tmp_path / "copy"))
    assert_green(site)
    assert_green(replace(site, root=root, build_root=root / ".air/build"))
    assert "direct_cache_hit\t1" in run(root, "ccache", "--print-stats")
    said = run(root, "gdb", "-batch", "-ex", "list main", "-ex", "info source", ".air/build/app")
    assert f"Located in {root}/main.cpp" in said


def test_a_test_finds_its_data_by_its_own_path(site):
    main = '#include <stdio.h>\nint main() { return !fopen(__FILE__, "r"); }\n'
    script = f"{HEAD}{TESTS}set_tests_properties(runs PROPERTIES WORKING_DIRECTORY /)"
    lay_out(site.root, {"CMakeLists.txt": script, "main.cpp": main}, git=False)
    assert_green(site)


def test_builds_share_one_pool_of_jobs(site, monkeypatch):
    with jobs.compile_jobs(replace(site, jobs=3)) as first:
        with jobs.compile_jobs(replace(site, jobs=5)) as second:
            assert (first, second) == (3, 2)
        monkeypatch.setattr(jobs, "PATIENCE_SECONDS", 0)
        with jobs.compile_jobs(site) as impatient:
            assert impatient == 1
    holder = jobs.compile_jobs(site)
    holder.__enter__()
    monkeypatch.setattr(jobs, "PATIENCE_SECONDS", 60)
    ends_the_other = replace(site, progress=lambda *_: holder.__exit__(None, None, None))
    with jobs.compile_jobs(ends_the_other) as patient:
        assert patient == 2


def test_a_build_keeps_to_its_share_and_there_is_one_spare_job(site, monkeypatch):
    def waits(*_):
        raise TimeoutError

    monkeypatch.setattr(jobs, "PATIENCE_SECONDS", 0)
    half = replace(site, jobs=4, share=2, progress=waits)
    with jobs.compile_jobs(half) as a, jobs.compile_jobs(half) as b, jobs.compile_jobs(half) as c:
        assert (a, b, c) == (2, 2, 1)
        with pytest.raises(TimeoutError), jobs.compile_jobs(half):
            pass
