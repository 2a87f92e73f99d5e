"""One pool of compile jobs for all of a user's builds: a job is a lock on a file."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from persistence.layout import home
from toolchain.profile import Site

PATIENCE_SECONDS = 20  # Keeps an hour's build elsewhere from holding this one up for an hour.
POLL_SECONDS = "0.1"


@contextmanager
def compile_jobs(site: Site) -> Iterator[int]:
    """Holds the jobs that are free, and yields their number. One, if none comes free in time."""
    folder = home() / "jobs"
    folder.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + PATIENCE_SECONDS
    with ExitStack() as held:

        def take(number: int) -> bool:
            with ExitStack() as attempt, suppress(BlockingIOError):
                token = attempt.enter_context((folder / str(number)).open("w"))
                fcntl.flock(token, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held.push(attempt.pop_all())
                return True
            return False

        while not (taken := sum(map(take, range(site.jobs)))) and time.monotonic() < deadline:
            site.progress("waiting for another build", 0, 0)
            # The runner keeps up the heartbeat, and lets the user stop the wait.
            site.runner.run(["sleep", POLL_SECONDS], cwd=site.root, output=lambda _: None)
        yield taken or 1
