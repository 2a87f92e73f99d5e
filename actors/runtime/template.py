"""The process that actors are forked from. It holds no socket context and no thread."""

import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from functools import cache
from pkgutil import resolve_name

from actors.runtime import boot
from actors.runtime.children import ROLES
from actors.runtime.crash import crash
from actors.runtime.logbook import open_logs
from actors.runtime.process import HEARTBEAT_SECONDS
from bus.line import Line
from bus.messages.cluster import Exiting, Heartbeat, Launch
from bus.timings import timings
from tools import masking

CAN_FORK = sys.platform == "linux"  # macOS's system libraries do not survive a fork.
# Most of a restart. An import after a fork also copies three times its size of shared pages.
COMMON = (
    "actors.bases.model_worker",
    *(ROLES[name].entry for name in ("main", "store", "scheduler")),
)


def start_template(*, fresh: bool) -> Line:
    """Only a supervisor that has yet to open a socket may be forked itself."""
    ours, theirs = socket.socketpair()
    if fresh or not CAN_FORK:
        boot.spawn("actors.runtime.template:serve", theirs.fileno())
    else:
        gc.freeze()  # A collection would touch, and so copy, every shared page.
        if os.fork() == 0:
            keep = theirs.detach()
            ours.close()
            os.closerange(3, keep)
            serve(keep)
            os._exit(0)
    theirs.close()
    return Line(ours)


def order_actor(template: Line) -> Line:
    """If the template is dead, the new line closes at once, like that of an actor that died."""
    ours, theirs = socket.socketpair()
    with theirs, suppress(ConnectionError):
        socket.send_fds(template.connection, [b"+"], [theirs.fileno()])
    return Line(ours)


def serve(fd: int) -> None:
    open_logs("template")
    line = Line.adopt(fd)
    signal.signal(signal.SIGCHLD, lambda *_: reap(os.WNOHANG))
    gc.freeze()
    while True:
        line.send(Heartbeat(pid=os.getpid(), state="idle", timings=timings()))
        if select.select([line], [], [], HEARTBEAT_SECONDS)[0]:
            fds: list[int] = []
            with suppress(ConnectionError):
                fds = socket.recv_fds(line.connection, 1, 1)[1]
            if not fds:
                break
            _start_actor(line, fds[0])
            _warm_up()
    reap(0)


@cache
def _warm_up() -> None:
    """After the first fork, so that the gateway does not wait for it."""
    if CAN_FORK:
        for name in COMMON:
            resolve_name(name)
        gc.freeze()


def reap(options: int) -> None:
    with suppress(ChildProcessError):  # None is left.
        while os.waitpid(-1, options)[0]:
            pass


def _start_actor(line: Line, fd: int) -> None:
    if not CAN_FORK:
        boot.spawn("actors.runtime.template:become_actor", fd)
    elif os.fork() == 0:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        line.close()
        become_actor(fd)
        os._exit(0)
    os.close(fd)


def become_actor(fd: int) -> None:
    line = Line.adopt(fd)
    line.send(Heartbeat(pid=os.getpid(), state="starting"))
    if not isinstance(launch := line.receive(), Launch):
        return
    masking.learn(launch.secrets)
    open_logs(launch.name, launch.session_id)
    try:
        role = ROLES[launch.role]
        kind = resolve_name((launch.node and role.on_node) or role.entry)
        gc.freeze()
        gc.enable()
        process = kind(launch, line)
        process.run()
        process.last_beat()
    except Exception as error:  # noqa: BLE001 - reported to the supervisor.
        crash(line, error)
    line.send(Exiting())
