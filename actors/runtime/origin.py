"""The two ways in which a front end starts a supervisor. Each returns a way to await its end."""

import ctypes
import gc
import locale
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Collection
from pathlib import Path

from actors.runtime import boot
from bus import messages

AwaitEnd = Callable[[], object]


def can_fork() -> bool:
    """Whether this process has one thread, and is set up as `boot` would set up a new one."""
    if sys.platform != "linux" or sys.flags.optimize or sys.warnoptions or messages.build_on_use:
        return False
    speaks_utf8 = sys.flags.utf8_mode or locale.getencoding() == "UTF-8"
    return bool(speaks_utf8) and len(os.listdir("/proc/self/task")) == 1


def spawn(fd: int, root: str, log: Path, secrets: Collection[str]) -> AwaitEnd:
    with log.open("ab") as output:
        return subprocess.Popen(
            boot.command("actors.runtime.supervisor:main", fd),
            env={name: value for name, value in os.environ.items() if name not in secrets},
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[fd],
            start_new_session=True,
        ).wait


def fork(fd: int, root: str, log: Path, secrets: Collection[str]) -> AwaitEnd:
    """The cluster shares what this process has imported, which spares 30 MB and 0.2 s.

    No database may be open: SQLite would take this process's locks for the cluster's own.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    gc.freeze()  # A collection would touch, and so copy, every shared page.
    with open(os.devnull, "rb") as nothing, log.open("ab") as output:
        if pid := os.fork():
            return lambda: os.waitpid(pid, 0)
        try:
            gc.disable()
            os.setsid()
            for number, file in enumerate((nothing, output, output)):
                os.dup2(file.fileno(), number)
            os.closerange(3, fd)
            os.closerange(fd + 1, max(map(int, os.listdir("/proc/self/fd"))) + 1)
            os.chdir(root)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.signal(signal.SIGHUP, signal.SIG_DFL)
            _scrub(secrets)
            from actors.runtime.supervisor import main

            main(fd)
        except BaseException:  # noqa: BLE001 - it must never return into the front end's code.
            traceback.print_exc()
        finally:
            os._exit(0)


def _scrub(names: Collection[str]) -> None:
    """/proc shows the environment that a process began with, so the values are overwritten."""
    getenv = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(("getenv", ctypes.CDLL(None)))
    for name in map(os.fsencode, os.environ.keys() & set(names)):
        ctypes.memset(getenv(name), 0, len(os.environb[name]))
        del os.environb[name]
