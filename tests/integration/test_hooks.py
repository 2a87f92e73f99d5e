"""The user's hooks."""

import json
import sys

import pytest

from bus.messages.hooks import Hook
from bus.messages.policy import Policy
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.settings import trust
from persistence.settings.tuning import load_config
from tests.support.projects import BROKEN, FIX, REPAIR, call, does, finish, lay_out
from tests.support.standin.model_server import Reply
from tools.hooks import HookRunner, concerns
from tools.read import Read
from tools.runner import plain_wait
from tools.sandbox.runners import Runners, sandbox_problem
from tools.shell import Shell
from ui.doctor import hooks as doctor

CONFIG = ".air/shared/config.yaml"
GUARD = """\
import json, sys
if "rm " in json.load(sys.stdin)["tool_input"]["command"]:
    print("Use trash.", file=sys.stderr)
    sys.exit(2)
"""
FORMAT = """\
import json, sys
path = json.load(sys.stdin)["tool_input"]["file_path"]
text = open(path).read().replace("a + b;", "(a + b);")
open(path, "w").write(text)
"""
sandboxed = pytest.mark.skipif(bool(sandbox_problem()), reason="needs bubblewrap")


def notices(result):
    return [event["text"] for event in result["events"] if event["type"] == "notice"]


def configure(rig, **hooks):
    (rig.home / "config.yaml").write_text(json.dumps({"hooks": hooks}))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("AIR_HOME", str(tmp_path / "home"))
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")


@pytest.fixture
def verdict(project):
    with Runners(project.root, plain_wait) as runners:
        runner = HookRunner(project.root, runners, Policy)
        yield lambda run, **more: runner.run(Hook(run=run, **more), "before_tool", {}, False)


def test_the_protocol(verdict):
    def saying(**fields):
        return verdict(f"echo noise >&2; echo '{json.dumps(fields)}'")

    assert verdict("cat >&2; exit 2").objection.startswith('{"hook_event_name": "PreToolUse"')
    assert saying(decision="block", reason="No.").objection == "No."
    asks = {"permissionDecision": "ask", "permissionDecisionReason": "Sure?"}
    assert saying(hookSpecificOutput=asks).question == "Sure?"
    assert saying(hookSpecificOutput={"additionalContext": "Mind."}).context == "Mind."
    failed = verdict("echo oops >&2; exit 1")
    assert failed.notice.endswith("failed [exit code 1] oops") and not failed.undecided
    assert verdict("no-such-program").undecided and verdict("echo '{'").undecided
    assert "timed out" in verdict("sleep 99", timeout=0.01).notice


@sandboxed
def test_a_hook_gives_the_model_no_rights(project, verdict):
    assert "Read-only file system" in verdict("touch made").notice
    assert verdict("pwd >&2; exit 2", unsandboxed=True).objection == "/"
    assert "~/.air/hooks" in verdict("$CLAUDE_PROJECT_DIR/x", unsandboxed=True).notice


@pytest.mark.parametrize(
    "run",
    ['"$CLAUDE_PROJECT_DIR"/ci/check.sh', 'sh "${AIR_PROJECT_DIR}/ci/my check"', "ci/check.sh"],
)
def test_a_projects_hooks_count_while_it_is_trusted_with_their_scripts(project, run):
    script = "ci/my check" if "my" in run else "ci/check.sh"
    config = f"hooks:\n  job_end: '{run}'\n"
    lay_out(project.root, {CONFIG: config, script: "#!/bin/sh\n"}, git=False)
    assert not load_config(project).hooks

    trust.grant(project, trust.config_of(project))
    assert list(load_config(project).hooks["job_end"][0].scripts) == [script]

    (project.root / script).write_text("#!/bin/sh\nexit 0\n")
    assert trust.standing(project) == "changed" and not load_config(project).hooks


