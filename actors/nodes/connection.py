"""One run of the command that leads to a node."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress

from bus.stream import Stream
from persistence.nodes.machines import NOT_INSTALLED, Node
from tools.masking import mask

LAST_WORDS_BYTES = 400
# How long the command has before each signal. A killed srun never gives its job back.
GRACE_SECONDS = {signal.SIGTERM: 0.5, signal.SIGKILL: 8.0}


class Connection:
    def __init__(self, name: str, node: Node) -> None:
        """Raises `OSError` if the command cannot be started."""
        self._name, self._ssh = name, bool(node.ssh)
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - `end` closes it.
        (source, their_sink), (their_source, sink) = os.pipe(), os.pipe()
        self.stream = Stream(source, sink)
        try:
            self._process = subprocess.Popen(
                node.air_command("node"),
                stdin=their_source,
                stdout=their_sink,
                stderr=self._errors,
                process_group=0,
            )
        except OSError:
            self.stream.close()
            raise
        finally:
            os.close(their_source)
            os.close(their_sink)

    def stop(self) -> int:
        """Returns the command's exit code. Any thread may call it."""
        self.stream.hang_up()
        for next_signal, seconds in GRACE_SECONDS.items():
            try:
                self._process.wait(seconds)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, next_signal)
                    os.killpg(self._process.pid, signal.SIGCONT)  # A stopped one would not notice.
        return self._process.wait()

    def end(self) -> str:
        """Why it has ended, as far as its command said."""
        self.stream.close()
        code = self.stop()
        with self._errors as errors:
            errors.seek(max(0, os.fstat(errors.fileno()).st_size - LAST_WORDS_BYTES))
            said = mask(" ".join(errors.read().decode(errors="replace").split())).rstrip(".")
        if code == NOT_INSTALLED:
            return f"air is not installed there. Run `air node install {self._name}`."
        cure = " Check that ssh gets there without asking anything." * (self._ssh and code == 255)
        return f"{said or 'The connection was closed'}.{cure}"
