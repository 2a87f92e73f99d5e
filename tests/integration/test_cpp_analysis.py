"""Static analysis through the installed `air`, with the real analyzers."""

import shutil

from tests.support import projects
from tests.support.programs import needs
from tests.support.projects import DELEGATES, FIX, call, does, edits, finish

OLD = "int old() {\n    int a[2] = {};\n    return a[2];\n}\n"
HEADER = "inline double half(int n) {\n    return n / 2.0;\n}\n"
FILES = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(a CXX)\n"
    "add_library(a a.cpp)\ntarget_include_directories(a PRIVATE include)\n",
    "a.cpp": '#include "half.h"\n' + OLD,
    "include/half.h": HEADER,
}


@needs("cppcheck", "clang-tidy")
def test_only_new_findings_count(rig):
    projects.lay_out(rig.root, FILES)
    (rig.root / "include/half.h").write_text(HEADER.replace("n / 2.0", "1.0 + n / 2"))
    header = rig.air("analyze")
    assert header.returncode == 1, header.stderr
    assert header.stdout.startswith("1 new finding, 1 older in 1 file. Baseline: git's HEAD.")
    assert "include/half.h:2:" in header.stdout and "bugprone-integer-division" in header.stdout

    (rig.root / ".clang-tidy").write_text("Checks: '-*,bugprone-infinite-loop'\n")
    (rig.root / "a.cpp").write_text("\n\n" + FILES["a.cpp"])
    moved = rig.air("analyze", "a.cpp")
    assert (moved.returncode, moved.stdout[:23]) == (0, "0 new findings, 1 older")

    (rig.root / "a.cpp").write_text(FILES["a.cpp"] + OLD.replace("old", "again"))
    again = rig.air("analyze").stdout
    assert "a.cpp:8:" in again and "a.cpp:4:" not in again


@needs("cppcheck")
def test_with_no_git_every_finding_counts(rig):
    projects.lay_out(rig.root, FILES, git=False)
    result = rig.air("analyze")
    assert result.returncode == 1
    assert "every finding counts" in result.stdout and "a.cpp:4:" in result.stdout


def test_with_no_analyzer_it_names_both(rig, tmp_path):
    projects.lay_out(rig.root, FILES)
    (tmp_path / "git").symlink_to(shutil.which("git"))
    rig.env["PATH"] = str(tmp_path)
    result = rig.air("analyze")
    assert result.returncode == 2 and "cppcheck nor clang-tidy" in result.stderr


@needs("cppcheck")
def test_the_reviewer_is_told_without_asking(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    leak = edits("src/calc.cpp", "int add", "void leak() { int* p = new int; *p = 1; }\nint add")
    rig.script = {
        "main": DELEGATES,
        "executor": [does(*FIX), does(*leak), does(call("analyze")), does(finish("completed"))],
        "reviewer": projects.APPROVES,
    }

    assert rig.run("Mend add.")["outcome"] == "verified"

    assert "[memleak]" in rig.requests("executor")[3].results[-1]
    assert "src/calc.cpp:1: Memory leak: p" in rig.requests("reviewer")[0].text
