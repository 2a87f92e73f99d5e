"""One pool of compile jobs for all of a user's builds: a job is a lock on a file."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice

from persistence.layout import home
from toolchain.profile import Site

PATIENCE_SECONDS = 20  # Keeps an hour's build elsewhere from holding this one up for an hour.
POLL_SECONDS = "0.05"
SPARE = "spare"  # One job beyond the pool, for whoever has run out of patience.


def usable_cores() -> int:
    """A scheduler or a container may grant only some of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pool_size() -> int:
    """A distributed compiler is of use only with more jobs than there are cores here."""
    wanted = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "")
    return int(wanted) if wanted.isdecimal() and int(wanted) else usable_cores()


@contextmanager
def compile_jobs(site: Site) -> Iterator[int]:
    """Holds the jobs that are free, and yields their number. It waits until there is one."""
    folder = home() / "jobs"
    folder.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + PATIENCE_SECONDS
    with ExitStack() as held:

        def take(name: int | str) -> bool:
            with ExitStack() as attempt, suppress(BlockingIOError):
                token = attempt.enter_context((folder / str(name)).open("w"))
                fcntl.flock(token, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held.push(attempt.pop_all())
                return True
            return False

        def take_free() -> int:
            taken = len(list(islice(filter(take, range(site.jobs)), site.share)))
            return taken or int(time.monotonic() >= deadline and take(SPARE))

        while not (taken := take_free()):
            site.progress("waiting for another build", 0, 0)
            # The runner keeps up the heartbeat, and lets the user stop the wait.
            site.ask(["sleep", POLL_SECONDS])
        yield taken
