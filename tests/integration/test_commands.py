"""The commands around a job, and what they say to bad input."""

import pytest

from tests.support import projects
from tests.support.projects import BROKEN, SOUND
from tests.support.standin.model_server import Reply


def assert_one_line(run, code, *words):
    assert (run.returncode, run.stdout) == (code, "")
    assert run.stderr.startswith("air: ") and run.stderr.count("\n") == 1
    assert all(word in run.stderr for word in words)


def test_no_key_names_the_variable_and_leaves_nothing_behind(rig):
    del rig.env["ANTHROPIC_API_KEY"], rig.env["OPENAI_API_KEY"]

    assert_one_line(rig.air("run", "Hello."), 2, "ANTHROPIC_API_KEY")
    assert list(rig.root.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["run", "--model", "nobody/nothing", "Hello."], "providers"),
        (["run", "--model", "opus", "Hello."], "PROVIDER/MODEL"),
        (["run", "--budget", "lots", "Hello."], "'$5'"),
        (["run", " "], "empty"),
        (["run", "-c", "Hello."], "no session"),
        (["resume", "1999"], "air sessions"),
        (["build"], "CMakeLists.txt"),
    ],
)
def test_wrong_usage_gets_one_line_with_the_cure(rig, arguments, cure):
    assert_one_line(rig.air(*arguments), 2, cure)


def test_a_malformed_config_is_named_with_its_line(rig):
    (rig.home / "models.yaml").write_text("fast: anthropic/x\ndefualt: anthropic/y\n")

    assert_one_line(rig.air("run", "Hello."), 2, "models.yaml:2", "defualt")


def test_a_missing_compiler_is_named(rig):
    projects.lay_out(rig.root, SOUND)
    rig.env["CXX"] = "no-such-compiler"

    assert_one_line(rig.air("build"), 2, "CXX")


def test_build_and_test_need_no_key_and_are_green_only_when_they_pass(rig):
    projects.lay_out(rig.root, BROKEN)
    del rig.env["ANTHROPIC_API_KEY"], rig.env["OPENAI_API_KEY"]

    built, red = rig.air("build"), rig.air("test")
    projects.lay_out(rig.root, SOUND, git=False)
    green, none = rig.air("test"), rig.air("test", "nomatch")

    assert [run.returncode for run in (built, red, green, none)] == [0, 1, 0, 1]
    assert "tests/calc_test.cpp:5" in red.stdout


def test_the_project_is_never_imported_from(rig):
    trap = "raise SystemExit('imported the project')"
    projects.lay_out(rig.root, {"bus.py": trap, "tools/__init__.py": trap, "json.py": trap})
    rig.env["PYTHONPATH"] = ":"
    rig.script = {"main": [Reply("Fine.")]}

    assert rig.air("run", "Hello.").stdout == "Fine.\n"


def test_a_damaged_session_is_reported_and_left_as_it_is(rig):
    rig.script = {"main": [Reply("Fine.")]}
    session = rig.run("Hello.")["session"]
    database = rig.root / ".air/local/sessions" / session / "session.db"
    database.write_bytes(b"not a database, but perhaps worth saving" * 100)

    assert_one_line(rig.air("resume"), 1, "session.db", "damaged")
    assert rig.listing("sessions")[0]["status"] == "unreadable"
    assert database.read_bytes().startswith(b"not a database")


def test_the_demo_is_verified_with_no_key_and_says_what_is_recorded(rig):
    del rig.env["ANTHROPIC_API_KEY"], rig.env["OPENAI_API_KEY"]

    run = rig.air("demo")

    assert run.returncode == 0
    assert "recorded replies" in run.stdout and "\nverified\n" in run.stdout
    assert "SIGSEGV" in run.stderr and "\x1b" not in run.stdout + run.stderr
    assert rig.server.log == [] and list(rig.root.iterdir()) == []


def test_the_demo_names_a_missing_compiler(rig):
    rig.env["CXX"] = "no-such-compiler"

    assert_one_line(rig.air("demo"), 2, "CXX")


def test_a_project_may_be_a_folder_of_its_repository(rig):
    projects.lay_out(rig.root, {f"cpp/{name}": text for name, text in SOUND.items()})
    rig.root /= "cpp/src"

    assert rig.air("test").returncode == 0


def test_a_malformed_project_file_is_named_before_anything_is_paid_for(rig):
    projects.lay_out(rig.root, {".air/shared/project.json": '{"tests": {"excused": "a"}}'})

    assert_one_line(rig.air("run", "Hello."), 2, "project.json", "tests.excused")