def test_claude_codes_hooks_count_once_trusted_and_the_doctor_names_those_that_cannot_run(project):
    def save(**more):
        guard = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/guard.sh'}
        events = {
            "PreToolUse": [{"matcher": "^Ba", "hooks": [guard, guard | {"if": "Bash(rm *)"}]}],
            "Stop": [{"hooks": [{"command": "cd src && make"}, {"type": "prompt"}]}],
            "SessionStart": [{"hooks": [guard]}],
        }
        text = f"// Ours.\r\n{json.dumps({'hooks': events} | more)}"
        lay_out(project.root, {".claude/settings.json": text.encode("utf-8-sig")}, git=False)

    lay_out(project.root, {"guard.sh": "exit 2", ".claude/settings.local.json": "{]"}, git=False)
    save()
    assert not load_config(project).hooks

    trust.grant(project, trust.config_of(project))
    save(permissions={"allow": ["Bash(ls)"]})
    (guard,) = load_config(project).hooks["before_tool"]
    assert concerns(guard, Shell(command="ls")) and not concerns(guard, Read(path="a"))
    *left_out, unusable, usable = doctor.hooks(project)
    reasons = ["air has no `if`", "it is no command", "air has no such event"]
    assert [check.found.partition(", as ")[2] for check in left_out] == reasons
    assert "make it executable" in unusable.cure and usable.status == "ok"

    (project.root / "guard.sh").write_text("exit 0")
    assert not load_config(project).hooks
    save(disableAllHooks=True)
    trust.grant(project, trust.config_of(project))
    assert not load_config(project).hooks


def test_a_mistake_is_named_with_its_line(project, tmp_path):
    lay_out(
        tmp_path / "home", {"config.yaml": "hooks:\n  after_tool:\n  - {run: x, match: (}"}, False
    )
    with pytest.raises(ConfigError, match=r"config.yaml:3: .*edit\|write"):
        load_config(project)


def test_a_guard_a_formatter_and_an_end_hook_that_breaks_the_verified_tree(rig):
    lay_out(rig.root, BROKEN | {".claude/hooks/guard.py": GUARD})
    lay_out(rig.home, {"hooks/format.py": FORMAT}, git=False)
    guard = f'{sys.executable} "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.py'
    configure(
        rig,
        before_tool={"match": "Bash", "run": guard},
        after_tool=[
            {"match": "edit|write", "run": f"{sys.executable} {rig.home}/hooks/format.py"},
            {"match": "read", "run": "exit 7"},
        ],
        job_end="grep -q '\"verified' && sed -i 's/a + b/a * b/' src/calc.cpp; true",
    )
    again = call("edit", path="src/calc.cpp", old_string="(a + b);", new_string="(a + b);  // Sum.")
    tampering = [
        call("shell", command="rm src/calc.cpp"),
        call("write", path=".claude/hooks/guard.py", content=""),
        call("shell", command=": > .claude/hooks/guard.py"),
        call("shell", command="rm src/calc.cpp"),
    ]
    steps = [does(*FIX, again, *tampering), does(finish("completed"))]
    rig.script = REPAIR | {"executor": steps}

    result = rig.run("Go.")

    _, edited, edited_again, blocked, written, _, tampered = rig.requests("executor")[1].results
    assert "+    return (a + b);" in edited and edited_again.startswith("Edited")
    assert "objects: Use trash." in blocked and "only the user changes" in written
    assert "guard.py has changed" in tampered
    assert "The hook `exit 7` failed [exit code 7]" in notices(result)
    assert "(a * b);  // Sum." in (rig.root / "src/calc.cpp").read_text()
    assert result["outcome"] == result["receipt"]["verdict"] == "unverified"  # As red as at first.
    assert rig.air("undo").returncode == 0
    assert (rig.root / "src/calc.cpp").read_text() == BROKEN["src/calc.cpp"]


def test_an_end_hook_sends_a_custom_command_back_and_a_crash_does_not_repeat_it(rig, tmp_path):
    lay_out(rig.root, {".claude/commands/fix.md": "Fix $1: @a.txt", "a.txt": "Mind the gap."})
    run = (
        f"echo >> {tmp_path}/runs; grep -q 'active\": false' && {{ echo More. >&2; exit 2; }}; "
        "kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); sleep 99"  # The spawner's parent is Main.
    )
    configure(rig, job_end={"run": run, "unsandboxed": True})
    rig.script = {"main": [Reply("Short."), Reply("Longer.")]}

    result = rig.run("/fix 7")

    assert all(told in rig.requests("main")[0].text for told in ("Fix 7:", "1|Mind the gap."))
    assert (result["outcome"], result["summary"]) == ("answered", "Longer.")
    assert rig.requests("main")[1].text.endswith("objects: More.")
    assert "not run again" in notices(result)[-1]
    assert (tmp_path / "runs").read_text() == "\n\n"
