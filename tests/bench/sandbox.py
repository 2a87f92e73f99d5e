"""Times what the sandbox adds to a command: `python -m tests.bench.sandbox`."""

import statistics
import tempfile
import time
from pathlib import Path

from bus.messages.policy import Confinement
from tools.runner import plain_wait
from tools.sandbox.runners import Runners

ROUNDS = 500
TARGET_MS = 2


def milliseconds(runners, root, sandboxed):
    start = time.perf_counter()
    runner = runners.get(Confinement(sandboxed=sandboxed))
    assert runner.run(["bash", "-c", "true"], cwd=root, output=print).code == 0
    return (time.perf_counter() - start) * 1000


def main():
    with tempfile.TemporaryDirectory() as name, Runners(root := Path(name), plain_wait) as runners:
        first, *rest = (
            [milliseconds(runners, root, sandboxed) for sandboxed in (False, True)]
            for _ in range(ROUNDS + 1)
        )
    outside, inside = map(statistics.median, zip(*rest, strict=True))
    print(f"first command: {first[0]:.0f} ms outside, {first[1]:.0f} ms inside")
    print(f"median of {ROUNDS}: {outside:.2f} ms outside, {inside:.2f} ms inside")
    print(f"the sandbox adds {inside - outside:.2f} ms (target: at most {TARGET_MS})")


if __name__ == "__main__":
    main()
