"""Four independent tasks, side by side and in turn: `python -m tests.bench.team [REPLIES]`."""

import os
import sys
import tempfile
import time
from pathlib import Path

from tests.support.projects import call, does, edits, finish, lay_out
from tests.support.rig import Rig
from tests.support.team import module_of, modules, part, plans, team

REPLY_SECONDS = 1.5
TARGET_SPEEDUP = 3
NAMES = "abcd"


def executor(replies):
    """Looks around for all but its last three replies, then edits, tests and finishes."""

    def reply(request):
        name = module_of(request)
        looks = [does(call("grep", pattern=f"value|{n}")) for n in range(replies - 3)]
        ends = [edits(f"src/{name}.c", "0", "1"), [call("test", filter=f"^{name}$")]]
        return [*looks, *(does(*calls) for calls in ends), does(finish("completed"))][request.step]

    return reply


def measure(workers, replies):
    """The seconds of the whole job, and from the first task's start to the last one's end."""
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        lay_out(rig.root, modules(NAMES))
        (rig.home / "config.yaml").write_text(f"workers: {workers}\n")
        rig.script = team(plans(*(part(name, tests=f"^{name}$") for name in NAMES)))
        rig.script["executor"], rig.server.ttft = executor(replies), REPLY_SECONDS
        with rig.server:
            start = time.perf_counter()
            result = rig.result_of(rig.start("run", "--json", "Mend all four."), seconds=None)
            whole = time.perf_counter() - start
    assert result["outcome"] == "verified", result
    times = [event["time"] for event in result["events"] if event.get("task", "").startswith("t1.")]
    return whole, max(times) - min(times)


def main():
    replies = int(sys.argv[1]) if sys.argv[1:] else 8
    in_turn, at_once = measure(1, replies), measure(4, replies)
    print(f"{replies} replies for each executor, load {os.getloadavg()[0]:.1f}")
    for name, slow, quick in zip(("whole job", "four tasks"), in_turn, at_once, strict=True):
        print(f"{name}: {slow:.1f} s in turn, {quick:.1f} s at once, {slow / quick:.2f}x")
    sys.exit(0 if in_turn[1] / at_once[1] >= TARGET_SPEEDUP else "The target is missed.")


if __name__ == "__main__":
    main()
