"""Commands that run in the background."""

import os
import signal
import sys

import psutil
import pytest

from persistence.history.undo import History
from persistence.layout import Project
from tests.support.host import Bench
from tests.support.projects import BROKEN, REPAIR, call, does, finish, lay_out
from tests.support.rig import Gatepost
from tests.support.standin.model_server import Reply
from tools.background import OUTPUT_BYTES, RUNNING
from tools.tool import ToolError

SERVER = """\
import socket
server = socket.create_server(("127.0.0.1", 0))
print("listening", flush=True)
open("port", "w").write(str(server.getsockname()[1]))
while True:
    server.accept()[0].sendall(b"pong\\n")
"""
PING = "until [ -s port ]; do sleep .01; done; head -1 < /dev/tcp/127.0.0.1/$(cat port)"


def shell(command, **more):
    return call("shell", command=command, **more)


def sleepers(rig):
    return rig.processes(lambda each: each.name() == "sleep")


def test_they_are_bounded_and_outlast_another_commands_timeout(tmp_path):
    with Bench(tmp_path) as bench:
        bench.call("shell", command="seq 300000; exit 3", background=True)
        assert bench.call("shell", command="wait shell:1").text.endswith("300000\n[exit code 3]")
        assert len(bench.workspace.background.chores["shell:1"].text()) < OUTPUT_BYTES + 100
        assert "299999" in bench.call("grep", pattern="^299999$", path="shell:1").text
        for number in range(RUNNING):
            bench.call("shell", command=f"echo $$ > {number}; exec sleep 999", background=True)
        with pytest.raises(ToolError, match="kill shell:2"):
            bench.call("shell", command="true", background=True)
        bench.call(
            "shell", command="for n in 0 1 2 3; do until [ -s $n ]; do sleep .01; done; done"
        )
        pids = [int((tmp_path / str(number)).read_text()) for number in range(RUNNING)]

        assert "timed out" in bench.call("shell", command="sleep 999", timeout=0.01).text
        assert bench.call("shell", command="wait shell:2", timeout=0.01).text == "[still running]"
        assert bench.call("shell", command="kill shell:2").text == "[stopped]"
        assert [psutil.pid_exists(pid) for pid in pids] == [False, True, True, True]
    assert not any(psutil.pid_exists(p) and psutil.Process(p).status() != "zombie" for p in pids)


def test_a_server_answers_the_next_command_ends_before_the_gate_and_is_undone(rig):
    lay_out(rig.root, BROKEN | {"server.py": SERVER, "log.txt": "old\n\n", "mine.txt": ""})
    late = "until [ -e go ]; do sleep .01; done; echo late >> log.txt; echo bye; exit 4"
    left = []

    def review(_):
        left.extend(rig.processes(lambda each: "server.py" in each.cmdline()))
        return does(finish("approved"))

    def let_it_end(_):  # It writes between two calls.
        (running,) = rig.processes(lambda each: late in each.cmdline()[-1:])[:1]
        (rig.root / "mine.txt").write_text("The user's.")
        (rig.root / "go").touch()
        running.wait(60)
        return does(call("read", path="shell:1"), shell("rm go"))

    steps = [
        does(
            shell(f"{sys.executable} server.py", background=True),
            shell(late, background=True),
            call("read", path="log.txt"),
            call("edit", path="log.txt", old_string="old", new_string="new"),
            shell(PING),
        ),
        let_it_end,
    ]
    rig.script = REPAIR | {"executor": steps + REPAIR["executor"], "reviewer": [review]}

    result = rig.run("Go.")

    asked = rig.requests("executor")
    assert asked[1].results[-1] == "pong"
    assert asked[2].results[0] == "1|listening\n2|[still running]"
    assert asked[-1].text.count("shell:2 has ended.\nbye\n[exit code 4]") == 1
    assert len([e for e in result["events"] if e["type"] == "tests_finished"]) == 3  # No reuse.
    assert (result["outcome"], left) == ("verified", [])
    assert result["changed"] == ["log.txt", "mine.txt", "port", "src/calc.cpp"]
    assert "left      mine.txt: it changed beside a background" in rig.air("undo").stdout
    texts = [(rig.root / name).read_text() for name in ("mine.txt", "log.txt", "src/calc.cpp")]
    assert texts == ["The user's.", "old\n\nlate\n", BROKEN["src/calc.cpp"]]
    assert (rig.root / "go").exists()  # The user made it, and the job removed it.
    History(Project(rig.root)).redo()
    assert rig.air("undo", "--all").returncode == 0
    assert (rig.root / "log.txt").read_text() == "old\n\n" and not (rig.root / "port").exists()


def test_the_tui_shows_one_and_a_kill_leaves_no_orphan(rig):
    lay_out(rig.root, {"a.txt": ""})
    post = Gatepost(does(shell("true")))
    start = does(
        shell("setsid sleep 999 & touch up; wait", background=True),
        shell("until [ -e up ]; do sleep .01; done; rm up"),
    )
    rig.script = {"main": [start, post, Reply("Finished.")]}

    with rig.terminal("--direct", "Go.") as terminal:
        post.wait()
        terminal.wait_for("& shell:1 setsid sleep 999")
        (sleeper,) = sleepers(rig)
        os.kill(rig.pid_of("main"), signal.SIGKILL)
        assert not psutil.wait_procs([sleeper], timeout=60)[1]
        post.opened.set()
        screen = terminal.wait_for(lambda s: "Finished." in s and "esc interrupts" not in s)
        assert "shell:1 has ended [gone" in screen
        terminal.type("/quit\r")
        terminal.wait_exit()

    assert "shell:1 has ended.\n[gone" in rig.requests("main")[-1].text
