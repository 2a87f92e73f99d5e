"""Times every command and screen: `python -m tests.bench.commands [PART ...]`.

A part is a setting (see SETTINGS) or a group of rows (see GROUPS); the default is all of them.
CPU time is that of every process which air has started, compilers and git included.
"""

import asyncio
import os
import resource
import statistics
import sys
import time
from collections import defaultdict
from contextlib import contextmanager, suppress

import psutil

from actors.runtime.orphans import adopt_orphans
from persistence.layout import Project
from tests.bench.recovery import new_rig
from tests.bench.tui import CODE, opened
from tests.support import projects
from tests.support.editor import editing
from tests.support.long_session import lengthen, repeat_job
from tests.support.projects import call, does
from tests.support.standin.model_server import Reply

ROUNDS = 3
FILES, JOBS = 100_000, 300
SETTINGS = {"small": "3 files", "big": f"{FILES:,} files", "long": f"{JOBS} jobs"}
LOOKS = does(*[call("read", path="src/calc.cpp")] * 10)  # Brings a repair to 34 messages.
COMMANDS = [
    "--version",
    "--help",
    "ps",
    "stop",
    "sessions",
    "sessions --all",
    "build",
    "export",
    "tap --from-start",
    "memory",
    "memory search add",
    "worktrees",
    "mcp",
    "trust --show",
    "log",
]
TOOLS = {
    "glob": call("glob", pattern="*.cpp"),
    "grep, no match": call("grep", pattern=r"\bnowhere_\w+"),
    "grep, many matches": call("grep", pattern="total|add"),
    "read, a missing file": call("read", path="src/calk.cpp"),
}
# What is typed, what is then awaited, and the keys that lead back to an empty prompt.
SCREENS = [
    ("@calc_t", "tests/", "\x15"),
    ("/diff\r", "Uncommitted changes", "\x1b"),
    ("/sessions\r", "Sessions", "\x1b"),
    ("/agents\r", "Workers", "\x1b"),
    ("/context\r", "compaction at", ""),
    ("/cost\r", "This session", ""),
    ("/export\r", "Wrote", ""),
    ("/help\r", "twice, quit", ""),
]


class Watch:
    def __init__(self, rig):
        self.rig, self.samples = rig, defaultdict(list)

    def start(self):
        self._cpu, self._began = self._cpu_seconds(), time.monotonic()

    def note(self, row):
        wall = time.monotonic() - self._began
        self.samples[row].append((wall, self._cpu_seconds() - self._cpu))

    @contextmanager
    def timing(self, row):
        self.start()
        yield
        self.note(row)

    def air(self, line, row=""):
        with self.timing(row or f"air {line}"):
            done = self.rig.air(*line.split())
        assert done.returncode == 0 or line == "doctor", done
        return done.stdout

    def _cpu_seconds(self):
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                seconds += sum(process.cpu_times()[:4])
        return seconds


def repair(watch, line, row):
    rig, replies = watch.rig, iter(projects.DELEGATES)
    projects.lay_out(rig.root, {"src/calc.cpp": projects.SOURCE}, git=False)
    rig.script = projects.REPAIR | {"main": lambda _: next(replies)}
    rig.script["executor"] = [LOOKS, *projects.REPAIR["executor"]]
    assert "verified" in watch.air(f"{line} Mend.", row)


def project(count):
    files = {f"part{n // 5000}/unit{n // 20}/file{n}.cpp": CODE * (1 + n % 5) for n in range(count)}
    return files | projects.SOUND


def prepare(watch, setting):
    repair(watch, "run", "air run, a project's first repair")
    if setting == "long":
        repeat_job(watch.rig, JOBS - 1)
        lengthen(watch.rig, 1)  # Ends Main's conversation with a summary.
        assert watch.rig.query("SELECT count(*) >= 10000 FROM messages") == [(1,)]
    watch.session = Project(watch.rig.root).sessions()[0].id
    watch.rig.script = {"main": lambda _: Reply("The end.")}
    watch.rig.air("run", "-c", "Hello.")


def jobs(watch):
    def answer(request):
        watch.note(f"air {line}, to its first request")
        return Reply("The end.")

    repair(watch, "run -c", "air run -c, a repair")
    watch.rig.script = {"main": answer}
    for _ in range(ROUNDS):
        watch.air("undo")
        watch.air("redo")
    for line in ["run -c"] * ROUNDS:
        watch.air(f"{line} Hello.", f"air {line}, an answer")
        watch.air("resume")


