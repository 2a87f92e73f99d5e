"""Runs commands so that nothing they start outlives them. `spawner.py` is its other half."""

import marshal
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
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
CLOSING_SECONDS = 2 * spawner.KILL_SECONDS  # A forked spawner that was stopped must not hang us.
KILLED = Exit(-signal.SIGKILL.value)

Sink = Callable[[bytes], None]


def plain_wait(fds: Sequence[int], timeout: float | None) -> list[int]:
    return select.select(fds, [], [], timeout)[0]


class CannotStart(Exception):
    """The spawner, or the sandbox around it, did not come up."""


@cache
def _is_secret(name: bytes) -> bool:
    return is_secret_name(os.fsdecode(name))


@dataclass(frozen=True)
class _Order:
    request: bytes
    output: Sink
    timeout: float | None
    errors: Sink | None = None  # Without it, they are part of the output.
    input: bytes = b""


class _Spawner:
    """Our end of one. That of a forked one has no more than its socket."""

    def __init__(self, ours: socket.socket) -> None:
        self.socket = ours

    @property
    def alive(self) -> bool:
        return not plain_wait([self.socket.fileno()], 0)  # When idle, it says nothing but its end.

    def fork(self) -> "_Spawner":
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self.socket, [spawner.FORK], [theirs.fileno()])
        if ours.recv(len(spawner.READY)) != spawner.READY:
            ours.close()
            raise CannotStart("its helper cannot fork")
        return _Spawner(ours)

    def run(self, order: _Order, wait: Wait) -> Exit | None:
        """None if the spawner was killed."""
        with ExitStack() as held:
            sinks: dict[int, Sink] = {}
            inlets = []
            for sink in filter(None, (order.output, order.errors)):
                # Our copy of the inlet stays open, so the pipe is readable only when it holds data.
                pipe, inlet = os.pipe()
                held.callback(os.close, pipe)
                held.callback(os.close, inlet)
                sinks[pipe] = sink
                inlets.append(inlet)
            opened = tempfile.TemporaryFile() if order.input else open(os.devnull, "rb")  # noqa: SIM115
            source = held.enter_context(opened)
            if order.input:
                os.pwrite(source.fileno(), order.input, 0)
            length = len(order.request).to_bytes(spawner.LENGTH_BYTES)
            with suppress(ConnectionError):  # A dead spawner shows below.
                socket.send_fds(self.socket, [length], [inlets[0], inlets[-1], source.fileno()])
                self.socket.sendall(order.request)
            timed_out = self._relay(sinks, order, wait)
            for pipe, sink in sinks.items():
                os.set_blocking(pipe, False)
                with suppress(BlockingIOError):
                    sink(os.read(pipe, CHUNK_BYTES))
        try:
            code, left_running = spawner.RESULT.unpack(self.socket.recv(spawner.RESULT.size))
        except (ConnectionError, struct.error):
            return Exit(KILLED.code, timed_out) if timed_out else None
        return Exit(code, timed_out, left_running)

    def stop(self) -> None:
        with suppress(OSError):  # It is over already.
            self.socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.stop()
        with self.socket, suppress(ConnectionError, TimeoutError):
            self.socket.settimeout(CLOSING_SECONDS)
            while self.socket.recv(spawner.RESULT.size):
                continue

    def _relay(self, sinks: dict[int, Sink], order: _Order, wait: Wait) -> bool:
        """Pass output on until there is a result. Says whether time ran out."""
        never = float("inf")
        deadline = never if order.timeout is None else time.monotonic() + order.timeout
        quiet, timed_out = never, False
        while True:
            began = time.monotonic()
            patience = max(min(min(deadline, quiet) - began, LONGEST_WAIT_SECONDS), 0)
            ready = wait([*sinks, self.socket.fileno()], patience)
            if (slept := time.monotonic() - began) > patience + LONGEST_WAIT_SECONDS:
                deadline += slept  # The machine stood still, and so did the command.
            if self.socket.fileno() in ready:
                return timed_out
            for pipe in ready:
                sinks[pipe](os.read(pipe, CHUNK_BYTES))
                quiet = time.monotonic() + QUIET_SECONDS
            if time.monotonic() >= quiet:
                order.output(b"")
                quiet = never
            if time.monotonic() >= deadline:
                self.stop()
                deadline, timed_out = never, True


