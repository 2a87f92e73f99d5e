import os
import signal
import subprocess
import sys

import psutil
import pytest

from toolchain.profile import Exit
from tools.host import Interrupted
from tools.runner import ProcessRunner, plain_wait

# Prints the ids of a plain child and of one in a session of its own, once both are running.
FAMILY = f"""
sleep 999 & plain=$!
read hidden < <({sys.executable} -ISc '
import os, time
os.setsid(); print(os.getpid(), flush=True); time.sleep(999)')
echo $plain $hidden
"""


@pytest.fixture
def runner():
    with ProcessRunner() as runner:
        yield runner


@pytest.fixture
def bash(runner, tmp_path):
    def bash(script, **options):
        chunks = []
        result = runner.run(["bash", "-c", script], cwd=tmp_path, output=chunks.append, **options)
        return result, b"".join(chunks).decode()

    return bash


def living(pids):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert pids.split()
    return [pid for pid in map(int, pids.split()) if alive(pid)]


def test_output_code_folder_and_environment(bash, tmp_path):
    result = bash("echo $WORD; pwd >&2; cat; exit 3", env={"WORD": "你好"})
    assert result == (Exit(3), f"你好\n{tmp_path}\n")


def test_the_given_path_is_searched(runner, tmp_path):
    (tmp_path / "mine").write_text("#!/bin/sh\nexit 7\n")
    (tmp_path / "mine").chmod(0o755)
    assert runner.run(["mine"], cwd=tmp_path, output=print, env={"PATH": str(tmp_path)}).code == 7


@pytest.mark.parametrize(
    ("argv", "folder", "words"),
    [(["no-such"], ".", b"no-such"), (["true"], "gone", b"gone"), (["echo", "\0"], ".", b"null")],
)
def test_what_cannot_start_exits_with_127(runner, tmp_path, argv, folder, words):
    chunks = []
    assert runner.run(argv, cwd=tmp_path / folder, output=chunks.append) == Exit(127)
    assert words in b"".join(chunks)


def test_signals_have_their_default_effect(bash):
    assert bash("yes | head -1; echo ${PIPESTATUS[0]}")[1] == "y\n141\n"
    assert bash("kill -SEGV $$")[0] == Exit(-signal.SIGSEGV)


def test_one_spawner_serves_many_commands_and_survives_kill_0(bash):
    first = bash("echo $PPID")
    assert bash("kill 0")[0] == Exit(-signal.SIGTERM)
    assert bash("echo $PPID") == first


def test_a_command_inherits_no_other_descriptors(bash):
    assert bash("for n in {3..20}; do [ -e /dev/fd/$n ] && echo $n; done")[1] == ""


def test_background_processes_end_with_the_command(bash):
    result, pids = bash(FAMILY)
    assert result == Exit(0, left_running=True)
    assert not living(pids)


def test_a_timeout_ends_even_what_ignores_sigterm(bash):
    # Bash reports a child that is killed before it is.
    result, pids = bash(f"exec 2>/dev/null; trap '' TERM; {FAMILY} wait", timeout=1)
    assert result == Exit(-signal.SIGKILL, timed_out=True)
    assert not living(pids)
    assert bash("echo again") == (Exit(0), "again\n")


def test_a_timeout_stops_endless_output(runner, tmp_path):
    assert runner.run(["yes"], cwd=tmp_path, output=lambda _: None, timeout=0.1).timed_out


def test_an_interrupt_ends_everything_and_lets_it_tidy_up(tmp_path):
    chunks = []

    def wait(fds, timeout):
        if chunks:
            raise Interrupted
        return plain_wait(fds, timeout)

    script = f"trap ': > tidied' TERM; {FAMILY} wait"
    with ProcessRunner(wait) as runner, pytest.raises(Interrupted):
        runner.run(["bash", "-c", script], cwd=tmp_path, output=chunks.append)
    assert not living(chunks[0])
    assert (tmp_path / "tidied").exists()


def test_a_killed_spawner_takes_the_command_along(bash):
    result, pids = bash(f"{FAMILY} echo $$; kill -9 $PPID; wait")
    assert result == Exit(-signal.SIGKILL)
    assert not living(pids)
    assert bash("echo again") == (Exit(0), "again\n")


def test_a_spawner_killed_while_idle_is_replaced(bash):
    pid = int(bash("echo $PPID")[1])
    os.kill(pid, signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert bash("echo again") == (Exit(0), "again\n")


def test_a_killed_owner_leaves_nothing():
    program = (
        "import os, pathlib, sys; from tools.runner import ProcessRunner\n"
        "ProcessRunner().run(sys.argv[1:], cwd=pathlib.Path(), output=lambda b: os.write(1, b))"
    )
    argv = [sys.executable, "-c", program, "bash", "-c", f"{FAMILY} wait"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as owner:
        pids = owner.stdout.readline()
        owner.kill()
        assert owner.stderr.read() == b""  # The spawner holds this pipe until it exits.
    assert not living(pids)
