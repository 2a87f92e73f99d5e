"""A job and a kill for each seed: `python -m tests.bench.chaos COUNT [--first S] [--jobs N]`."""

import argparse
import multiprocessing
import os
import re
import sys
import time
import traceback
from collections import Counter

from tests.support import chaos

PROGRESS_EVERY = 10


def attempt(seed):
    """With the CPU seconds that it took, the test's own among them."""
    before = sum(os.times()[:4])
    try:
        verdict = chaos.run_seed(seed)
    except Exception:  # noqa: BLE001 - a job that hangs is a failure, and the others go on.
        verdict = chaos.Verdict(seed, None, faults=[traceback.format_exc()])
    return verdict, sum(os.times()[:4]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=1, metavar="SEED")
    parser.add_argument("--jobs", type=int, default=1, metavar="N")
    options, began = parser.parse_args(), time.monotonic()
    for shape in chaos.SHAPES:  # Once, before the fork.
        chaos.undisturbed(shape)
    seeds, verdicts, cpu, failed = range(options.first, options.first + options.count), [], 0, []
    with multiprocessing.get_context("fork").Pool(options.jobs) as pool:
        for verdict, seconds in pool.imap_unordered(attempt, seeds):
            verdicts.append(verdict)
            cpu += seconds
            if verdict.faults:
                failed.append(verdict.seed)
                print(
                    f"seed {verdict.seed}: {verdict.kill}", *verdict.faults, sep="\n  ", flush=True
                )
            if len(verdicts) % PROGRESS_EVERY == 0:
                took = time.monotonic() - began
                print(f"{len(verdicts)} jobs, {len(failed)} failed, {took:.0f} s", flush=True)
    kills = [verdict.kill for verdict in verdicts if verdict.landed]
    for name in ("shape", "api", "moment", "victim"):
        kinds = Counter(re.sub(r"^t\d.*?-|-\d+$", "", getattr(kill, name)) for kill in kills)
        print(f"{name}:", ", ".join(f"{kind} {count}" for kind, count in kinds.most_common()))
    print(
        f"{len(verdicts) - len(failed)} of {len(verdicts)} jobs ended as if undisturbed, with "
        f"{len(kills)} kills and {sum(v.api_faults for v in verdicts)} API faults; "
        f"{cpu / len(verdicts):.2f} s of CPU a job, load {os.getloadavg()[0]:.1f}"
    )
    sys.exit(f"Failed seeds: {sorted(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
