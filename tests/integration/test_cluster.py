"""Processes: listing, stopping, killing and resuming them."""

import json
import os
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest

from tests.support import confined_air, projects
from tests.support.projects import APPROVES, BROKEN, DELEGATES, FIX, call, does, finish
from tests.support.rig import QUICK, Gatepost, events_until
from tests.support.standin.model_server import Reply

PERMANENT = {"supervisor", "template", "broker", "store", "gateway", "main", "scheduler"}
# Says that it has begun, and then waits for ever.
HANGS = "echo ran >>marks; echo go >.air/build/begun; sleep 999"


def held_halfway(rig):
    """Start a repair, and return once the executor has edited and waits for the model."""
    projects.lay_out(rig.root, BROKEN)
    held = Gatepost(does(call("test"), finish("completed")))
    rig.script = {"main": DELEGATES, "executor": [does(*FIX), held], "reviewer": APPROVES}
    process = rig.start("run", "--json", "Mend it.")
    held.wait()
    return process, held


def in_a_command(rig, *arguments):
    (rig.root / ".gitignore").write_text("/marks\n")
    (rig.root / ".air/build").mkdir(parents=True)
    os.mkfifo(rig.root / ".air/build/begun")
    process = rig.start("run", "--json", *arguments)
    assert (rig.root / ".air/build/begun").read_text() == "go\n"
    return process


@pytest.mark.parametrize("role", ["executor", *sorted(PERMANENT - {"supervisor", "gateway"})])
def test_the_job_survives_a_kill_and_buys_no_reply_twice(rig, role):
    process, held = held_halfway(rig)

    os.kill(rig.pid_of(role), signal.SIGKILL)
    events_until(process, "agent_exited", restarting=True)
    held.opened.set()
    result = rig.result_of(process)

    assert (result["outcome"], result["changed"]) == ("verified", ["src/calc.cpp"])
    assert len(rig.server.log) == 5
    assert rig.query(f"SELECT incarnation FROM agents WHERE role = '{role}'") == [(1,)]


def test_a_new_gateway_gets_the_keys_that_no_other_process_has(rig):
    process, held = held_halfway(rig)
    rows = rig.listing("ps")
    assert {row["role"] for row in rows} == PERMANENT | {"builder", "executor"}
    assert len({row["pid"] for row in rows}) == len(rows)
    assert {(row["node"], row["restarts"]) for row in rows} == {("local", 0)}
    assert not any("test-key" in str(psutil.Process(row["pid"]).environ()) for row in rows)

    os.kill(rig.pid_of("gateway"), signal.SIGKILL)
    held.opened.set()

    assert rig.result_of(process)["outcome"] == "verified"


@pytest.mark.parametrize("warnings", ["", "error"])
def test_the_cluster_takes_no_habits_from_its_caller(rig, warnings):
    held = Gatepost(Reply("Hello."))
    rig.script, rig.env["PYTHONWARNINGS"] = {"main": [held]}, warnings
    with (rig.home / "callers").open("w") as file:
        ignore_children = partial(signal.signal, signal.SIGCHLD, signal.SIG_IGN)
        options = {"pass_fds": [file.fileno()], "preexec_fn": ignore_children}
        process = rig.start("run", "--json", *QUICK, "Greet.", **options)
    held.wait()
    gateway = psutil.Process(rig.pid_of("gateway"))
    assert file.name not in [each.path for each in gateway.open_files()]
    assert ("-E" in gateway.cmdline()) == bool(warnings)
    held.opened.set()

    assert rig.result_of(process)["exit"] == 0


def test_a_command_cut_by_a_kill_is_ended_and_not_run_again(rig):
    projects.lay_out(rig.root, BROKEN)
    work = [does(call("shell", command=HANGS)), does(*FIX, finish("completed"))]
    rig.script = {"main": DELEGATES, "executor": work, "reviewer": APPROVES}
    process = in_a_command(rig, "Mend it.")

    os.kill(rig.pid_of("executor"), signal.SIGKILL)

    assert rig.result_of(process)["outcome"] == "verified"
    assert "outcome is unknown" in rig.requests("executor")[1].results[0]
    assert (rig.root / "marks").read_text() == "ran\n"


