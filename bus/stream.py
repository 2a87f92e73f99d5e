"""Carries packed messages between two machines, over a command's standard input and output."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgpack

from bus.codec import MAX_MESSAGE_BYTES, BadMessage

READ_BYTES = 2**18
BACKLOG_BYTES = 4 * MAX_MESSAGE_BYTES  # Beyond this, messages are dropped, and so resent.
GREETING_BYTES = 2**20  # What a login script may print before the other side speaks.
NEWLINE = b"\n"  # Ends each frame, as srun holds output back until a line is whole.
GREETING = b"\nair-node "


class Frame(NamedTuple):
    sender: str  # Empty for the stream's own messages.
    destination: bytes
    data: bytes


class Stream:
    """Sending never blocks, so that a broken network cannot freeze its owner."""

    def __init__(self, source: int, sink: int) -> None:
        self.source, self._sink = source, sink
        self.heard_at = time.monotonic()
        self.ended = False
        self._unpacker = msgpack.Unpacker(max_buffer_size=2 * MAX_MESSAGE_BYTES)
        self._prelude = b""
        self._backlog: dict[bytes, None] = {}  # In order; a resend finds its original waiting.
        self._backlog_bytes = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._write_all, daemon=True).start()

    def greet(self, version: str) -> None:
        self._queue(GREETING + version.encode() + b"\n")

    def hear_greeting(self) -> str:
        """The other side's version, or nothing yet. It then waits for our first message."""
        self._prelude += self._read()
        self.ended |= len(self._prelude) > GREETING_BYTES
        version, newline, _ = self._prelude.partition(GREETING)[2].partition(b"\n")
        return version.decode(errors="replace") if newline else ""

    def send(self, frame: Frame) -> None:
        self._queue(msgpack.packb(frame) + NEWLINE)

    def receive(self) -> Iterator[Frame]:
        """For when `source` is readable. Raises `BadMessage`, after which the stream is useless."""
        try:
            self._unpacker.feed(self._read())
            for fields in self._unpacker:
                match fields:
                    case [str(sender), bytes(destination), bytes(data)]:
                        yield Frame(sender, destination, data)
                    case 10:  # The newline, as msgpack reads it.
                        pass
                    case _:
                        raise ValueError("no frame")
        except (ValueError, msgpack.UnpackException) as error:
            raise BadMessage(f"something else writes to the connection ({error!r})") from error

    def hang_up(self) -> None:
        """The other side reads the end of its input."""
        with self._changed:
            self.ended = True
            self._changed.notify()

    def close(self) -> None:
        self.hang_up()
        os.close(self.source)

    def _read(self) -> bytes:
        data = b""
        with suppress(ConnectionError):
            data = os.read(self.source, READ_BYTES)
        self.heard_at, self.ended = time.monotonic(), self.ended or not data
        return data

    def _queue(self, data: bytes) -> None:
        with self._changed:
            if data not in self._backlog and self._backlog_bytes < BACKLOG_BYTES:
                self._backlog[data] = None
                self._backlog_bytes += len(data)
                self._changed.notify()

    def _write_all(self) -> None:
        with suppress(ConnectionError), open(self._sink, "wb") as sink:  # The reader sees the end.
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._backlog or self.ended)
                    if self.ended:
                        return
                    data = next(iter(self._backlog))
                    del self._backlog[data]
                    self._backlog_bytes -= len(data)
                sink.write(data)
                sink.flush()
