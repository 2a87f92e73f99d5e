"""Nodes behind a real sshd and a real Slurm, in network namespaces."""

import subprocess
import time

import psutil
import pytest

from tests.support import projects
from tests.support.hosts import program, two_hosts
from tests.support.projects import APPROVES, DELEGATES, FIX, call, does, finish, lay_out
from tests.support.rig import Gatepost, events_until

# Where there is a pipe named `gate`, the build stands still until the test closes it.
GATED = projects.BROKEN | {
    "CMakeLists.txt": projects.CMAKE
    + "add_custom_target(gated ALL sh gate.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})\n",
    "gate.sh": "if [ -p gate ]; then cat gate; rm gate; fi\n",
}


@pytest.fixture
def hosts(rig):
    with two_hosts(rig) as hosts:
        yield hosts


def processes_on(hosts):
    listing = subprocess.check_output([program("ip"), "netns", "pids", hosts.far], text=True)
    return [process for process in psutil.process_iter() if str(process.pid) in listing.split()]


def verdict(result):
    return result["outcome"], result["receipt"].get("node")


def of_kind(result, kind):
    return [event for event in result["events"] if event["type"] == kind]


def in_mid_build(rig, hosts, patience):
    """The run, and the pipe that holds its build on the node."""
    lay_out(rig.root, GATED)
    hosts.add_node("big", **hosts.start_sshd(), patience=patience)
    build = Gatepost(does(call("test")))
    replies = [does(*FIX, call("shell", command="mkfifo gate")), build, does(finish("completed"))]
    rig.script = {"main": DELEGATES, "executor": replies, "reviewer": APPROVES}
    run = rig.start("run", "--json", "--on", "big", "Mend add.")
    build.wait()
    [gate] = hosts.home.glob("workspaces/*/*/*/gate")
    build.opened.set()
    return run, gate.open("wb", buffering=0)


def test_a_job_over_ssh_needs_no_key_or_route_and_leaves_a_warm_tree(rig, hosts):
    lay_out(rig.root / "lib", {"two.h": "#define TWO 0\n"})
    lay_out(rig.root, projects.BROKEN | {".gitmodules": '[submodule "lib"]\n\tpath = lib\n'})
    (rig.root / "lib/two.h").write_text("#define TWO 2\n")
    (rig.root / "src/new.h").write_text('#include "../lib/two.h"\nstatic_assert(TWO == 2);\n')
    (rig.root / "src/calc.cpp").write_text(projects.SOURCE + '#include "new.h"\n')
    hosts.add_node("big", **hosts.start_sshd())
    seen = []

    def look(request):
        seen.extend(process.as_dict(["environ", "cmdline"]) for process in processes_on(hosts))
        return does(call("test"))

    replies = [look, does(*FIX), does(finish("completed"))]
    rig.script = {"main": DELEGATES, "executor": replies, "reviewer": APPROVES}

    result = rig.run("--on", "big", "Mend add.")

    assert verdict(result) == ("verified", "big"), result["problem"]
    assert result["changed"] == ["src/calc.cpp"] and not list(rig.root.glob(".air/build/*"))
    failure = rig.requests("executor")[1].results[0]
    assert "tests/calc_test.cpp:5" in failure and str(hosts.home) not in failure
    assert str(hosts.home) in str(seen) and "test-key" not in str(seen)
    routes = subprocess.check_output([program("ip"), "-n", hosts.far, "route"], text=True)
    assert [route.split()[0] for route in routes.splitlines()] == ["192.0.2.0/24"]

    def objects():
        return {file: file.stat().st_mtime_ns for file in hosts.home.rglob("calc*.cpp.o")}

    built = objects()
    assert rig.air("test", "--on", "big").returncode == 0
    assert built and objects() == built


def test_srun_places_a_node_and_gets_its_job_back(rig, hosts):
    lay_out(rig.root, projects.BROKEN | {"noise.bin": bytes(range(256)) * 4000})
    client = hosts.start_slurm()
    srun = [program("srun"), f"--chdir={hosts.folder}"]
    hosts.add_node("farm", launch=[*client, *srun, "env", f"AIR_HOME={hosts.home}"])
    rig.script = projects.REPAIR

    result = rig.run("--on", "farm", "Mend add.")

    assert verdict(result) == ("verified", "farm"), result["problem"]
    assert len(of_kind(result, "node_joined")) == 1
    queue = [*client, program("squeue"), "--noheader", "--states=running,pending"]
    deadline = time.monotonic() + 10  # Slurm has no event for it.
    while jobs := subprocess.check_output(queue, text=True):
        assert time.monotonic() < deadline, jobs


def test_a_short_partition_in_mid_build_is_ridden_out(rig, hosts):
    run, gate = in_mid_build(rig, hosts, patience=30)

    hosts.cut()
    gate.close()
    time.sleep(2.5)  # The length of the break: over a heartbeat and a resend.
    hosts.mend()
    result = rig.result_of(run)

    assert verdict(result) == ("verified", "big"), result["problem"]
    assert len(of_kind(result, "node_joined")) == 1 and not of_kind(result, "attempt_moved")
    assert "1 test passed" in rig.requests("executor")[2].results[0]


@pytest.mark.parametrize("build_ends", [True, False], ids=["late result", "endless build"])
def test_a_long_partition_in_mid_build_loses_the_node_and_not_the_task(rig, hosts, build_ends):
    run, gate = in_mid_build(rig, hosts, patience=3)
    there = rig.processes(lambda p: p.environ().get("AIR_HOME") == str(hosts.home))

    with gate:
        hosts.cut()
        if build_ends:
            gate.close()
        assert "Node big is lost" in events_until(run, "node_lost")["reason"]
        if build_ends:
            hosts.mend()
        result = rig.result_of(run)
        left = psutil.wait_procs(there, timeout=5)[1]

    assert there and not [p for p in left if p.status() != psutil.STATUS_ZOMBIE]
    assert verdict(result) == ("verified", ""), result["problem"]
    assert [event["node"] for event in of_kind(result, "attempt_moved")] == [""]
    assert "machine was lost" in rig.requests("executor")[2].results[0]
    [(sender,)] = rig.query("SELECT sender FROM events WHERE type = 'tests_finished'")
    assert sender.partition("/")[0] == "builder"
