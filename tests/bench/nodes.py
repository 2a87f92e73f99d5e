"""The cost of working on nodes: `python -m tests.bench.nodes [sync] [steps] [crowd]`."""

import os
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median

from actors.runtime.cluster import Cluster
from bus.messages.base import Done
from bus.messages.cluster import OpenCluster, StartActor
from bus.messages.nodes import Mirror, Mirrored
from persistence.layout import Project
from persistence.local import prepare_local
from tests.support import slow_pipe
from tests.support.nodes import add_nodes
from tests.support.projects import APPROVES, DELEGATES, call, does, finish, lay_out
from tests.support.rig import Rig
from tests.support.team import module_of, part, plans, team
from ui.link import Link

FILES, SYNC_SECONDS, SYNC_BYTES = 10_000, 0.3, 10_000
ROUND_TRIP, EXTRA_TRIPS = 0.05, 2
NODES, WORKERS = 8, 64
ROUNDS = 15
SHAPES = {"flat": "src/f{0}.cpp", "nested": "src/m{1}/p{2}/f{0}.cpp"}


@contextmanager
def fresh_rig():
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        with rig.server:
            try:
                yield rig
            finally:
                assert not rig.end_leftovers()


def add_far_node(rig, round_trip):
    """Returns a function for the bytes that have crossed so far, both ways."""
    tally = rig.home / "tally"
    add_nodes(
        rig, "far", wrapper=[sys.executable, slow_pipe.__file__, str(round_trip / 2), str(tally)]
    )
    return lambda: sum(map(int, tally.read_text().split()))


def sync():
    """From the order to mirror until the node's file has changed, with both snapshots."""
    for shape, pattern in SHAPES.items():
        with fresh_rig() as rig:
            names = [pattern.format(n, n // 500, n // 25) for n in range(FILES)]
            text = "".join(f"int f{n}();\n" for n in range(100))
            lay_out(rig.root, {name: f"// {name}\n{text}" for name in names})
            crossed = add_far_node(rig, 0)
            os.environ["AIR_HOME"] = str(rig.home)
            prepare_local(Project(rig.root))
            (session := rig.home / "session").mkdir()
            order = OpenCluster(root=str(rig.root), session=str(session), secrets={}, tied=True)
            cluster, costs = Cluster.start(order, ()), []
            try:
                bus = Link(cluster, "ui").bus
                bus.call("supervisor", StartActor(name="link@far", role="link"), Done)
                start = time.perf_counter()
                bus.call("builder@far", Mirror(), Mirrored)
                first = time.perf_counter() - start
                for name in names[:: FILES // ROUNDS][:ROUNDS]:
                    with (rig.root / name).open("a") as file:
                        file.write("int added();\n")
                    start, before = time.perf_counter(), crossed()
                    copy = bus.call("builder@far", Mirror(), Mirrored)
                    costs.append((time.perf_counter() - start, crossed() - before))
                    assert Path(copy.root, name).read_text().endswith("added();\n")
            finally:
                cluster.stop()
        seconds, size = map(median, zip(*costs, strict=True))
        print(f"sync, {shape}: {seconds * 1000:.0f} ms, {size} bytes; the first {first:.1f} s")
        yield seconds < SYNC_SECONDS and size < SYNC_BYTES


def step_seconds(on):
    """By tool: from the end of the reply that calls it to the next request."""
    calls = [
        each
        for n in range(ROUNDS)
        for each in (
            call("read", path=f"{n}.txt"),
            call("edit", path=f"{n}.txt", old_string="old", new_string="new"),
            call("shell", command=f"touch {n}.made"),
        )
    ]
    with fresh_rig() as rig:
        lay_out(rig.root, {f"{n}.txt": f"old {n}\n" for n in range(ROUNDS)})
        add_far_node(rig, ROUND_TRIP)
        replies = [*map(does, calls), does(finish("completed"))]
        rig.script = {"main": DELEGATES, "executor": replies, "reviewer": APPROVES}
        result = rig.run("--on", on, "Change them.")
    assert len(result["changed"]) == 2 * ROUNDS, result["problem"] or result["changed"]
    log = [exchange for exchange in rig.server.log if exchange.request.role == "executor"]
    gaps = [after.received_at - before.finished_at for before, after in pairwise(log)]
    return {tool: median(gaps[n::3]) for n, tool in enumerate(("read", "edit", "shell"))}


def steps():
    home, far = step_seconds("local"), step_seconds("far")
    for tool in home:
        trips = (far[tool] - home[tool]) / ROUND_TRIP
        times = f"{home[tool] * 1000:.0f} ms at home, {far[tool] * 1000:.0f} ms on the node"
        print(f"{tool}: {times}, {trips:.2f} round trips more")
        yield round(trips) <= EXTRA_TRIPS  # The fraction is the relay's own time.


def crowd():
    """No executor gets its first reply until all of them are asking."""
    names, everyone = [f"m{n}" for n in range(WORKERS)], threading.Barrier(WORKERS, timeout=150)

    def executor(request):
        if request.step:
            return does(finish("completed"))
        everyone.wait()
        path = f"src/{module_of(request)}.txt"
        return does(
            call("write", path=path, content="made\n"), call("shell", command=f"cat {path}")
        )

    def plan(request):
        while len({row["node"] for row in rig.listing("ps")}) <= NODES:
            pass
        return plans(*(part(name, write_area=[f"src/{name}.txt"]) for name in names))

    with fresh_rig() as rig:
        lay_out(rig.root, {"README": "Empty.\n"})
        add_nodes(rig, *(f"n{n}" for n in range(NODES)))
        config = rig.home / "config.yaml"
        config.write_text(f'{{"workers": {WORKERS}, {config.read_text()[1:]}')
        rig.script = team(plan) | {"executor": executor}
        start = time.perf_counter()
        result = rig.result_of(rig.start("run", "--json", "--on", "all", "Make them."), 400)
        seconds = time.perf_counter() - start
        journal = rig.query("SELECT seq, type, sender FROM events")
    started = (event for event in result["events"] if event["type"] == "attempt_started")
    spread = Counter(event["node"] for event in started if event["role"] == "executor")
    told = Counter(kind for _, kind, sender in journal if "executor" in sender)
    shown = {event["seq"] for event in result["events"]}
    unseen = [seq for seq, kind, _ in journal if kind.startswith("attempt_") and seq not in shown]
    print(f"crowd: {result['outcome']}. {result['problem']}")
    print(f"crowd: {dict(spread)}, {len(result['changed'])} files home, {seconds:.0f} s")
    print(f"crowd: {len(journal)} events, {len(unseen)} unseen; from executors {dict(told)}")
    yield len(spread) == NODES and "" not in spread and not everyone.broken
    yield len(result["changed"]) == WORKERS and not unseen
    yield [seq for seq, _, _ in journal] == list(range(1, len(journal) + 1))
    yield (told["tool_finished"], told["attempt_finished"]) == (3 * WORKERS, WORKERS)


def main():
    parts, missed = {each.__name__: each for each in (sync, steps, crowd)}, []
    for name in sys.argv[1:] or parts:
        missed += [name] * (False in list(parts[name]()))
        print(f"load {os.getloadavg()[0]:.1f}")
    sys.exit(f"A target is missed: {', '.join(missed)}." if missed else 0)


if __name__ == "__main__":
    main()
