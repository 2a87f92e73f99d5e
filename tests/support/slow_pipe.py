"""`slow_pipe.py SECONDS TALLY COMMAND...`: delays each way, and notes each write's size."""

import os
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress


def carry(source, sink, delay, tally):
    in_flight = queue.SimpleQueue()

    def take():
        while data := os.read(source, 2**16):
            os.write(tally, b"%d\n" % len(data))
            in_flight.put((time.monotonic() + delay, data))
        in_flight.put(None)

    threading.Thread(target=take, daemon=True).start()
    with suppress(BrokenPipeError), sink:
        for due, data in iter(in_flight.get, None):
            time.sleep(max(0, due - time.monotonic()))
            sink.write(data)
            sink.flush()


def main(delay, tally, *command):
    line = float(delay), os.open(tally, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    threading.Thread(target=carry, args=(0, process.stdin, *line), daemon=True).start()
    carry(process.stdout.fileno(), sys.stdout.buffer, *line)
    return process.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
