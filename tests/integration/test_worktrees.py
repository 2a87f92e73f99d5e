"""Parallel writers through the installed `air`."""

import os
import signal
import subprocess

from tests.support import projects
from tests.support.projects import APPROVES, call, does, edits, finish, lay_out
from tests.support.rig import Gatepost
from tests.support.standin.model_server import Reply

DONE = does(finish("completed"))
NOTES = "one\ntwo\n"


def plans(rig, **parts):
    """Each part is named after its write area, and has its executor's replies."""

    def execute(request):
        reply = parts[request.task.rpartition(".")[2]][request.step]
        return reply(request) if callable(reply) else reply

    tasks = [{"id": id, "goal": f"See to {id}.", "write_area": [id]} for id in parts]
    rig.script = {
        "main": [does(call("delegate", goal="Do both.", scope="plan")), Reply("Done.")],
        "scheduler": [does(call("plan", tasks=tasks))],
        "executor": execute,
        "reviewer": APPROVES,
        "architect": APPROVES,
    }


def writes(path, content):
    return call("write", path=str(path), content=content)


def heard(rig, part):
    requests = [one for one in rig.requests("executor") if one.task.endswith(f".{part}")]
    return [result for request in requests for result in request.results]


def git(root, *words):
    return subprocess.run(["git", *words], cwd=root, check=True, capture_output=True).stdout


def test_writers_start_from_the_user_s_state_and_are_merged_gated_and_undone(rig, tmp_path):
    lay_out(tmp_path / "lib", {"zero.h": "#define ZERO 0\n"})
    lay_out(rig.root, projects.BROKEN | {".gitignore": "*.local\n", "docs/notes.md": NOTES})
    git(rig.root, "checkout", "-qb", "feature")
    add = ("-c", "protocol.file.allow=always", "submodule", "add", "-q")
    git(rig.root, *add, str(tmp_path / "lib"), "third_party")
    source = '#include "../third_party/zero.h"\n#include "new.h"\n'
    source += projects.SOUND["src/calc.cpp"]
    own = {"src/calc.cpp": source, "src/new.h": "// new\n", "docs/my.local": "old\n"}
    lay_out(rig.root, own, git=False)
    status = git(rig.root, "status", "-sb")
    held = Gatepost(DONE)
    code = [
        *edits("src/calc.cpp", "a + b", "a + b + ZERO"),
        *edits("third_party/zero.h", "0", "0L"),
    ]
    plans(
        rig,
        src=[does(call("shell", command="git status -sb")), does(*code), held],
        docs=[does(*edits("docs/my.local", "old", "new")), DONE],
    )

    process = rig.start("run", "--json", "Do both.")
    held.wait()
    assert (rig.root / "src/calc.cpp").read_text() == source
    assert "is using worktree" in rig.air("worktrees", "--drop", slot_of(rig, "src")).stderr
    os.kill(rig.pid_of("builder"), signal.SIGKILL)
    held.opened.set()
    result = rig.result_of(process)

    assert result["outcome"] == "verified", result["summary"]
    changed = ["docs/my.local", "src/calc.cpp", "third_party/zero.h"]
    assert result["changed"] == result["receipt"]["changed"] == changed
    assert status.decode().strip() in heard(rig, "src")[0]
    assert [row["status"] for row in rig.listing("worktrees")] == ["free", "free"]
    assert rig.air("undo").returncode == 0
    assert git(rig.root, "status", "-sb") == status
    assert {name: (rig.root / name).read_text() for name in own} == own


def slot_of(rig, part):
    return next(
        str(row["number"]) for row in rig.listing("worktrees") if row["task"].endswith(part)
    )


def test_the_executor_settles_a_conflict_with_the_user_s_edit(rig):
    lay_out(rig.root, {"a/notes.md": NOTES, "b/notes.md": NOTES})

    def while_the_user_edits(_):
        (rig.root / "a/notes.md").write_text("mine\ntwo\n")
        return DONE

    settle = does(call("read", path="a/notes.md"), writes("a/notes.md", "mine, 1\ntwo\n"))
    plans(
        rig,
        a=[does(*edits("a/notes.md", "one", "1")), while_the_user_edits, settle, DONE],
        b=[does(*edits("b/notes.md", "two", "2")), DONE],
    )

    result = rig.run("Do both.")

    assert result["changed"] == ["a/notes.md", "b/notes.md"]
    assert any("<<<<<<< checkout" in text for text in heard(rig, "a"))
    assert (rig.root / "a/notes.md").read_text() == "mine, 1\ntwo\n"
    rig.air("undo")
    assert (rig.root / "a/notes.md").read_text() == "mine\ntwo\n"


def test_a_worktree_opens_nothing_else_and_unfinished_work_is_kept(rig):
    lay_out(rig.root, {"a/notes.md": NOTES, "b/notes.md": NOTES, "closed.md": "closed"})
    (rig.root / ".env").write_text("MY_TOKEN=s3cr3t-value-123\n")
    (rig.home / "private.txt").write_text("private words")
    (rig.home / "permissions.yaml").write_text(f"rules:\n- deny: read {rig.root}/closed.md\n")
    probes = [
        writes(rig.root / "a/new.md", "x"),
        call("read", path=str(rig.home / "private.txt")),
        call("read", path="../.claim.json"),
        call("read", path="closed.md"),
        call("read", path=".env"),
    ]
    look = f"cat {rig.home}/private.txt; ls '{rig.root}/.air/local'; touch '{rig.root}/a/new.md'"
    blocked = does(finish("blocked"))
    plans(
        rig,
        a=[does(*probes), does(call("shell", command=look)), blocked],
        b=[does(*edits("b/notes.md", "two", "2")), blocked],
    )

    rig.run("Do both.")

    write, private, claim, closed, env, *_, shell = heard(rig, "a")
    assert "user's checkout" in write and f"{rig.home}/workspaces/" in write
    assert "air's own state" in private and "air's own state" in claim
    assert "rule" in closed and "[masked:MY_TOKEN]" in env
    assert "private words" not in shell and "sessions" not in shell
    assert not (rig.root / "a/new.md").exists()
    assert sorted(row["status"] for row in rig.listing("worktrees")) == ["free", "kept"]
    kept = slot_of(rig, "b")
    assert "+2" in rig.air("worktrees", "--diff", kept).stdout
    assert rig.air("worktrees", "--merge", kept).returncode == 0
    assert (rig.root / "b/notes.md").read_text() == "one\n2\n"
    assert rig.air("worktrees", "--drop", kept).returncode == 0
    assert rig.air("worktrees", "--drop", kept).returncode == 2
    rig.air("undo")
    assert (rig.root / "b/notes.md").read_text() == NOTES


def test_with_no_worktree_to_be_had_nothing_runs_in_the_checkout(rig):
    lay_out(rig.root, {"a/notes.md": NOTES, "b/notes.md": NOTES})
    (rig.home / "workspaces").write_text("in the way")
    plans(rig, a=[DONE], b=[DONE])

    result = rig.run("Do both.")

    assert result["exit"] != 0 and not rig.requests("executor")
    assert "Cannot make a worktree" in str(result["events"])
