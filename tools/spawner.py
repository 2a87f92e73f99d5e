"""The small process that starts commands for `ProcessRunner` and ends all that they leave behind.

It runs as `python -IS spawner.py`, leads a session of its own and has a socket as its standard
input. The end of that input is the one signal to stop, so it also works when the owner is killed.
Asked to, it forks a copy of itself on another socket, for a command beside others in one sandbox.
"""

import marshal
import os
import select
import signal
import socket
import struct
import sys
import time

LENGTH_BYTES = 4  # Each request starts with its length, which carries the command's files.
FORK = bytes(LENGTH_BYTES)  # It carries the copy's socket.
RESULT = struct.Struct("i?")  # Not marshal, which is unsafe to read from inside a sandbox.
READY = b"!"
CANNOT_START = 127
LINGER_SECONDS = 0.02  # For the `tee` in `exec > >(tee log)` to pass on its last lines.
TERM_SECONDS = 0.5  # For make to delete a half-written object, and git its lock.
KILL_SECONDS = 2.0  # A process that is stuck in the kernel, or is root's, must not hang us.
POLL_SECONDS = 0.002
PR_SET_CHILD_SUBREAPER = 36
LINUX = sys.platform == "linux"


def end_followers(leader: int) -> bool:
    """End the rest of `leader`'s session and all their descendants. Says whether there were any."""
    found: set[int] = set()
    start = time.monotonic()
    while living := _followers(leader, found):
        waited = time.monotonic() - start
        if waited > KILL_SECONDS:
            break
        for pid in sorted(living if waited > TERM_SECONDS else living - found):  # Elders first.
            try:
                os.kill(pid, signal.SIGKILL if waited > TERM_SECONDS else signal.SIGTERM)
            except (ProcessLookupError, PermissionError):
                continue
        found |= living
        time.sleep(POLL_SECONDS)
    return bool(found)


def _followers(leader: int, known: set[int]) -> set[int]:
    children: dict[int, list[int]] = {}
    queue = [leader]
    for pid, parent, session in _living_processes():
        children.setdefault(parent, []).append(pid)
        if session == leader or pid in known:
            queue.append(pid)
    for pid in queue:
        queue += children.pop(pid, [])
    return set(queue) - {leader}


def _living_processes() -> list[tuple[int, int, int]]:
    """The id, parent and session of each."""
    table = []
    if LINUX:
        rows = [name for name in os.listdir("/proc") if name.isdigit()]
    else:
        with os.popen("/bin/ps -axo pid=,state=,ppid=") as listing:
            rows = list(listing)
    for row in rows:
        pid, *fields = row.split()
        try:
            if LINUX:
                with open(f"/proc/{pid}/stat", encoding="latin-1") as stat:
                    fields = stat.read().rpartition(")")[2].split()
            if fields and not fields[0].startswith("Z"):
                table.append((int(pid), int(fields[1]), os.getsid(int(pid))))
        except (FileNotFoundError, ProcessLookupError, PermissionError):
            continue  # It has just ended, or is someone else's.
    return table


def _reap(codes: dict[int, int]) -> bool:
    """Collect the children that have ended, and say whether any are left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def _spawn(argv: list[bytes], cwd: bytes, env: dict[bytes, bytes], fds: list[int]) -> int:
    """`fds` are its standard output, error and input."""
    os.chdir(os.fsdecode(cwd))
    os.putenv(b"PATH", env.get(b"PATH", os.defpath))  # posix_spawnp searches ours.
    return os.posix_spawnp(
        os.fsdecode(argv[0]),
        argv,
        env,
        file_actions=[(os.POSIX_SPAWN_DUP2, fd, to) for fd, to in zip(fds, (1, 2, 0), strict=True)],
        setpgroup=0,  # Keeps a script's `kill 0` away from us.
        setsigmask=(),
        setsigdef=range(1, 32),
    )


def _watch(pid: int, owner: socket.socket, child_ended: int) -> tuple[int, bool]:
    """Wait for the command or for the signal to stop. Gives its code, and whether it left any."""
    codes: dict[int, int] = {}
    while _reap(codes) and pid not in codes:
        if owner.fileno() in select.select([owner.fileno(), child_ended], [], [])[0]:
            break
        os.read(child_ended, 4096)
    deadline = time.monotonic() + LINGER_SECONDS
    while (has_children := _reap(codes)) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    finished = pid in codes
    # Only Linux hands us the orphans; elsewhere, having no children proves nothing.
    ended_some = (has_children or not LINUX) and end_followers(os.getpid())
    _reap(codes)
    return codes.get(pid, -signal.SIGKILL), finished and ended_some


def _fork(owner: socket.socket, its_socket: int) -> None:
    _reap({})
    if os.fork() == 0:
        os.dup2(its_socket, owner.detach())
        os.close(its_socket)
        os.setsid()
        try:
            main()
        finally:
            os._exit(0)
    os.close(its_socket)


def _serve(owner: socket.socket, child_ended: int) -> None:
    owner.sendall(READY)
    while True:
        length, fds, _, _ = socket.recv_fds(owner, LENGTH_BYTES, 3)
        if not length:
            return
        if length == FORK:
            _fork(owner, fds[0])
            continue
        argv, cwd, env = marshal.loads(owner.recv(int.from_bytes(length), socket.MSG_WAITALL))
        for fd in fds:
            os.set_inheritable(fd, False)
        try:
            pid = _spawn(argv, cwd, env, fds)
        except (OSError, ValueError) as error:
            os.write(fds[1], f"cannot start the command: {error}\n".encode(errors="replace"))
            pid = 0
        for fd in fds:
            os.close(fd)
        result = _watch(pid, owner, child_ended) if pid else (CANNOT_START, False)
        owner.sendall(RESULT.pack(*result))


def main() -> None:
    if LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child_ended, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    owner = socket.socket(fileno=0)  # It stays open to the last: its end shows that all is over.
    try:
        _serve(owner, child_ended)
    except (ConnectionError, EOFError):
        sys.exit()  # The owner is gone.
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        end_followers(os.getpid())


if __name__ == "__main__":
    main()