def tools(watch):
    def step(request):
        if request.results:
            watch.note(f"tool: {rows.pop()}")
        watch.start()
        return does(TOOLS[rows[-1]]) if rows else Reply("The end.")

    for _ in range(ROUNDS):
        rows, watch.rig.script = list(reversed(TOOLS)), {"main": step}
        watch.rig.air("run", "-c", "Search.")


def commands(watch):
    for line in COMMANDS * ROUNDS:
        watch.air(line)
    for line in ("test", "analyze src/calc.cpp", "init --yes", "doctor"):  # Slow, so once.
        watch.air(line)
    tab = {"_AIR_COMPLETE": "bash_complete", "COMP_WORDS": "air attach ", "COMP_CWORD": "2"}
    usual, watch.rig.env = watch.rig.env, watch.rig.env | tab
    for _ in range(ROUNDS):
        assert watch.session in watch.air("", "Tab, for a session's id")
    watch.rig.env = usual


def editor(watch):
    async def load():
        watch.start()
        async with editing(watch.rig) as opened:
            watch.note("air acp, initialize")
            with watch.timing("air acp, session/load"):
                await opened.agent.load_session(
                    cwd=str(watch.rig.root), session_id=watch.session, mcp_servers=[]
                )

    asyncio.run(load())
    watch.rig.air("stop")


def screens(watch):
    projects.lay_out(watch.rig.root, {"new.txt": "For /diff.\n"}, git=False)
    watch.start()
    with opened(watch.rig, "attach", watch.session) as screen:
        screen.until("The end.")
        watch.note("air attach, no cluster")
        screen.drain(1)
        for keys, awaited, back in SCREENS:
            with watch.timing(f"TUI: {keys.strip()}"):
                screen.type(keys)
                screen.until(awaited)
            screen.drain(0.2)
            screen.type(back)
            screen.drain(0.3)
        for _ in range(ROUNDS):
            watch.air("ps", "air ps, a running cluster")
        watch.start()
        with opened(watch.rig, "attach", watch.session) as second:
            second.until("The end.")
            watch.note("air attach, a running cluster")
    watch.air("stop", "air stop, a running cluster")


def launches(watch):
    """Last, as each makes a newer session."""

    def answer(request):
        watch.note("air run, to its first request")
        return Reply("The end.")

    watch.rig.script = {"main": answer}
    for _ in range(ROUNDS):
        watch.air("run Hello.", "air run, an answer")
    watch.start()
    with opened(watch.rig) as screen:
        screen.until("\x1b[?2004h")  # From here on, keys are read.
        screen.type("§")
        screen.until("§")
        watch.note("air, to the first echo")
        screen.until("receipt")
    watch.rig.air("stop")


GROUPS = {group.__name__: group for group in (jobs, tools, commands, editor, screens, launches)}


def measure(setting, groups):
    with new_rig(project(FILES if setting == "big" else 0)) as rig:
        rig.command = [os.environ.get("AIR_BIN", rig.command[0])]
        prepare(watch := Watch(rig), setting)
        for group in groups:
            GROUPS[group](watch)
    return watch.samples


def cell(samples):
    wall, cpu = (statistics.median(column) * 1000 for column in zip(*samples, strict=True))
    return f"{wall:,.0f} / {cpu:,.0f}"


def main():
    parts, began = set(sys.argv[1:]), time.monotonic()
    if parts - {*SETTINGS, *GROUPS}:
        sys.exit(f"The parts are {', '.join([*SETTINGS, *GROUPS])}.")
    settings, groups = ([n for n in each if n in parts] or [*each] for each in (SETTINGS, GROUPS))
    adopt_orphans()  # Or the CPU time of a cluster would be lost with its front end.
    columns = {SETTINGS[setting]: measure(setting, groups) for setting in settings}
    table = [["wall / CPU, in ms", *columns], ["---", *["---:"] * len(columns)]]
    for row in next(iter(columns.values())):
        table.append([row, *(cell(samples[row]) for samples in columns.values())])
    for row, *cells in table:
        print(f"| {row:34} | {' | '.join(text.rjust(15) for text in cells)} |")
    print(f"\n{time.monotonic() - began:.0f} s in all; load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
