"""Starts one of the cluster's programs: `python -m actors.runtime.boot MODULE:FUNCTION FD`."""

import gc
import os
import sys
from pkgutil import resolve_name

AIR = (sys.executable, "-P", "-E", "-c", "from ui.entry import main; main()")


def command(entry: str, fd: int) -> list[str]:
    # -P and -E keep the user's project off sys.path: it may well have a `tools/` or a `bus.py`.
    return [sys.executable, "-P", "-E", "-X", "utf8", "-m", "actors.runtime.boot", entry, str(fd)]


def spawn(entry: str, fd: int) -> None:
    os.set_inheritable(fd, True)
    os.posix_spawn(sys.executable, command(entry, fd), os.environ)


if __name__ == "__main__":
    gc.disable()  # Imports make no garbage worth looking for; each program turns it on again.
    resolve_name(sys.argv[1])(int(sys.argv[2]))
    os._exit(0)
