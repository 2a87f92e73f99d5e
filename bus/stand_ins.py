"""Connections to a broker under the names of actors that are on another machine."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import zmq

from bus.client import Client
from bus.sockets import Socket, new_socket, waiting

BATCH = 100  # Messages passed on in one poll, so that a flood does not starve the rest.


class StandIns:
    def __init__(self, client: Client, hear: Callable[[str, bytes], None]) -> None:
        """`hear` gets each name with what was sent to it, inside `client.poll`."""
        self._client, self._hear = client, hear
        self._sockets: dict[str, Socket] = {}

    @property
    def names(self) -> list[str]:
        return list(self._sockets)

    def open(self, name: str) -> Socket:
        if name not in self._sockets:
            socket = self._sockets[name] = new_socket(zmq.DEALER)
            socket.routing_id, socket.probe_router = name.encode(), True
            socket.connect(self._client.addresses.commands)
            self._client.watch(socket, partial(self._receive, name))
        return self._sockets[name]

    def send(self, name: str, destination: bytes, data: bytes) -> None:
        with suppress(zmq.Again):  # What matters is resent.
            self.open(name).send_multipart([destination, data], zmq.DONTWAIT)

    def close(self, name: str) -> None:
        socket = self._sockets.pop(name)
        self._client.unwatch(socket)
        socket.close()

    def _receive(self, name: str) -> None:
        for _ in range(BATCH):
            if not (frames := waiting(self._sockets[name])):
                return
            self._hear(name, frames[0])
