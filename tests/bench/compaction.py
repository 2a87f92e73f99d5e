"""2,000 steps in a 32,000-token window: `python -m tests.bench.compaction`."""

import os
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from tests.support.long_job import RULE, WORDS, small_window, steps, summarises
from tests.support.projects import lay_out
from tests.support.rig import Rig

STEPS, WINDOW = 2000, 32_000
LINES = 100  # About 200 tokens a step.
REPLY_SECONDS = 0.02
SUMMARY_SECONDS = 10 * REPLY_SECONDS
TARGET_HITS = 0.9


def slowly(seconds, policy):
    return lambda request: (time.sleep(seconds), policy(request))[1]


def main():
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        lay_out(rig.root, {"AGENTS.md": RULE})
        small_window(rig, WINDOW)
        rig.script = {
            "main": slowly(REPLY_SECONDS, steps(STEPS, LINES)),
            "compactor": slowly(SUMMARY_SECONDS, summarises),
        }
        with rig.server:
            run = rig.start("run", "--json", "--direct", "--budget", "$1000", WORDS)
            result = rig.result_of(run, seconds=None)
    assert result["outcome"] == "answered", result["problem"]
    own = [each for each in rig.server.log if each.request.role == "main"]
    lost = sum(RULE not in each.request.text or WORDS not in each.request.text for each in own)
    gaps = [after.received_at - before.finished_at for before, after in pairwise(own)]
    waits = sum(gap > SUMMARY_SECONDS for gap in gaps)
    between = [after for before, after in pairwise(own) if after.input_tokens > before.input_tokens]
    hits = sum(each.cached_tokens for each in between) / sum(each.input_tokens for each in between)
    print(f"{len(own) - 1} steps, {len(rig.requests('compactor'))} compactions")
    print(f"largest request {max(each.input_tokens for each in own):,} tokens")
    print(f"overflows {len(rig.server.overflows)}, refusals {len(rig.server.violations)}")
    print(f"requests that lack a rule {lost}, cache hits between compactions {hits:.1%}")
    print(
        f"step: median {statistics.median(gaps) * 1000:.1f} ms, longest {max(gaps) * 1000:.0f} ms"
    )
    print(f"steps longer than a summary takes {waits}; load {os.getloadavg()[0]:.1f}")
    sound = not (rig.server.overflows or rig.server.violations or lost or waits)
    sys.exit(0 if sound and hits >= TARGET_HITS else "A target is missed.")


if __name__ == "__main__":
    main()
