"""Runs commands so that nothing they start outlives them. `spawner.py` is its other half."""

import marshal
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self

from persistence.secrets import is_secret_name
from toolchain.profile import Exit
from tools import spawner
from tools.host import Wait

CHUNK_BYTES = 2**20  # All that a pipe can hold, so that one read empties it.
QUIET_SECONDS = 0.1  # After this much silence, `output` gets one empty chunk: its cue to flush.
LONGEST_WAIT_SECONDS = 1.0  # A wait that overruns by as much again shows that the machine slept.


def plain_wait(fds: Sequence[int], timeout: float | None) -> list[int]:
    return select.select(fds, [], [], timeout)[0]


class CannotStart(Exception):
    """The spawner, or the sandbox around it, did not come up."""


@cache
def _is_secret(name: bytes) -> bool:
    return is_secret_name(os.fsdecode(name))


class _Spawner:
    def __init__(self, wrapper: list[str], env: dict[bytes, bytes]) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*wrapper, os.path.realpath(sys.executable), "-IS", spawner.__file__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                # Ours may be the user's terminal or air's log, which a sandbox must not get.
                stderr=subprocess.PIPE if wrapper else None,
                cwd="/",
                env=env,
                start_new_session=True,
            )
        if self.socket.recv(len(spawner.READY)) != spawner.READY:
            self.socket.close()
            said = self._process.communicate()[1] or b"its helper ended at once"
            raise CannotStart(said.decode(errors="replace").strip())

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def start(self, request: bytes, output: int) -> None:
        with suppress(ConnectionError):  # `result` reports a dead spawner.
            socket.send_fds(self.socket, [len(request).to_bytes(spawner.LENGTH_BYTES)], [output])
            self.socket.sendall(request)

    def result(self) -> tuple[int, bool] | None:
        """The exit code and whether processes were left, or None if the spawner was killed."""
        try:
            code, left_running = spawner.RESULT.unpack(self.socket.recv(spawner.RESULT.size))
        except (ConnectionError, struct.error):
            spawner.end_followers(self._process.pid)
            return None
        return code, left_running

    def close(self) -> None:
        self.socket.close()
        with self._process:
            if self._process.wait():
                spawner.end_followers(self._process.pid)


class ProcessRunner:
    """A `toolchain.profile.Runner`. It runs one command at a time.

    Of the secret-named variables, commands inherit only the `granted`.
    """

    def __init__(self, wait: Wait = plain_wait, granted: Collection[str] = ()) -> None:
        self._wait = wait
        self._granted = set(map(os.fsencode, granted))
        self._added: dict[str, str] = {}
        self._spawner: _Spawner | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End whatever runs. The runner can be used again."""
        current, self._spawner = self._spawner, None
        if current:
            current.close()

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        output: Callable[[bytes], None],
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Exit:
        try:
            current = self._started()
        except (CannotStart, OSError) as error:
            self.close()
            output(f"air cannot start its sandbox or runner: {error}\n".encode(errors="replace"))
            return Exit(spawner.CANNOT_START)
        added = {"PWD": str(cwd.absolute()), **self._added, **(env or {})}
        whole = self._inherited() | {os.fsencode(k): os.fsencode(v) for k, v in added.items()}
        request = marshal.dumps((list(map(os.fsencode, argv)), bytes(cwd.absolute()), whole))
        pipe, inlet = os.pipe()
        reusable = False
        try:
            # Our copy of the inlet stays open, so the pipe is readable only when it holds data.
            current.start(request, inlet)
            timed_out = self._relay(pipe, current.socket, output, timeout)
            result = current.result()
            os.set_blocking(pipe, False)
            with suppress(BlockingIOError):
                output(os.read(pipe, CHUNK_BYTES))
            reusable = result is not None and not timed_out
        finally:
            os.close(pipe)
            os.close(inlet)
            if not reusable:
                self.close()
        code, left_running = result or (-signal.SIGKILL.value, False)
        return Exit(code, timed_out, left_running)

    def _wrapper(self) -> list[str]:
        """The command that a new spawner runs under."""
        return []

    def _started(self) -> _Spawner:
        if self._spawner and not self._spawner.alive:
            self.close()
        self._spawner = self._spawner or _Spawner(self._wrapper(), self._inherited())
        return self._spawner

    def _inherited(self) -> dict[bytes, bytes]:
        return {k: v for k, v in os.environb.items() if k in self._granted or not _is_secret(k)}

    def _relay(
        self,
        pipe: int,
        control: socket.socket,
        output: Callable[[bytes], None],
        timeout: float | None,
    ) -> bool:
        """Pass output on until the spawner has a result. Says whether time ran out."""
        never = float("inf")
        deadline = never if timeout is None else time.monotonic() + timeout
        quiet, timed_out = never, False
        while True:
            began = time.monotonic()
            patience = max(min(min(deadline, quiet) - began, LONGEST_WAIT_SECONDS), 0)
            ready = self._wait([pipe, control.fileno()], patience)
            if (slept := time.monotonic() - began) > patience + LONGEST_WAIT_SECONDS:
                deadline += slept  # The machine stood still, and so did the command.
            if control.fileno() in ready:
                return timed_out
            if pipe in ready:
                output(os.read(pipe, CHUNK_BYTES))
                quiet = time.monotonic() + QUIET_SECONDS
            elif time.monotonic() >= quiet:
                output(b"")
                quiet = never
            if time.monotonic() >= deadline:
                control.shutdown(socket.SHUT_WR)
                deadline, timed_out = never, True
