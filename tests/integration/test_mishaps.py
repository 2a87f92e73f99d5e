"""What befalls a whole session: a kill, a signal, a sleep, a full disk, a second session."""

import contextlib
import os
import signal
import time

import psutil
import pytest

from tests.support import projects
from tests.support.projects import APPROVES, BROKEN, DELEGATES, FIX, call, does, finish
from tests.support.rig import Gatepost
from tests.support.standin.model_server import Fault, Reply

# Says that it has begun, and waits to be let go. It is deaf to SIGTERM.
WAITS = "trap '' TERM; echo >.air/build/begun; cat .air/build/go"


def in_a_command(rig, command=WAITS, **more):
    projects.lay_out(rig.root, {"a.txt": "a\n"})
    rig.script = {"main": [does(call("shell", command=command, **more)), Reply("Carried on.")]}
    (rig.root / ".air/build").mkdir(parents=True)
    for name in ("begun", "go"):
        os.mkfifo(rig.root / ".air/build" / name)
    process = rig.start("run", "--json", "--direct", "Go.")
    (rig.root / ".air/build/begun").read_text()
    return process


def signal_all(processes, signum):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(signum)


@pytest.mark.parametrize("mode", ["auto", "trusted"])
def test_a_kill_of_everything_leaves_nothing_and_the_next_start_offers_to_resume(rig, mode):
    if mode == "trusted":
        (rig.home / "permissions.yaml").write_text("mode: trusted\n")
    process = in_a_command(rig, f"setsid sleep 999 & {WAITS}")
    pids = [process.pid, *(row["pid"] for row in rig.listing("ps"))]
    everything = [psutil.Process(pid) for pid in pids]

    signal_all(everything, signal.SIGSTOP)  # So that none can tidy up after another.
    signal_all(everything, signal.SIGKILL)

    assert rig.end_leftovers() == []
    [session] = rig.listing("sessions")
    script, rig.script = rig.script, {"main": [Reply("Hi.")]}
    if mode == "trusted":
        with rig.terminal(size=(160, 24)) as terminal:
            terminal.wait_for(f"air attach {session['id']}")
            rig.air("stop")
    else:
        assert f"air resume {session['id']}" in rig.air("run", "Hello.").stderr
    rig.script = script
    assert rig.air("resume", session["id"]).stdout.endswith("Carried on.\n")


@pytest.mark.parametrize("how", ["SIGTERM", "closed pipe"])
def test_a_run_that_is_cut_off_stops_its_cluster_quietly(rig, how):
    process = in_a_command(rig)

    if how == "SIGTERM":
        process.terminate()
    else:
        process.stdout.close()
        (rig.root / ".air/build/go").write_text("")

    assert (process.wait(), process.stderr.read()) == (130 if how == "SIGTERM" else 141, "")
    assert rig.end_leftovers() == []


def test_a_sleep_does_not_count_against_a_command_and_a_dead_connection_is_replaced(rig):
    process = in_a_command(rig, timeout=2)
    replies = iter([Fault("disconnect"), Reply("Awake.")])
    rig.script["main"][1] = lambda request: next(replies)
    everything = rig.processes()

    signal_all(everything, signal.SIGSTOP)
    time.sleep(3)
    signal_all(everything, signal.SIGCONT)
    rig.listing("ps")  # By then, a deadline that had passed would have ended the command.
    os.close(os.open(rig.root / ".air/build/go", os.O_WRONLY | os.O_NONBLOCK))

    assert rig.result_of(process)["summary"] == "Awake."
    assert rig.query("SELECT status FROM tool_runs") == [("done",)]


@pytest.mark.parametrize("role", ["store", "builder"])
def test_a_full_disk_stops_the_session_with_the_cure_and_loses_nothing(rig, role):
    projects.lay_out(rig.root, BROKEN)
    held = Gatepost(does(finish("completed")))
    rig.script = {"main": DELEGATES, "executor": [does(*FIX), held], "reviewer": APPROVES}
    process = rig.start("run", "--json", "Mend it.")
    held.wait()
    stored = rig.query("SELECT * FROM events")

    psutil.Process(rig.pid_of(role)).rlimit(psutil.RLIMIT_FSIZE, (0, 0))  # The log too.
    held.opened.set()

    result = rig.result_of(process)
    assert result["exit"] == 1 and "space" in result["problem"], result["problem"]
    assert "air resume" in result["problem"]
    assert rig.query("SELECT * FROM events")[: len(stored)] == stored
    assert rig.result_of(rig.start("resume", "--json"))["outcome"] == "verified"


def test_of_two_sessions_each_answers_for_the_real_tree_and_undoes_its_own(rig):
    projects.lay_out(rig.root, BROKEN)
    held = Gatepost(does(finish("completed")))
    work = [does(*FIX, call("test")), held]
    rig.script = {"main": DELEGATES, "executor": work, "debugger": [does(finish("escalated"))]}
    first = rig.start("run", "--json", "Mend it.")
    held.wait()
    test = "tests/calc_test.cpp"
    rig.script["main"] = [does(*projects.edits(test, "== 2", "== 7")), Reply("Broken.")]

    second = rig.run("--direct", "Break it.")
    rig.script["main"] = DELEGATES
    held.opened.set()
    result = rig.result_of(first)

    assert (second["outcome"], second["changed"]) == ("failed", [test])
    assert result["outcome"] != "verified" and result["changed"] == ["src/calc.cpp"]
    rig.air("undo")
    assert (rig.root / test).read_text() == BROKEN[test]
    assert "a + b" in (rig.root / "src/calc.cpp").read_text()
