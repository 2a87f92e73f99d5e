"""Tests whose real work is in a child process: those behind a script, and those that fork."""

import mmap
import os
import re

from bus.messages.evidence import TestCase
from toolchain.cpp.debug.programs import is_own
from toolchain.cpp.system import Launch
from toolchain.profile import Site

GUESS_SECONDS = 10  # A longer test is not run again on a mere suspicion.
STARTS_CHILDREN = re.compile(rb"\A#!|\0(?:v?fork|posix_spawnp?|system|popen)[\0@]")
# How shells, CMake and harnesses tell of a child's death.
OBITUARY = re.compile(
    r"Segmentation fault|Aborted|Subprocess aborted|Floating.point exception|Bus error"
    r"|Illegal instruction|terminate called|\bSIG(?:SEGV|ABRT|FPE|ILL|BUS)\b|\bsignal \d"
)
# For gdb's Python. gdb stops whenever any process ends, so it takes a loop to go on. The last
# child to crash is the one shown, as an earlier one may be a death test that was meant to.
# A vfork's child runs alone until its exec. If another process ended meanwhile, gdb 13 would stop
# the child and wait for ever for the parent, which cannot stop until that child has gone on.
FOLLOWER = r"""
import gdb

def run_child_alone():
    gdb.execute("set follow-fork-mode child")
    gdb.execute("set schedule-multiple off")
    gdb.execute("tcatch exec")
    gdb.execute("continue")
    gdb.execute("set follow-fork-mode parent")
    gdb.execute("set schedule-multiple on")

def follow(mark, backtraces, timer):
    root, stops, found = gdb.selected_inferior(), [], None
    gdb.events.stop.connect(stops.append)
    gdb.execute("set detach-on-fork off")
    gdb.execute("set schedule-multiple on")
    gdb.execute("catch vfork")
    vfork = gdb.breakpoints()[-1:]
    while root.pid:
        if not gdb.selected_inferior().pid:
            root.threads()[0].switch()
        stops.clear()
        gdb.execute("continue")
        if any(hit in vfork for stop in stops for hit in getattr(stop, "breakpoints", ())):
            run_child_alone()
        signals = [getattr(stop, "stop_signal", "") for stop in stops]
        if not any(signals):
            continue
        in_root, timed_out = gdb.selected_inferior() == root, signals[-1] == timer
        if timed_out and not in_root:
            continue
        if timed_out or not (in_root and found):
            asked = backtraces if timed_out else backtraces[:1]
            found = signals[-1], "".join(gdb.execute(one, to_string=True) for one in asked)
        if in_root:
            break
    if found:
        print("\nThe stacks are of the stop with signal %s.\n%s\n%s" % (found[0], mark, found[1]))
"""


def may_have_children(site: Site, launch: Launch) -> bool:
    program = launch.cwd / launch.argv[0]
    if not is_own(site, program):
        return True  # An interpreter, or a launcher.
    if not (os.access(program, os.R_OK) and program.stat().st_size):
        return False
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        return bool(STARTS_CHILDREN.search(content))


def may_hide_a_crash(site: Site, launch: Launch, test: TestCase) -> bool:
    """Of a test that failed by its exit code, which may be all that is left of a child's crash."""
    if test.status != "failed" or test.flaky:
        return False
    said = (text for found in test.diagnostics for text in (found.message, *found.notes))
    if not any(map(OBITUARY.search, said)):
        explained = any(found.path for found in test.diagnostics)
        runs_own = any(is_own(site, launch.cwd / word) for word in launch.argv)
        if explained or not runs_own or test.seconds > GUESS_SECONDS:
            return False
    return may_have_children(site, launch)
