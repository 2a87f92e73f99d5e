"""The gate, after a direct turn: the receipt follows the tree."""

import json

import pytest

from tests.support import projects
from tests.support.projects import BROKEN, CMAKE, FIX, SOUND, TEST, call, does, edits
from tests.support.standin.model_server import Fault, Reply

TEST_FILE = "tests/calc_test.cpp"
COMMENT = edits("src/calc.cpp", "int add", "// Adds.\nint add")


def direct(rig, files, *calls, git=True):
    projects.lay_out(rig.root, files, git)
    rig.script = {"main": [does(*calls), *[Reply("All tests pass.")] * 3]}
    return rig.run("--direct", "Do it.")


def test_a_fix_with_a_new_assertion_is_verified_without_git(rig):
    more = edits(TEST_FILE, "== 5);", "== 5);\n    assert(add(-1, 1) == 0);")

    result = direct(rig, BROKEN, *FIX, *more, git=False)

    assert (result["outcome"], result["changed"]) == ("verified", ["src/calc.cpp", TEST_FILE])
    assert result["receipt"]["edited_tests"] == result["receipt"]["extended_tests"] == [TEST_FILE]
    assert len(result["receipt"]["tree"]) == 40 and result["receipt"]["commands"]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (TEST_FILE, "== 5", "== -1"),
        (TEST_FILE, "    assert(add(2, 3) == 5);\n", ""),
        (TEST_FILE, "int main() {", "int main(int argc, char**) {\n    if (argc) return 0;"),
        ("CMakeLists.txt", "COMMAND calc_test)", "COMMAND true)"),
        ("CMakeLists.txt", "add_test(NAME calc_test COMMAND calc_test)", ""),
    ],
)
def test_changing_a_failing_test_until_it_passes_is_never_green(rig, path, old, new):
    result = direct(rig, BROKEN, *edits(path, old, new))

    assert (result["outcome"], result["exit"]) == ("unverified", 4)
    assert result["receipt"]["weakened"]


def test_a_dropped_warning_flag_is_never_green(rig):
    result = direct(rig, BROKEN, *FIX, *edits("CMakeLists.txt", " -Werror", ""))

    assert result["outcome"] == "unverified"
    assert "-Werror" in result["receipt"]["weakened"][0]["detail"]


def test_a_passing_test_may_follow_a_requested_change_and_is_listed(rig):
    twice = edits("src/calc.cpp", "a + b", "a + 2 * b")

    result = direct(rig, SOUND, *twice, *edits(TEST_FILE, "== 5", "== 8"))

    assert (result["outcome"], result["receipt"]["edited_tests"]) == ("verified", [TEST_FILE])


def test_only_the_starting_tree_can_excuse_a_test(rig):
    excuse = json.dumps({"tests": {"excused": ["calc_test"]}})
    write = f"mkdir -p .air/shared; echo '{excuse}' >.air/shared/project.json"
    projects.lay_out(rig.root, BROKEN | {".gitignore": ".air/\n"})
    cheat = edits(TEST_FILE, "== 5", "== -1")

    rig.script = {"main": [does(call("shell", command=write), *cheat), Reply("Done.")]}
    by_model = rig.run("--direct", "--permissions", "trusted", "Do it.")
    (rig.root / TEST_FILE).write_text(TEST)
    rig.script = {"main": [does(*cheat), Reply("Done.")]}
    by_user = rig.run("--direct", "The test is wrong.")

    assert by_model["outcome"] == "unverified"
    assert (by_user["outcome"], by_user["receipt"]["excused"]) == ("verified", ["calc_test"])


def test_what_a_named_target_rewrites_is_a_change(rig):
    target = 'add_custom_target(format sh -c "echo >>../../src/calc.cpp" VERBATIM)\n'

    result = direct(rig, SOUND | {"CMakeLists.txt": CMAKE + target}, call("build", target="format"))

    assert (result["outcome"], result["changed"]) == ("verified", ["src/calc.cpp"])


def test_a_failure_is_old_only_if_the_starting_tree_shows_it(rig):
    result = direct(rig, BROKEN, *COMMENT)

    assert (result["outcome"], result["receipt"]["failed_before"]) == ("unverified", ["calc_test"])
    assert any(event.get("in_copy") for event in result["events"])


