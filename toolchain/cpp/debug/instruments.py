"""What the debug tool does with a program that is built. Each answer is text for a model."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files

from toolchain.capture import Capture
from toolchain.cpp.debug.evidence import crash, stop_finding, thread_findings
from toolchain.cpp.debug.programs import INSTRUMENTED
from toolchain.cpp.debug.session import TIMER, Question, Session, debug
from toolchain.cpp.debug.stacks import PYTHON_ERROR, Stack, read_stacks
from toolchain.cpp.output.names import plain
from toolchain.cpp.output.tests import TestOutput
from toolchain.cpp.system import Launch
from toolchain.findings import Finding, Tree, clip
from toolchain.own import own_folder
from toolchain.profile import Exit, Site

RUN_SECONDS = 20  # Then a program is taken to hang.
SANITIZED_SECONDS = 120  # A sanitizer slows a program many times over.
ANSWER_CHARS = 3000  # The artifact has the rest.
SAID_CHARS = 600
STACKS_CHARS = ANSWER_CHARS - SAID_CHARS - 100
VALUE_CHARS = 400
SANITIZERS = {
    "asan": ("-fsanitize=address",),
    # By default it prints and exits with 0, and the test passes.
    "ubsan": ("-fsanitize=undefined", "-fno-sanitize-recover=undefined"),
    "tsan": ("-fsanitize=thread",),
}
AT_BREAKPOINT = re.compile(r"(?:^|hit )Breakpoint \d[\d.]*, |stop reason = breakpoint", re.M)
CHATTER = re.compile(
    r"^(?:\(lldb\) |\[Thread debugging|Using host libthread|\[New Thread|\[Thread .* exited|"
    r"Catchpoint ).*\n",
    re.M,
)
# From here on the debugger tells of the stop, which the stacks show better.
STOP = re.compile(r'^(?:Thread \d\S* ".*"|Program) received signal ', re.M)
PRELUDE = re.compile(r"(?s)\A.*?(?:Temporary catchpoint \d+ \(exec|\(lldb\) process continue).*?\n")
ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07|[()].|.)|[\0-\x08\x0b-\x1f]")


def sanitized(site: Site, sanitizer: str) -> Site:
    flags = (*SANITIZERS[sanitizer], "-g", "-fno-omit-frame-pointer")
    folder = own_folder(site.build_root, f"{INSTRUMENTED}/{sanitizer}")
    return replace(site, build_root=folder, flags=flags)


def inspect(site: Site, launch: Launch, question: Question) -> str:
    session = debug(site, launch, question)
    tree = Tree(site.root, site.build_root)
    stacks = read_stacks(session.stacks, tree)
    at_breakpoint = bool(AT_BREAKPOINT.search(session.run))
    lines = []
    if question.breakpoint and not at_breakpoint:
        lines.append("The breakpoint was not reached.")
    if stacks:
        for expression, value in zip(question.expressions, session.values, strict=False):
            lines.append(f"{expression} = {_value(value)}")
        lines += _shown(_stop(session, stacks, at_breakpoint), tree)
    if not (stacks and at_breakpoint):
        said = CHATTER.sub("", PRELUDE.sub("", session.run)).strip()
        said = STOP.split(said)[0].strip() if stacks else said
        lines += [f"The run ended with:\n{said[-SAID_CHARS:]}"] if said else []
    return _answer(site, lines, session.log)


def run_plainly(site: Site, launch: Launch) -> str:
    """For a program with a sanitizer, which no debugger may trace."""
    ended, log = _run(site, launch, launch.argv, SANITIZED_SECONDS)
    tree = Tree(site.root, site.build_root)
    output = TestOutput(tree)
    for line in _screen(log).splitlines():
        output.read(line.rstrip())
    ending = _ending(ended, SANITIZED_SECONDS)
    return _answer(site, _shown(output.findings(ending), tree) if ended.code else [ending], log)


def run_on_terminal(site: Site, launch: Launch, typed: str) -> str:
    typist = (files(__package__) / "typist.py").read_text(encoding="utf-8")
    launch = replace(launch, env={"TERM": "xterm", **launch.env})
    argv = [sys.executable, "-IS", "-c", typist, typed, *launch.argv]
    ended, log = _run(site, launch, argv, RUN_SECONDS)
    return _answer(site, [_ending(ended, RUN_SECONDS), _screen(log).rstrip()], log)


def _run(site: Site, launch: Launch, argv: Sequence[str], seconds: float) -> tuple[Exit, bytes]:
    log = Capture()
    ended = site.runner.run(argv, cwd=launch.cwd, output=log.write, env=launch.env, timeout=seconds)
    return ended, log.content()


def _stop(session: Session, stacks: list[Stack], at_breakpoint: bool) -> list[Finding]:
    if at_breakpoint:
        return [stop_finding(stacks[0], "stopped at the breakpoint")]
    if session.signal in (TIMER, ""):  # No signal: the core of a program that was running.
        return thread_findings(stacks, "still running; ")
    return [stop_finding(stacks[0], crash(session, stacks[0]))]


def _shown(findings: list[Finding], tree: Tree) -> list[str]:
    """The longest stacks lose their outermost lines until all fit."""
    blocks = []
    for finding in findings:
        found = tree.diagnostic(finding)
        lines = [f"{finding.place}: {found.message}" if found.path else found.message]
        lines += [f"  > {found.source}"] if found.source else []
        blocks.append(lines + [f"  {note}" for note in found.notes])
    while sum(len(line) + 1 for block in blocks for line in block) > STACKS_CHARS:
        max(reversed(blocks), key=len).pop()
    return [line for block in blocks for line in block]


def _value(said: str) -> str:
    value = " ".join(CHATTER.sub("", PYTHON_ERROR.sub("", said)).split())
    return clip(plain(re.sub(r"^(?:\(.*?\) )?\$\d+ = ", "", value)), VALUE_CHARS)


def _ending(ended: Exit, seconds: float) -> str:
    if ended.timed_out:
        return f"Still running after {seconds} s, and ended."
    return f"Ended by signal {-ended.code}." if ended.code < 0 else f"Exit code {ended.code}."


def _screen(log: bytes) -> str:
    return ESCAPES.sub("", log.decode(errors="replace"))


def _answer(site: Site, lines: list[str], log: bytes) -> str:
    text = clip("\n".join(lines).replace(f"{site.root}/", ""), ANSWER_CHARS)
    return f"{text}\nLog: {site.keep(log, 'debug log').address}"