class _FirstSpawner(_Spawner):
    def __init__(self, wrapper: list[str], env: dict[bytes, bytes]) -> None:
        ours, theirs = socket.socketpair()
        super().__init__(ours)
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
        return self._process.poll() is None and super().alive

    def close(self) -> None:
        self.socket.close()
        with self._process:
            if self._process.wait():
                spawner.end_followers(self._process.pid)


class Launched:
    """A command in the background. A thread takes its output, whatever its owner waits for."""

    def __init__(self, own: _Spawner, order: _Order) -> None:
        self._spawner, self._order = own, order
        self.exit: Exit | None = None
        self.stopped = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self.stopped |= self.exit is None
        self._spawner.stop()

    def join(self) -> None:
        self._thread.join(CLOSING_SECONDS)

    def _run(self) -> None:
        end = None
        try:
            end = self._spawner.run(self._order, plain_wait)
        finally:
            self._spawner.close()
            self.exit = end or KILLED


class ProcessRunner:
    """A `toolchain.profile.Runner`. It runs one command at a time, but for those it launches.

    Of the secret-named variables, commands inherit only the `granted`.
    """

    def __init__(self, wait: Wait = plain_wait, granted: Collection[str] = ()) -> None:
        self._wait = wait
        self._granted = set(map(os.fsencode, granted))
        self._added: dict[str, str] = {}
        self._spawner: _Spawner | None = None
        # Once commands run side by side, the first spawner only forks, and so outlasts a timeout.
        self._forker: _Spawner | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End whatever runs. The runner can be used again."""
        self._drop_spawner()
        forker, self._forker = self._forker, None
        if forker:
            forker.close()

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        output: Sink,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        errors: Sink | None = None,
        input: bytes = b"",
    ) -> Exit:
        try:
            current = self._started()
        except (CannotStart, OSError) as error:
            self.close()
            said = f"air cannot start its sandbox or runner: {error}\n"
            (errors or output)(said.encode(errors="replace"))
            return Exit(spawner.CANNOT_START)
        try:
            end, order = None, _Order(self._request(argv, cwd, env), output, timeout, errors, input)
        except UnicodeEncodeError:
            (errors or output)(b"This locale cannot spell the command. Set LC_ALL=C.UTF-8.\n")
            return Exit(1)  # `CANNOT_START` would be reported as a missing program.
        try:
            end = current.run(order, self._wait)
        finally:
            if end is None or end.timed_out:
                self._drop_spawner()
        return end or KILLED

    def launch(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        output: Sink,
        env: Mapping[str, str],
        timeout: float | None,
    ) -> Launched:
        """Start a command that shares this runner's sandbox, and ends with it at the latest."""
        current = self._started()
        if self._forker is None:
            self._forker, self._spawner = current, None
        return Launched(self._forker.fork(), _Order(self._request(argv, cwd, env), output, timeout))

    def _wrapper(self) -> list[str]:
        """The command that a new spawner runs under."""
        return []

    def _is_stale(self) -> bool:
        """Whether the wrapper has to be made anew."""
        return False

    def _started(self) -> _Spawner:
        if self._is_stale() or (self._forker and not self._forker.alive):
            self.close()
        if self._spawner and not self._spawner.alive:
            self._drop_spawner()
        if self._forker:
            self._spawner = self._spawner or self._forker.fork()
        elif self._spawner is None:
            self.close()
            self._spawner = _FirstSpawner(self._wrapper(), self._inherited())
        return self._spawner

    def _drop_spawner(self) -> None:
        current, self._spawner = self._spawner, None
        if current:
            current.close()

    def _request(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None) -> bytes:
        added = {"PWD": str(cwd.absolute()), **self._added, **(env or {})}
        whole = self._inherited() | {os.fsencode(k): os.fsencode(v) for k, v in added.items()}
        return marshal.dumps((list(map(os.fsencode, argv)), bytes(cwd.absolute()), whole))

    def _inherited(self) -> dict[bytes, bytes]:
        return {k: v for k, v in os.environb.items() if k in self._granted or not _is_secret(k)}
