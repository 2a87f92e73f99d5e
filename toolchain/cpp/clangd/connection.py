"""JSON-RPC with one clangd. A runner gives a program no input, so that goes through a FIFO."""

import json
import os
import queue
import re
import select
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from persistence.locks import locked, patiently
from toolchain.profile import Runner, Unavailable

POLL_SECONDS = 0.05
ANSWER_SECONDS = 90  # Keeps a file that clangd cannot digest from holding up every worker.
HEADER = re.compile(rb"Content-Length: (\d+)\r\n\r\n")
REDIRECTED = 'exec "$@" <"$TMPDIR/input" 2>"$TMPDIR/log"'
LAST_WORDS_CHARS = 200

Pulse = Callable[[], object]  # Called while waiting; what it raises ends the wait.


class Connection:
    """`serve` runs on a thread of its own. The rest is for one other thread at a time."""

    def __init__(self, folder: Path, notified: Callable[[str, Any], None]) -> None:
        _sweep(folder)
        self._scratch = Path(tempfile.mkdtemp(prefix="run-", dir=folder))
        os.mkfifo(self._scratch / "input")
        self._input = os.fdopen(
            os.open(self._scratch / "input", os.O_RDWR | os.O_NONBLOCK), "wb", 0
        )
        self._notified = notified
        self._received, self._last_id = bytearray(), 0
        self._answers: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._last_words = ""
        self.ended = threading.Event()

    def serve(self, argv: list[str], runner: Runner) -> None:
        try:
            with locked(self._scratch / "lock", patiently()):
                command = ["sh", "-c", REDIRECTED, "sh", *argv]
                env = {"TMPDIR": str(self._scratch)}  # The sandbox's own is in memory.
                ended = runner.run(command, cwd=self._scratch, output=self._receive, env=env)
            said = bytes(self._received)
            with suppress(FileNotFoundError):  # It never started, or the build root was deleted.
                said += (self._scratch / "log").read_bytes()
            words = " ".join(said[-LAST_WORDS_CHARS:].decode(errors="replace").split())
            self._last_words = f" with code {ended.code}: {words}"
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self.ended.set()

    def close(self) -> None:
        self._input.close()

    def check(self, pulse: Pulse) -> None:
        pulse()
        if self.ended.is_set():
            raise Unavailable(f"clangd ended{self._last_words}. The next call starts it again.")

    def notify(self, method: str, params: object, pulse: Pulse, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        rest = memoryview(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        while rest := rest[self._input.write(rest) or 0 :]:
            self.check(pulse)
            select.select([], [self._input], [], POLL_SECONDS)

    def ask(self, method: str, params: object, pulse: Pulse) -> Any:
        self._last_id += 1
        self.notify(method, params, pulse, id=self._last_id)
        deadline = time.monotonic() + ANSWER_SECONDS
        while time.monotonic() < deadline:
            self.check(pulse)
            with suppress(queue.Empty):
                answer = self._answers.get(timeout=POLL_SECONDS)
                if "error" in answer:
                    raise Unavailable(f"clangd refused {method}: {answer['error']['message']}.")
                return answer["result"]
        raise Unavailable(f"clangd gave no answer in {ANSWER_SECONDS} s.")

    def _receive(self, data: bytes) -> None:
        self._received += data
        while header := HEADER.search(self._received):
            start, end = header.end(), header.end() + int(header[1])
            if len(self._received) < end:
                return
            message = json.loads(self._received[start:end].decode(errors="replace"))
            del self._received[:end]
            if "method" in message:
                self._notified(message["method"], message.get("params"))
            else:
                self._answers.put(message)


def _sweep(folder: Path) -> None:
    """Remove the precompiled headers of each clangd that ended together with its session."""

    def in_use() -> None:
        raise BlockingIOError

    for lock in folder.glob("run-*/lock"):
        if not (lock.is_symlink() or lock.parent.is_symlink()):
            with suppress(BlockingIOError), locked(lock, in_use):
                shutil.rmtree(lock.parent, ignore_errors=True)