def test_a_task_that_keeps_killing_its_worker_fails_with_the_reason(rig):
    def kill_it(request):
        os.kill(rig.pid_of("executor"), signal.SIGKILL)
        return does(call("glob", pattern="*"))

    projects.lay_out(rig.root, BROKEN)
    rig.script = {"main": DELEGATES, "executor": kill_it}

    result = rig.run("Mend it.")

    assert (result["outcome"], result["problem"]) == (
        "failed",
        "The executor kept dying: it was killed",
    )


@pytest.mark.parametrize("how", ["ctrl-c", "air stop", "kill the run", "kill the supervisor"])
def test_a_stopped_job_leaves_no_process_and_can_be_resumed(rig, how):
    projects.lay_out(rig.root, {"a.txt": "a\n"})
    command = f"echo b >a.txt; {HANGS}"
    rig.script = {"main": [does(call("shell", command=command)), Reply("Carried on.")]}
    process = in_a_command(rig, "--direct", "Go.")

    if how == "air stop":
        assert rig.air("stop").stdout.startswith("Stopped ")
    elif how == "kill the supervisor":
        os.kill(rig.pid_of("supervisor"), signal.SIGKILL)
    else:
        process.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
    if how != "kill the run":
        ended = rig.result_of(process)
        stopped = ("failed", 1) if how == "kill the supervisor" else ("interrupted", 130)
        assert (ended["outcome"], ended["exit"]) == stopped
        assert "air resume" in ended["summary"] and ended["changed"] == ["a.txt"]

    assert rig.end_leftovers() == [] and rig.listing("ps") == []
    assert rig.listing("sessions")[0]["status"] == "unfinished"
    result = rig.result_of(rig.start("resume", "--json"))
    assert (result["outcome"], result["summary"]) == ("unverified", "Carried on.")
    assert (rig.root / "marks").read_text() == "ran\n"


def test_a_detached_job_runs_on_and_is_joined_later(rig):
    held = Gatepost(Reply("Later."))
    rig.script = {"main": [held]}

    session = json.loads(rig.air("run", "--detach", "--json", "Go.").stdout)["session"]
    held.wait()
    assert rig.listing("sessions")[0]["status"] == "running"
    held.opened.set()

    assert rig.air("resume", session).stdout == "Later.\n"
    assert rig.air("stop").stdout == f"Stopped {session}.\n"


def can_hide_folders():
    probe = ["unshare", "--user", "--map-root-user", "--mount", "true"]
    return sys.platform == "linux" and subprocess.run(probe, capture_output=True).returncode == 0


@pytest.mark.skipif(not can_hide_folders(), reason="needs user namespaces")
def test_workers_need_neither_the_database_nor_the_home_folder(rig):
    # Or it would be the sandbox that hides them.
    (rig.home / "permissions.yaml").write_text("mode: trusted\n")
    rig.command = [sys.executable, "-P", "-X", "utf8", confined_air.__file__]
    rig.add_chat_provider()
    projects.lay_out(rig.root, BROKEN)
    look = call("shell", command='find "$AIR_HOME" .air/local/sessions -type f | wc -l; seq 99999')

    def page(request):
        address = "artifact:" + request.results[0].partition("artifact:")[2][:12]
        return does(call("read", path=address, offset=50_001, limit=1), finish("completed"))

    rig.script = {
        "main": DELEGATES,
        "executor": [does(look), page],
        "debugger": [does(*FIX, call("test"), finish("fixed"))],
        "reviewer": APPROVES,
    }

    assert rig.run("Mend it.")["outcome"] == "verified"
    assert rig.requests("executor")[1].results[0].startswith("0\n1\n")
    assert rig.query("SELECT status FROM tool_runs WHERE subject LIKE 'artifact:%'") == [("done",)]
