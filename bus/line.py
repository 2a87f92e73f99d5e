"""A direct line between the supervisor and one process. It closes when either dies, however."""

import socket
import struct
from contextlib import suppress
from typing import Self

from bus.codec import enveloped, unpack
from bus.messages.base import Message

LENGTH = struct.Struct("!I")


class Line:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        connection.set_inheritable(False)  # A command that held it open would hide our death.

    @classmethod
    def adopt(cls, fd: int) -> Self:
        return cls(socket.socket(fileno=fd))

    def fileno(self) -> int:
        return self.connection.fileno()

    def send(self, message: Message) -> None:
        data = enveloped(message)
        with suppress(ConnectionError):  # `receive` reports that the other side has gone.
            self.connection.sendall(LENGTH.pack(len(data)) + data)

    def receive(self) -> Message | None:
        """Wait for the next message; None once the other side has gone."""
        header = self._read(LENGTH.size)
        data = header and self._read(LENGTH.unpack(header)[0])
        return unpack(data).message if data else None

    def hang_up(self) -> None:
        """The other side sees the end; `receive` still tells when it has gone."""
        with suppress(OSError):  # It has gone already.
            self.connection.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.connection.close()

    def _read(self, size: int) -> bytes:
        data = b""
        with suppress(ConnectionError):
            while len(data) < size and (more := self.connection.recv(size - len(data))):
                data += more
        return data if len(data) == size else b""
