"""Times checkpoints of a big tree with little changed: `python -m tests.bench.checkpoints [N]`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from persistence.history.checkpoints import Checkpoints
from persistence.layout import Project
from tests.support.projects import lay_out

TARGET_SECONDS = 0.3
ROUNDS = 7


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def measure(root, count):
    names = [f"part{n // 5000}/module{n // 50}/file{n}.cpp" for n in range(count)]
    lay_out(root, {name: f"int value = {n % 100};\n" for n, name in enumerate(names)})
    checkpoints = Checkpoints(Project(root))
    print(f"{count} files, first snapshot: {seconds(checkpoints.begin_job, 's', 'j', ''):.1f} s")
    times = {"before a command": [], "after it changed one file": []}
    for name in names[:ROUNDS]:
        times["before a command"].append(seconds(checkpoints.begin_call, "s", "main", "j", name))
        (root / name).write_text("int changed;\n")
        times["after it changed one file"].append(seconds(checkpoints.end_call, "s", "main"))
    for what, taken in times.items():
        print(
            f"{what}: median {statistics.median(taken) * 1e3:.0f} ms, best {min(taken) * 1e3:.0f}"
        )
    return max(map(statistics.median, times.values()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        slowest = measure(Path(folder).resolve(), int(sys.argv[1]) if sys.argv[1:] else 100_000)
    sys.exit(f"Over the target of {TARGET_SECONDS} s." if slowest > TARGET_SECONDS else 0)