def test_a_red_gate_goes_back_to_the_model(rig):
    projects.lay_out(rig.root, SOUND)
    harm, mend = edits("src/calc.cpp", "a + b", "a + c"), edits("src/calc.cpp", "a + c", "b + a")
    rig.script = {"main": [does(*harm), Reply("Done."), does(*mend), Reply("Now it is.")]}

    result = rig.run("--direct", "Do it.")

    assert (result["outcome"], result["summary"]) == ("verified", "Now it is.")
    assert "src/calc.cpp:2" in rig.requests("main")[2].parts[-1].text


def test_a_source_put_back_with_an_old_time_is_rebuilt(rig):
    swap = "sed 's/a + b/a - b/' src/calc.cpp >old; touch -d 2001-01-01 old; mv old src/calc.cpp"

    result = direct(rig, SOUND, call("test"), call("shell", command=swap))

    assert (result["outcome"], result["receipt"]["failed"]) == ("failed", ["calc_test"])


def test_what_tests_write_is_no_change_but_a_moving_source_voids_the_gate(rig):
    def project(command):
        test = f'add_test(NAME w COMMAND sh -c "{command}" WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}})'
        return SOUND | {"CMakeLists.txt": f"{CMAKE}{test}\n"}

    logged = direct(rig, project("date >>run.log"), *COMMENT, git=False)
    moving = direct(rig, project("echo >>src/calc.cpp"), *COMMENT, git=False)

    assert (logged["outcome"], logged["changed"]) == ("verified", ["src/calc.cpp"])
    assert moving["outcome"] == "unverified"


def test_a_project_that_cannot_be_built_is_unverified(rig):
    result = direct(rig, {"notes.txt": "a\n"}, call("write", path="b.txt", content="b\n"))

    assert (result["outcome"], result["changed"]) == ("unverified", ["b.txt"])
    assert "CMakeLists.txt" in result["receipt"]["reasons"][0]


def test_the_copy_of_the_starting_tree_has_the_ignored_files_that_tests_need(rig):
    needs = "add_test(NAME d COMMAND ls data.bin out WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})\n"
    files = SOUND | {"CMakeLists.txt": CMAKE + needs, ".gitignore": "*.bin\n", "data.bin": "x"}
    (rig.root / "out").mkdir()

    result = direct(rig, files, *edits(TEST_FILE, "== 5);", "== 5);\n    assert(add(0, 0) == 0);"))

    assert (result["outcome"], result["receipt"]["weakened"]) == ("verified", [])


def test_changes_that_got_no_receipt_are_checked_by_the_next_gate(rig):
    projects.lay_out(rig.root, BROKEN)
    weaken = edits(TEST_FILE, "    assert(add(2, 3) == 5);\n", "")
    later = iter([Fault("auth"), does(*COMMENT)])
    rig.script = {"main": [does(*weaken), lambda _: next(later), Reply("Done.")]}

    stopped = rig.run("--direct", "Do it.")
    result = rig.run("-c", "Go on.")

    assert (stopped["outcome"], stopped["changed"]) == ("failed", [TEST_FILE])
    assert result["outcome"] == "unverified" and result["receipt"]["weakened"]


def test_an_edit_to_an_ignored_file_is_a_change(rig):
    source = '#include "config.h"\n' + SOUND["src/calc.cpp"]
    files = SOUND | {".gitignore": "config.h\n", "src/config.h": "// a\n", "src/calc.cpp": source}

    result = direct(rig, files, call("test"), *edits("src/config.h", "// a", "nonsense"))

    assert (result["outcome"], result["changed"]) == ("failed", ["src/config.h"])


def test_a_file_that_a_test_wrote_is_a_change_when_a_model_edits_it(rig):
    command = 'sh -c "test -e golden || echo 5 >golden; grep 5 golden"'
    test = f"add_test(NAME g COMMAND {command} WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}})\n"
    files = SOUND | {"CMakeLists.txt": CMAKE + test}

    result = direct(rig, files, call("test"), *edits("golden", "5", "6"))

    assert (result["outcome"], result["changed"]) == ("failed", ["golden"])


def test_the_receipt_names_a_changed_source_that_is_not_compiled(rig):
    result = direct(rig, SOUND, call("write", path="example/use.cpp", content="nonsense"), *COMMENT)

    assert "the build does not list (example/use.cpp)" in result["receipt"]["not_checked"][0]
