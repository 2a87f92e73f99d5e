"""A stream of bytes over one ZeroMQ connection. It ends rather than lose or reorder any."""

import os
from collections.abc import Callable
from contextlib import suppress

import zmq
from zmq.utils.monitor import recv_monitor_message

from bus.sockets import Socket, waiting

CHUNK_BYTES = 2**16
QUEUED_CHUNKS = 64  # Beyond this, the writer waits for the reader.
BEAT_MS, SILENCE_MS = 2000, 12_000  # Finds a dead connection while there is time for a new one.
LAST_CHUNKS_MS = 300
CHECK_MS = 250


class Broken(Exception):
    pass


def curve_socket(context: zmq.Context[Socket], kind: zmq.SocketType, secret: str) -> Socket:
    socket = context.socket(kind)
    socket.curve_secretkey = secret.encode()
    socket.curve_publickey = zmq.curve_public(secret.encode())
    socket.linger, socket.maxmsgsize = LAST_CHUNKS_MS, 2 * CHUNK_BYTES
    socket.sndhwm = socket.rcvhwm = QUEUED_CHUNKS
    socket.heartbeat_ivl, socket.heartbeat_timeout = BEAT_MS, SILENCE_MS
    return socket


class Tunnel:
    def __init__(self, socket: Socket, monitor: Socket, peer: bytes = b"", fd: int = -1) -> None:
        """A ROUTER has other callers too, and knows its own by `peer` and the connection's `fd`."""
        self._socket, self._monitor, self._fd = socket, monitor, fd
        self._route = [peer] if peer else []
        self._sent = self._received = 0

    def carry(self, source: int, sink: int, check: Callable[[], None] = lambda: None) -> None:
        """Returns when either end has closed. `check` is called often, and may raise `Broken`."""
        os.set_blocking(sink, False)
        inward, outward, connected = b"", b"", True
        while True:
            check()
            connected = connected and not self._has_hung_up()
            inward = inward or self._receive()
            if not (connected or inward):
                return
            if outward and self._send(outward):
                outward = b""
            poller = zmq.Poller()
            poller.register(self._monitor, zmq.POLLIN)
            poller.register(self._socket, zmq.POLLIN * (not inward) | zmq.POLLOUT * bool(outward))
            poller.register(source, zmq.POLLIN * (connected and not outward))
            poller.register(sink, zmq.POLLOUT * bool(inward))
            ready = dict(poller.poll(CHECK_MS))
            if sink in ready:
                try:
                    inward = inward[os.write(sink, inward) :]
                except BrokenPipeError:
                    return
            if source in ready and not (outward := os.read(source, CHUNK_BYTES)):
                return

    def _send(self, data: bytes) -> bool:
        try:
            self._socket.send_multipart([*self._route, b"%d" % self._sent, data], zmq.DONTWAIT)
        except zmq.ZMQError as error:
            if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):  # The monitor reports the second.
                raise
            return False
        self._sent += 1
        return True

    def _receive(self) -> bytes:
        if (frames := waiting(self._socket)) is None:
            return b""
        if frames[:-1] != [*self._route, b"%d" % self._received]:
            raise Broken("A part of the stream was lost or came out of order.")
        self._received += 1
        return frames[-1]

    def _has_hung_up(self) -> bool:
        with suppress(zmq.Again):
            while event := recv_monitor_message(self._monitor, zmq.DONTWAIT):
                if event["event"] == zmq.EVENT_DISCONNECTED and self._fd in (-1, event["value"]):
                    return True
        return False
