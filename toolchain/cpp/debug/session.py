"""One batch run of gdb, or of lldb where there is no gdb."""

import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from toolchain.capture import Capture
from toolchain.cpp.debug.children import FOLLOWER
from toolchain.cpp.system import Launch
from toolchain.profile import Site, Unavailable

FRAMES = 64  # A whole stack overflow takes minutes to print.
LLDB_FRAMES_WITH_LOCALS = 16  # lldb needs two commands for each.
PATIENCE_SECONDS = 60  # Beyond the program's time: for loading symbols and printing.
FOLLOWING_PATIENCE_SECONDS = 15  # Following is a guess, and the likeliest way to wedge gdb.
FATAL = "SIGSEGV SIGABRT SIGFPE SIGILL SIGBUS SIGSYS SIGSTOP"
HARMLESS = "SIGPIPE SIGUSR1 SIGUSR2 SIGHUP SIGTERM SIGALRM"
TIMER = "SIGSTOP"
NO_DEBUGGER = "Install gdb or lldb to see where, e.g. with `sudo apt install gdb`."
STACKS, VALUE = "@air-stacks", "@air-value"
MARK = re.compile(rf"^(?:{STACKS}|{VALUE})$\n?", re.MULTILINE)
GDB_SETTINGS = (
    "debuginfod enabled off",
    "auto-load local-gdbinit off",
    "width 0",
    "breakpoint pending on",
    "filename-display absolute",
    "print thread-events off",
    "print entry-values no",
    "print frame-arguments all",
    "print static-members off",
    "print elements 40",
    "print max-depth 6",
)
LLDB_SETTINGS = (
    "symbols.enable-external-lookup false",
    "target.disable-aslr false",  # Containers refuse it, and lldb then starts nothing.
    "target.max-children-count 40",
    "stop-line-count-before 0",
    "stop-line-count-after 0",
    "stop-disassembly-display never",
    r'frame-format "#${frame.index} {${function.name-with-args}}'
    r'{ at ${line.file.fullpath}:${line.number}}\n"',
)


@dataclass(frozen=True)
class Question:
    seconds: float = 0  # Then a program that still runs is stopped.
    core: Path | None = None  # Opened in place of a run.
    breakpoint: str = ""  # A place, and perhaps ` if CONDITION`.
    expressions: Sequence[str] = ()
    children: bool = False  # Follows them, under gdb. It then gives only stacks.


@dataclass(frozen=True)
class Session:
    log: bytes

    @property
    def _parts(self) -> list[str]:
        return [*MARK.split(self.log.decode(errors="replace").replace("\r\n", "\n")), ""]

    @property
    def run(self) -> str:
        """What the program printed, and how it stopped."""
        return self._parts[0]

    @property
    def stacks(self) -> str:
        return self._parts[1]

    @property
    def values(self) -> list[str]:
        return self._parts[2:-1]

    @property
    def signal(self) -> str:
        said = r"(?:(?:received|with) signal|stop reason = signal) (SIG\w+)"
        return str(["", *re.findall(said, self.run)][-1])


def follows_children() -> bool:
    return bool(shutil.which("gdb"))


def debug(site: Site, launch: Launch, question: Question) -> Session:
    """Raises `Unavailable` if there is no debugger."""
    if shutil.which("gdb"):
        argv = _gdb(launch, question)
    elif shutil.which("lldb"):
        argv = _lldb(launch, question)
    else:
        raise Unavailable(NO_DEBUGGER)
    # LeakSanitizer fails a sound program under ptrace. gdb quotes arguments for sh.
    env = {
        **launch.env,
        "LSAN_OPTIONS": "detect_leaks=0",
        "DEBUGINFOD_URLS": "",
        "SHELL": "/bin/sh",
    }
    patience = FOLLOWING_PATIENCE_SECONDS if question.children else PATIENCE_SECONDS
    log, limit = Capture(), question.seconds + patience
    # From the root, where source paths that were mapped to `.` are found.
    site.runner.run(argv, cwd=site.root, output=log.write, env=env, timeout=limit)
    return Session(log.content())


def _timed(launch: Launch, seconds: float) -> list[str]:
    """A shell that becomes the program. No program can block or handle the timer's SIGSTOP."""
    timer = f"( (sleep {seconds:.1f}; kill -STOP $$) >/dev/null 2>&1 & )"
    return ["/bin/sh", "-c", f'{timer}; cd "$0" && exec "$@"', str(launch.cwd), *launch.argv]


def _gdb(launch: Launch, question: Question) -> list[str]:
    # The thread that stopped comes first, and then again among all.
    stacks = [
        f"backtrace -full {FRAMES}",
        f"thread apply all -ascending -c backtrace -full {FRAMES}",
    ]
    if question.core:
        commands, target = [], [f"--se={launch.argv[0]}", f"--core={question.core}"]
    else:
        commands = ["handle all nostop noprint pass", f"handle {FATAL} stop print"]
        commands += ["tcatch exec", "run"]
        commands += [f"break {question.breakpoint}"] if question.breakpoint else []
        target = ["--args", *_timed(launch, question.seconds)]
    if question.children:
        commands += [f"python exec({FOLLOWER!r}); follow({STACKS!r}, {stacks!r}, {TIMER!r})"]
    else:
        commands += [] if question.core else ["continue"]
        commands += [rf"echo \n{STACKS}\n", *stacks]
    for expression in question.expressions:
        commands += [rf"echo \n{VALUE}\n", f"print -- {expression}"]
    settings = _each("-iex", [f"set {setting}" for setting in GDB_SETTINGS])
    return ["gdb", "-nx", "-batch", *settings, *_each("-ex", commands), *target]


def _lldb(launch: Launch, question: Question) -> list[str]:
    commands = [f"settings set {setting}" for setting in LLDB_SETTINGS]
    if question.core:
        target = ["--core", str(question.core), "--", launch.argv[0]]
        commands += ["process status"]
    else:
        target = ["--", *_timed(launch, question.seconds)]
        commands += ["process launch", f"process handle -s false -n false -p true {HARMLESS}"]
        place, _, condition = question.breakpoint.partition(" if ")
        commands += [f"_regexp-break {place}"] if place else []
        commands += [f"breakpoint modify -c {shlex.quote(condition)}"] if condition else []
        commands += ["process continue"]
    commands += [f"platform shell -h -- echo {STACKS}", f"thread backtrace -c {FRAMES}"]
    for frame in range(LLDB_FRAMES_WITH_LOCALS):
        commands += [f"frame select {frame}", "frame variable --no-args --depth 1"]
    commands += ["frame select 0", f"thread backtrace -c {FRAMES} all"]
    for expression in question.expressions:
        commands += [f"platform shell -h -- echo {VALUE}", f"expression -- {expression}"]
    # Only a file of commands goes on after an error, such as a frame that is not there.
    source = "command source --stop-on-error false --stop-on-continue false /dev/stdin"
    lldb = ["lldb", "--no-lldbinit", "--no-use-colors", "-o", source, "-o", "quit", *target]
    return ["/bin/sh", "-c", 'printf "%s\\n" "$0" | "$@"', "\n".join(commands), *lldb]


def _each(option: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (option, value)]
