"""Times `air build` on copies of a CMake project: `python -m tests.bench.builds FOLDER`."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.rig import AIR

ROUNDS = 9
TARGET_SPEEDUP = 10
TARGET_ADDED_MS = 200


def seconds(argv, root, env):
    start = time.perf_counter()
    done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - start


def measure(project, folder):
    env = os.environ | {"AIR_HOME": str(folder / "home"), "CCACHE_DIR": str(folder / "ccache")}
    copies = [shutil.copytree(project, folder / name / project.name) for name in ("one", "two")]
    first, second = (seconds([AIR, "build"], root, env) for root in copies)
    print(f"first copy: {first:.1f} s, second: {second:.1f} s, {first / second:.1f} times faster")
    air, ninja = (
        statistics.median(seconds(argv, copies[1], env) for _ in range(ROUNDS)) * 1000
        for argv in ([AIR, "build"], ["ninja", "-C", ".air/build"])
    )
    print(f"nothing to do: air {air:.0f} ms, ninja {ninja:.0f} ms (medians of {ROUNDS})")
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return first / second >= TARGET_SPEEDUP and air - ninja < TARGET_ADDED_MS


def main():
    with tempfile.TemporaryDirectory() as name:
        sys.exit(0 if measure(Path(sys.argv[1]).resolve(), Path(name)) else "A target is missed.")


if __name__ == "__main__":
    main()
