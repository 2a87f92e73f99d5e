"""Where this process's time has gone, for the developer log."""

import resource
import sys
import time

RSS_UNIT = 1 if sys.platform == "darwin" else 1024

_waits: dict[str, tuple[int, float, float]] = {}  # Command -> how many, seconds, the longest.


def note_wait(command: str, seconds: float) -> None:
    """With no lock: threads may at worst lose a count."""
    count, total, longest = _waits.get(command, (0, 0.0, 0.0))
    _waits[command] = count + 1, total + seconds, max(longest, seconds)


def timings() -> dict[str, float]:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT
    found = {"cpu_s": time.process_time(), "peak_mb": peak / 2**20}
    for command, (count, total, longest) in _waits.copy().items():
        found |= {f"{command}.n": count, f"{command}.s": total, f"{command}.max_s": longest}
    return found
