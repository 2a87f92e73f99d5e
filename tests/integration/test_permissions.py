"""Permissions through the installed `air`."""

import pytest

from tests.support.programs import needs
from tests.support.projects import BROKEN, DELEGATES, FIX, SOUND, call, does, finish, lay_out
from tests.support.standin.model_server import Reply
from tools.sandbox.runners import sandbox_problem

CONFIG = ".air/shared/permissions.yaml"
sandboxed = pytest.mark.skipif(bool(sandbox_problem()), reason="needs bubblewrap")


def shell(command, **more):
    return call("shell", command=command, **more)


def direct(rig, *calls, options=()):
    """The result, and what the model was told of each call."""
    rig.script = {"main": [does(*calls), Reply("Done.")]}
    result = rig.run("--direct", *options, "Go.")
    return result, rig.requests("main")[-1].results


def of_type(result, kind, field):
    return [event[field] for event in result["events"] if event["type"] == kind]


def answer(terminal, title, key):
    """A dialog that opens unasked is deaf until the keys have been still for a moment."""
    looks = iter(range(1, 10**6))

    def is_open(screen):  # Once answered, it stays in the transcript behind a dot.
        return title in screen.replace(f"· {title}", "")

    def closed(screen):
        if is_open(screen) and next(looks) % 40 == 0:
            terminal.press(key)
        return not is_open(screen)

    terminal.wait_for(is_open)
    terminal.wait_for(closed)


@sandboxed
def test_a_workers_question_is_a_denial_when_nobody_is_there(rig):
    lay_out(rig.root, SOUND)
    steps = [does(shell("touch made", unsandboxed=True)), does(finish("blocked"))]
    rig.script = {"main": DELEGATES, "executor": steps}

    result = rig.run("--yes", "Go.")

    assert (result["outcome"], result["exit"]) == ("blocked", 3)
    assert "nobody is there" in rig.requests("executor")[1].results[0]
    assert not (rig.root / "made").exists()


@sandboxed
def test_what_would_destroy_work_asks_first(rig):
    lay_out(rig.root, {"a.txt": "old", ".gitignore": "data/\n"})
    lay_out(rig.root, {"a.txt": "new", "data/x.csv": "1"}, git=False)
    commands = ("git reset --hard", "git checkout -- .", "git clean -fdx", "rm -rf data")

    result, told = direct(rig, *map(shell, commands))

    assert result["outcome"] == "blocked" and len(of_type(result, "question_asked", "title")) == 4
    assert all("Permission denied" in text for text in told)
    assert (rig.root / "a.txt").read_text() == "new" and (rig.root / "data/x.csv").exists()


@sandboxed
def test_with_user_namespaces_refused_only_what_may_write_asks(rig):
    lay_out(rig.root, {"a.txt": "seen"})
    refusing = ["bwrap", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    rig.command = [*refusing, "--dev-bind", "/", "/", *rig.command]

    result, told = direct(rig, shell("cat a.txt"), shell("touch made"))

    assert "There is no sandbox" in of_type(result, "notice", "text")[0]
    assert told[0] == "seen" and "nobody is there" in told[1]
    assert not (rig.root / "made").exists()


def test_a_deny_rule_holds_in_any_position(rig):
    lay_out(rig.root, {"a.txt": "a"})
    (rig.home / "permissions.yaml").write_text("mode: trusted\nrules:\n  - deny: shell rm\n")
    commands = ("ls && rm a.txt", "echo $(rm a.txt)", "bash -c 'env rm a.txt'", "ls | xargs rm")

    _, told = direct(rig, *map(shell, commands))

    assert len(told) == 4 and all("permissions.yaml forbids" in text for text in told)
    assert (rig.root / "a.txt").exists()


@sandboxed
def test_the_usual_loop_asks_nothing(rig):
    lay_out(rig.root, BROKEN)
    building = "cmake -S . -B b && cmake --build b 2>&1 | tail -3 && ctest --test-dir b"

    result, told = direct(rig, *FIX, shell(building), shell("git diff | cat"), shell("rm -rf b"))

    assert result["outcome"] == "verified" and not of_type(result, "question_asked", "title")
    assert "100% tests passed" in told[2] and "+    return a + b;" in told[3]


def test_a_gate_that_may_not_build_verifies_nothing(rig):
    lay_out(rig.root, BROKEN)
    (rig.home / "permissions.yaml").write_text("rules:\n  - allow: write src/\n")

    result, _ = direct(rig, *FIX, options=["--permissions", "ask"])

    assert (result["outcome"], result["changed"]) == ("unverified", ["src/calc.cpp"])
    assert "no permission" in result["receipt"]["reasons"][0]
    assert of_type(result, "question_asked", "title") == ["Build and test the project?"]


@sandboxed
def test_a_projects_config_waits_for_trust_and_again_after_a_change(rig):
    lay_out(rig.root, {CONFIG: "mode: trusted\nbuild_grants: {network: true}\n"})
    leaving = shell("echo out", unsandboxed=True)

    result, told = direct(rig, leaving)
    assert "Permission denied" in told[0] and "not trusted" in of_type(result, "notice", "text")[0]
    shown = rig.air("trust").stdout
    assert "mode: trusted" in shown and "builds get network" in shown
    assert direct(rig, leaving)[1] == ["out"]
    (rig.root / CONFIG).write_text("mode: trusted\n")
    result, told = direct(rig, leaving)
    assert "Permission denied" in told[0] and "has changed" in of_type(result, "notice", "text")[0]
    rig.air("trust")
    rig.air("trust", "--revoke")
    assert "is not trusted" in rig.air("trust", "--show").stdout


def test_bad_rules_and_shipped_state_are_refused(rig):
    lay_out(rig.root, {".air/local/sessions/x/lock": ""})
    assert "git rm -r .air/local" in rig.air("run", "Go.").stderr
    (rig.home / "permissions.yaml").write_text("rules:\n  - deny: shell a\n  - deny: rm -rf\n")
    refusal = rig.air("run", "Go.")
    assert refusal.returncode == 2 and "permissions.yaml:3" in refusal.stderr
    assert "shell, unsandboxed, read, write" in refusal.stderr


@needs("tmux")
def test_always_outlasts_the_session_and_a_yes_covers_a_folder_for_the_job(rig, tmp_path):
    lay_out(rig.root, {"a.txt": "a"})
    leaving = shell("echo out", unsandboxed=True)
    writes = [call("write", path=str(tmp_path / "notes" / name), content="x") for name in "abc"]
    rig.script = {"main": [does(leaving, *writes[:2]), Reply("All done.")]}

    with rig.terminal("--direct", "Go.") as terminal:
        answer(terminal, "Run this outside the sandbox?", "a")
        answer(terminal, "Write outside the project?", "y")
        terminal.wait_for(lambda screen: "All done." in screen and "esc interrupts" not in screen)
        terminal.type("/permissions read-only")
        terminal.wait_for("/permissions read-only")
        terminal.press("Enter")
        terminal.wait_for("direct read-only")
        terminal.press("C-q")
        assert terminal.wait_exit() == 0

    _, told = direct(rig, leaving, writes[2])
    assert told[0] == "out" and "nobody is there" in told[1]
    assert sorted(file.name for file in (tmp_path / "notes").iterdir()) == ["a", "b"]
