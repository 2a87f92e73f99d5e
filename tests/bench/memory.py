"""Times searches of 100,000 records: `python -m tests.bench.memory`."""

import itertools
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from persistence.layout import Project
from persistence.memory.memory import Memory
from persistence.memory.shelf import Entry, id_for
from persistence.memory.wording import past_repairs

RECORDS, TARGET_MS = 100_000, 20
KINDS = ("repair", "repair", "request", "answer", "command", "decision")
LATIN = ["error", "buffer", "parser", *(f"name{n}" for n in range(20_000))]
CHINESE = ["内存", "泄漏", *(chr(0x4E00 + n) + chr(0x5600 + n * 7 % 900) for n in range(2000))]
QUERIES = ("error", "error buffer parser", "name19000", "error name500", "内存", "内存泄漏", "存")


def fill(memory):
    """Words follow Zipf's law, so the first are in most records."""
    chance = random.Random(1)
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(LATIN) + 1)))
    with memory.debug.writing(), memory.learned.writing():
        for n in range(RECORDS):
            latin = chance.choices(LATIN, cum_weights=weights, k=20)
            chinese = chance.choices(CHINESE, cum_weights=weights[: len(CHINESE)], k=6)
            kind, text = KINDS[n % len(KINDS)], f"{' '.join(latin)} {''.join(chinese)}"
            detail = {"signatures": [f"{n:012x}"], "root_cause": "", "files": [], "diff": ""}
            memory.shelf_of(kind).add(Entry(id_for(kind, n), kind, "s", "j1", n, text, detail))


def timed(project, label, look):
    """Each time on new connections, as the store and the commands do it."""
    times = []
    for _ in range(21):
        began = time.perf_counter()
        with Memory(project) as memory:
            look(memory)
        times.append((time.perf_counter() - began) * 1000)
    print(f"{label}: median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms")
    return statistics.median(times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.local.mkdir(parents=True)
        with Memory(project) as memory:
            fill(memory)
            assert all(memory.search(query) for query in QUERIES)
        medians = [timed(project, q, lambda m, q=q: m.search(q)) for q in (*QUERIES, "absent")]
        medians.append(timed(project, "a signature", lambda m: past_repairs(m, [f"{6:012x}"])))
        print(f"{sum(f.stat().st_size for f in project.local.glob('*.db')) >> 20} MB")
    sys.exit(max(medians) >= TARGET_MS)
