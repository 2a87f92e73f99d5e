"""A cluster's socket folder, and the options that all its sockets share."""

from dataclasses import dataclass
from pathlib import Path

import zmq

from bus.codec import MAX_MESSAGE_BYTES

Socket = zmq.Socket[bytes]
PUBLISH = b"#"  # A destination that starts so is a topic.
TAP = b"tap."  # Routed messages are copied to this topic, followed by their destination.
SYNC = b"~"  # The broker echoes such a subscription. It sorts last, so it is the last one resent.


@dataclass(frozen=True)
class Addresses:
    folder: Path

    @property
    def commands(self) -> str:
        return f"ipc://{self.folder}/commands"

    @property
    def events(self) -> str:
        return f"ipc://{self.folder}/events"

    @property
    def supervisor(self) -> str:
        return str(self.folder / "supervisor")


def new_socket(kind: zmq.SocketType) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.linger = 0  # What matters is resent until it is answered.
    socket.maxmsgsize = MAX_MESSAGE_BYTES
    socket.reconnect_ivl, socket.reconnect_ivl_max = 5, 100
    return socket


def waiting(socket: Socket) -> list[bytes] | None:
    try:
        return socket.recv_multipart(zmq.DONTWAIT)
    except zmq.Again:
        return None
