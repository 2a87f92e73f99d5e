"""What a restart, a resume and a long job cost: `python -m tests.bench.recovery [PART ...]`."""

import contextlib
import itertools
import os
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from actors.runtime.cluster import Cluster
from bus.client import Client
from bus.messages.base import Done
from bus.messages.conversation import ChooseModel
from bus.messages.store import Spent, Tally
from persistence.layout import Project
from tests.support.chaos_jobs import FILES, MEND
from tests.support.long_job import summarises
from tests.support.long_session import lengthen
from tests.support.projects import DELEGATES, call, does, lay_out
from tests.support.rig import MODELS, Gatepost, Rig, events_until
from tests.support.standin.model_server import Reply

MODEL = ("-m", MODELS["responses"])
ROUNDS = 3
RESTART_MS, RESUME_MS = 250, 1000
EVENTS, STEPS = 100_000, 3000
FLAT_MB = 10  # Positions and file hashes of the conversation, and the allocator's slack.


@contextlib.contextmanager
def new_rig(files=FILES):
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        lay_out(rig.root, files)
        with rig.server:
            try:
                yield rig
            finally:
                for process in rig.processes():
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()
                rig.end_leftovers()


def restart_ms(name):
    """From a kill in mid-job to the next request, over two calls that need every actor."""
    with new_rig() as rig:
        held, reached = Gatepost(does(*MEND)), Gatepost(Reply())
        rig.script = {"main": DELEGATES, "executor": [held, reached]}
        rig.start("run", "--json", *MODEL, "Mend it.")
        held.wait()
        cluster = Cluster.find(Project(rig.root).sessions()[0])
        bus = Client(cluster.addresses, "bench")
        bus.call("store", Tally(), Spent)
        pids, began = {row.name: row.pid for row in cluster.actors()}, time.monotonic()
        if name:
            os.kill(pids[name], signal.SIGKILL)
        held.opened.set()
        if name in ("main", "scheduler"):  # The executor does not need them.
            await_answer(bus, name, cluster, pids[name])
        else:
            reached.wait()
        took = time.monotonic() - began
        reached.opened.set()
        bus.close()
        return took * 1000


def await_answer(bus, name, cluster, old_pid):
    """Any answer will do: Main gives none before it has caught up."""
    while old_pid in (row.pid for row in cluster.actors()):
        pass
    pending = bus.send(name, ChooseModel(model=""))
    while pending.answer is None:
        bus.poll()
    assert not isinstance(pending.answer, Done)


def restarts():
    names = ("", "t1-executor-1", "main", "scheduler", "store", "broker", "builder", "gateway")
    took = {name: statistics.median(restart_ms(name) for _ in range(ROUNDS)) for name in names}
    for name, ms in took.items():
        print(f"{name or 'nobody'} killed: working after {ms:.0f} ms", flush=True)
    return all(ms <= RESTART_MS for name, ms in took.items() if name != "gateway")


def resume_ms(rig):
    """From the launch until Main has put the user's words into its conversation."""
    began = time.monotonic()
    process = rig.start("run", "--json", "-c", "Again.")
    events_until(process, "user_heard")
    took = time.monotonic() - began
    assert rig.result_of(process)["outcome"] == "answered"
    return took * 1000


def resume():
    with new_rig() as rig:
        rig.script = {"main": lambda _: Reply("Yes.")}
        rig.run(*MODEL, "Hello.")
        short = statistics.median(resume_ms(rig) for _ in range(ROUNDS))
        lengthen(rig, EVENTS // 3)
        unmarked = resume_ms(rig)
        long = statistics.median(resume_ms(rig) for _ in range(ROUNDS))
    print(f"resume: {short:.0f} ms for a new session, {long:.0f} ms after {EVENTS:,} events")
    print(f"resume with no bookmark: {unmarked:.0f} ms", flush=True)
    return long <= RESUME_MS


def memory():
    with new_rig() as rig:
        (rig.home / "models.yaml").write_text("providers: {openai: {context: 12000}}\n")
        numbers, marks = itertools.count(1), {}

        def step(request):
            rig.server.log.clear()
            if (number := next(numbers)) % (STEPS // 6) == 0:
                marks[number] = sum(p.memory_full_info().pss for p in rig.processes()) / 2**20
            if number >= STEPS:
                return Reply("Read.")
            return does(call("read", path="src/a.c"), call("glob", pattern=f"*{number}*"))

        rig.script = {"main": step, "compactor": summarises}
        process = rig.start("run", "--json", "--budget", "$10000", *MODEL, "Read.")
        assert rig.result_of(process, seconds=None)["outcome"] == "answered"
    print("PSS in MB, by step:", ", ".join(f"{n}: {mb:.1f}" for n, mb in marks.items()))
    return marks[STEPS] - marks[STEPS // 6] <= FLAT_MB


def main():
    parts = {part.__name__: part for part in (restarts, resume, memory)}
    missed = [name for name in sys.argv[1:] or parts if not parts[name]()]
    print(f"load {os.getloadavg()[0]:.1f}")
    sys.exit(f"Targets missed: {', '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()
