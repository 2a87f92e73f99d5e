"""Times the TUI on a pseudo-terminal: `python -m tests.bench.tui`."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from actors.runtime.cluster import Cluster
from persistence.layout import Project
from tests.support import projects
from tests.support.projects import call, does
from tests.support.rig import Rig
from tests.support.standin.model_server import Reply

ROUNDS = 7
PARAGRAPH = "The `parser` **drops** the last field, so src/csv.cpp:41 reads past it. " * 4
CODE = "```cpp\n" + "for (auto& row : rows) total += row.size();\n" * 12 + "```"


class Screen:
    def __init__(self, rig, *arguments):
        self._fd, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
        env = rig.env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        self.began = time.monotonic()
        self.process = subprocess.Popen([*rig.command, *arguments], cwd=rig.root, env=env, **ends)
        os.close(theirs)

    def type(self, text):
        os.write(self._fd, text.encode())

    def until(self, text):
        """The time at which it is drawn."""
        output = b""
        while text.encode() not in output:
            assert select.select([self._fd], [], [], 60)[0], f"no {text!r} in {output[-500:]!r}"
            output = output[-100:] + os.read(self._fd, 2**16)
        return time.monotonic()

    def drain(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self._fd], [], [], left)[0]:
                os.read(self._fd, 2**16)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._fd)


@contextmanager
def opened(rig, *arguments):
    screen = Screen(rig, *arguments)
    try:
        yield screen
    finally:
        screen.close()


def launch(rig):
    with opened(rig) as screen:
        screen.until("\x1b[?2004h")  # From here on, keys are read.
        screen.type("§")
        took = screen.until("§") - screen.began
        screen.until("receipt")
    rig.air("stop")
    return took * 1000


def idle(rig):
    def nanoseconds():
        tasks = (Path(f"/proc/{process.pid}/task") for process in rig.processes())
        return sum(int(f.read_text().split()[0]) for t in tasks for f in t.glob("*/schedstat"))

    with opened(rig, "Hello.") as screen:
        screen.until("The end.")
        screen.drain(5)
        before = nanoseconds()
        screen.drain(20)
        share = (nanoseconds() - before) / 20e9
    rig.air("stop")
    return share * 100


def echo(rig):
    """The four executors of a plan stream 400 tokens a second each."""

    def stream(request):
        streaming.release()
        return Reply(f"{PARAGRAPH}\n\n{CODE}\n\n" * 60)

    parts = [{"id": name, "goal": "Talk.", "write_area": [f"{name}.txt"]} for name in "abcd"]
    rig.script = {
        "main": [does(call("delegate", goal="Talk.", scope="plan"))],
        "scheduler": [does(call("plan", tasks=parts))],
        "executor": stream,
    }
    streaming, times = threading.Semaphore(0), []
    rig.server.tokens_per_s = 400
    with opened(rig, "Talk.") as screen:
        for _ in parts:
            while not streaming.acquire(blocking=False):
                assert time.monotonic() < screen.began + 60, "four executors never ran at once"
                screen.drain(0.1)
        screen.drain(3)
        for number in range(100):
            began = time.monotonic()
            screen.type(key := chr(0x400 + number))
            times.append((screen.until(key) - began) * 1000)
            screen.drain(0.083)
    rig.air("stop")
    rig.server.tokens_per_s = 0
    return statistics.median(times), sorted(times)[94]


def attach(rig):
    record_long_session(rig)
    with opened(rig, "attach") as keeper:  # Starts the cluster, and keeps it there.
        keeper.until("The end.")
        keeper.drain(5)
        samples = []
        for _ in range(ROUNDS):
            with opened(rig, "attach") as screen:
                took = screen.until("The end.") - screen.began
                samples.append((took * 1000, psutil.Process(screen.process.pid).memory_info().rss))
    rig.air("stop")
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def record_long_session(rig):
    """10,000 messages: 100 jobs, each of one reply with 97 calls and their results."""
    reads = does(*[call("read", path="src/calc.cpp")] * 97, text=f"{PARAGRAPH}\n\n{CODE}")
    rig.script = {"main": lambda request: Reply("The end.") if request.results else reads}
    rig.server.context_limit = 10**7
    rig.air("run", "--detach", "Read.")
    cluster = Cluster.find(Project(rig.root).session())
    cluster.attend()
    rig.air("resume")
    for _ in range(99):
        rig.air("run", "-c", "Read.")
        rig.server.log.clear()
    cluster.stop()
    assert rig.query("SELECT count(*) >= 10000 FROM messages") == [(1,)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        rig.command = [os.environ.get("AIR_BIN", rig.command[0])]
        projects.lay_out(rig.root, projects.SOUND)
        rig.script = {"main": [Reply("The end.")]}
        with rig.server:
            first = statistics.median(launch(rig) for _ in range(ROUNDS))
            print(f"launch to the first echo: {first:.0f} ms")
            print(f"idle, whole cluster and TUI: {idle(rig):.2f}% of a core")
            print("echo under four streams: median {:.0f} ms, p95 {:.0f} ms".format(*echo(rig)))
            took, memory = attach(rig)
            print(f"attach to 10,000 messages: {took:.0f} ms, {memory / 2**20:.0f} MB RSS")


if __name__ == "__main__":
    main()
