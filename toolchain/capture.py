"""A program's output, kept within a bound however much it prints."""

LOG_BYTES = 4 * 2**20  # Keeps one runaway command from filling memory, the bus or the disk.


class Capture:
    """Keeps the start and the end: the first error matters most, and the verdict comes last."""

    def __init__(self, limit: int = LOG_BYTES) -> None:
        self._half = limit // 2 - 64  # Leaves room for the line that marks the gap.
        self._head, self._tail = bytearray(), bytearray()
        self.size = 0

    def write(self, data: bytes) -> None:
        self.size += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._half]

    def content(self) -> bytes:
        dropped = self.size - len(self._head) - len(self._tail)
        gap = b"\n[%d bytes dropped]\n" % dropped if dropped else b""
        return bytes(self._head + gap + self._tail)
