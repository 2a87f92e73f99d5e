"""A direct line between the supervisor and one process. It closes when either dies, however."""

import socket
import struct
from contextlib import suppress
from typing import Self

from bus.codec import MAX_MESSAGE_BYTES, BadMessage, enveloped, unpack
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
        try:
            self.connection.sendall(LENGTH.pack(len(data)) + data)
        except (ConnectionError, TimeoutError):  # It has gone, or never reads: `receive` ends it.
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)

    def receive(self) -> Message | None:
        """Wait for the next message; None once the other side has gone. Raises `BadMessage`."""
        if not (header := self._read(LENGTH.size)):
            return None
        if (size := LENGTH.unpack(header)[0]) > MAX_MESSAGE_BYTES:
            raise BadMessage(f"a message of {size:,} bytes; the limit is {MAX_MESSAGE_BYTES:,}")
        data = self._read(size)
        return unpack(data).message if data else None

    def hang_up(self) -> None:
        """The other side sees the end; `receive` still tells when it has gone."""
        with suppress(OSError):  # It has gone already.
            self.connection.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.connection.close()

    def _read(self, size: int) -> bytes:
        data = b""
        try:
            while len(data) < size and (more := self.connection.recv(size - len(data))):
                data += more
        except ConnectionError:
            return b""
        except TimeoutError as error:
            raise BadMessage("a message that breaks off") from error
        return data if len(data) == size else b""
