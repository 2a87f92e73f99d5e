"""Undo, redo and rewind through the installed `air`."""

import os
import subprocess

from tests.integration.test_checkpoints import picture
from tests.integration.test_tui import leave, say
from tests.support.programs import needs
from tests.support.projects import call, does, edits, lay_out
from tests.support.rig import Gatepost
from tests.support.standin.model_server import Reply

FILES = {"a.txt": "old\n", "gone.txt": "here\n", "mine.txt": "mine\n", ".gitignore": "*.log\n"}


def in_turn(*replies):
    waiting = list(replies)

    def answer(request):
        reply = waiting.pop(0)
        return reply(request) if callable(reply) else reply

    return {"main": answer}


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=root)


def test_undo_takes_back_the_job_and_nothing_of_the_users(rig):
    (rig.root / "lib").mkdir()
    lay_out(rig.root / "lib", {"inner.txt": "inner\n"})
    lay_out(rig.root, FILES)
    (rig.root / "mine.txt").write_text("stashed\n")
    git(rig.root, "stash")
    lay_out(rig.root, {"staged.txt": "staged\n", "my.log": "ignored\n"}, git=False)
    git(rig.root, "add", "staged.txt")
    script = "rm gone.txt; mkdir made; echo x >made/x; echo y >>lib/inner.txt"
    post = Gatepost(does(call("shell", command=script)))
    rig.script = in_turn(does(*edits("a.txt", "old", "new")), post, Reply("Done."), Reply("Yes."))
    job = rig.start("run", "--json", "--direct", "Change things.")
    post.wait()
    (rig.root / "mine.txt").write_text("edited meanwhile\n")
    refused = rig.air("undo")
    expected = picture(rig.root)
    expected["a.txt"] = (expected["a.txt"][0], b"old\n")
    post.opened.set()
    assert rig.result_of(job)["changed"] == ["a.txt", "gone.txt", "lib/inner.txt", "made/x"]
    assert refused.returncode == 1 and "A job is running" in refused.stderr
    after, written = picture(rig.root), (rig.root / "a.txt").stat().st_mtime_ns
    repository = (rig.root / ".git/index").read_bytes(), git(rig.root, "for-each-ref")

    undone = rig.air("undo")

    assert undone.returncode == 0 and "Undid: Change things." in undone.stdout
    assert picture(rig.root) == expected
    assert (rig.root / "a.txt").stat().st_mtime_ns > written
    assert repository == ((rig.root / ".git/index").read_bytes(), git(rig.root, "for-each-ref"))
    assert rig.air("undo").stdout == "Nothing to undo.\n"
    assert rig.air("redo").returncode == 0 and picture(rig.root) == after
    rig.air("undo")
    assert rig.run("-c", "Still there?")["outcome"] == "answered"
    assert "has undone the file changes" in rig.requests("main")[-1].text


def test_a_job_that_changed_nothing_is_answered_whatever_the_user_did(rig):
    lay_out(rig.root, FILES, git=False)
    post = Gatepost(Reply("Nothing to do."))
    rig.script = in_turn(does(call("shell", command="touch x; rm x")), post)
    job = rig.start("run", "--json", "--direct", "Look.")
    post.wait()
    (rig.root / "mine.txt").write_text("edited meanwhile\n")
    post.opened.set()

    result = rig.result_of(job)

    assert (result["outcome"], result["changed"]) == ("answered", [])


@needs("tmux")
def test_a_rewind_branches_and_outlasts_a_restart(rig):
    lay_out(rig.root, FILES)
    change = does(*edits("a.txt", "old", "new"))
    replies = Reply("First reply."), change, Reply("Second reply."), Reply("Third."), Reply("End.")
    rig.script = in_turn(*replies)
    with rig.terminal("--direct", "Message one.") as terminal:
        terminal.wait_for("First reply.")
        terminal.wait_for(lambda screen: "esc interrupts" not in screen)
        say(terminal, "Message two.")
        terminal.wait_for("─ unverified ─")
        for command, shown in [
            ("/undo 2", "only option"),
            ("/undo --all", "Undid:"),
            ("/redo", "Redid:"),
            ("/rewind", "Go back to"),
        ]:
            say(terminal, command)
            terminal.wait_for(shown)
        terminal.press("Enter")
        terminal.wait_for("What goes back?")
        terminal.press("b")
        terminal.wait_for("The conversation is back before")
        assert (rig.root / "a.txt").read_text() == "old\n"
        say(terminal, " But better.")
        terminal.wait_for("Third.")
        leave(terminal)

    assert rig.run("-c", "Message four.")["outcome"] == "answered"

    for request in rig.requests("main")[-2:]:
        told = str(request.body)
        assert "First reply." in told and "Second reply." not in told
        assert told.count("Message two.") == 1 and "But better." in told
    assert rig.query("SELECT count(*) FROM messages WHERE content LIKE '%Second reply.%'") == [(1,)]


def test_an_outside_write_is_backed_up_or_else_refused(rig, tmp_path):
    lay_out(rig.root, FILES)
    (outside := tmp_path / "notes.txt").write_text("old\n")
    change = does(*edits(str(outside), "old", "new"))
    rig.script = in_turn(change, Reply("Done."), change, Reply("Done."))
    (blocker := rig.root / ".air/local/backups").parent.mkdir(parents=True)
    blocker.write_text("in the way")

    rig.run("--direct", "--permissions", "trusted", "Note it.")
    assert outside.read_text() == "old\n" and "Cannot back up" in rig.requests("main")[1].results[1]
    blocker.unlink()
    rig.run("--direct", "--permissions", "trusted", "Note it.")

    assert outside.read_text() == "new\n"
    assert [(b["role"], b["reason"]) for b in rig.listing("restore")] == [("main", "Note it.")]
    assert rig.air("restore", str(outside)).returncode == 0 and outside.read_text() == "old\n"


def test_a_command_that_is_stopped_halfway_can_be_undone(rig):
    lay_out(rig.root, FILES)
    before = picture(rig.root)
    os.mkfifo(rig.root / "pipe.log")
    script = "rm gone.txt; echo ready >pipe.log; tail -f /dev/null"
    rig.script = in_turn(does(call("shell", command=script)))
    job = rig.start("run", "--json", "--direct", "Remove it.")
    assert (rig.root / "pipe.log").read_text() == "ready\n"
    (rig.root / "pipe.log").unlink()
    rig.air("stop")
    job.communicate()

    assert "restored  gone.txt" in rig.air("undo").stdout
    assert picture(rig.root) == before


def test_an_undo_never_deletes_a_file_that_was_only_ignored(rig):
    files = {".gitignore": ".env\n*.cfg\n", ".env": "A=1\n", "a.cfg": "mine\n", "src/a.txt": "a\n"}
    lay_out(rig.root, files)
    (rig.root / "src/new.cpp").write_text("int a;\n")
    commands = [
        "mv .env .env.bak",
        "echo '*.log' >.gitignore; sed -i s/mine/ours/ a.cfg",
        "echo x >own.log",
        "rm own.log",
        "touch src/CMakeCache.txt",
        "rm src/new.cpp",
    ]
    rig.script = {"main": [does(*(call("shell", command=c) for c in commands)), Reply("Done.")]}

    result = rig.run("--direct", "Go.")
    rig.air("undo")

    assert not [event for event in result["events"] if event["type"] == "question_asked"]
    kept = {name: (rig.root / name).read_text() for name in (".env.bak", "a.cfg", "src/new.cpp")}
    assert kept == {".env.bak": "A=1\n", "a.cfg": "ours\n", "src/new.cpp": "int a;\n"}
