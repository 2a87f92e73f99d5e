"""Runs a server, and ends it with all its descendants once nobody writes to its standard input.

`python -m tools.lifeline COMMAND...` leads a session of its own. The input closes even when its
owner is killed, and a server that hangs would not notice.
"""

import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from tools.spawner import CANNOT_START, end_followers

GRACE_SECONDS = 0.5  # For a server to leave by itself.


def main(command: list[str]) -> int:
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        print(f"cannot start {command[0]}: {error.strerror}", file=sys.stderr)
        return CANNOT_START
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    ended, ending = os.pipe()

    def await_server() -> None:
        server.wait()
        os.close(ending)

    threading.Thread(target=await_server, daemon=True).start()
    poller = select.poll()
    poller.register(sys.stdin, select.POLLHUP)
    poller.register(ended, select.POLLIN)
    try:
        poller.poll()
        with suppress(subprocess.TimeoutExpired):
            if code := server.wait(GRACE_SECONDS):
                print(f"[exit code {code}]", file=sys.stderr)
    finally:
        end_followers(os.getpid())
    return 0


if __name__ == "__main__":
    os._exit(main(sys.argv[1:]))
