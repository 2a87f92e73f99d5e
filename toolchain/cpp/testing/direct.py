"""Runs a test program without its build system."""

import signal
import time

from bus.messages.evidence import TestCase
from toolchain.cpp.output.tests import TestOutput
from toolchain.cpp.system import Launch
from toolchain.findings import Tree
from toolchain.profile import Site
from toolchain.transcript import Transcript

TEST_SECONDS = 180  # Turns a hang into a failed test, where the project sets no limit of its own.
TIMED_OUT = 124  # The exit code of `timeout`.
ALL_SKIPPED = 4  # Catch2 3's exit code when each case has skipped itself.


def run_directly(site: Site, name: str, launch: Launch, transcript: Transcript) -> TestCase:
    output, limit = TestOutput(Tree(site.root, site.build_root)), launch.timeout or TEST_SECONDS
    argv = ["env", "-C", str(launch.cwd), "timeout", "--foreground", "-k1", str(limit)]
    started = time.monotonic()
    code = transcript.run([*argv, *launch.argv], output.read, launch.env).code
    seconds = round(time.monotonic() - started, 2)
    if code == 0 or (code == ALL_SKIPPED and output.ran_nothing):
        return output.passed(name, seconds)
    if seconds >= limit and code in (TIMED_OUT, 128 + signal.SIGKILL):
        return output.failed(name, seconds, f"timed out after {seconds:.0f} s", abnormal=True)
    if 0 < (number := -code if code < 0 else code - 128) <= signal.SIGSYS:
        ending = f"crashed with {signal.Signals(number).name}"
        return output.failed(name, seconds, ending, abnormal=True)
    return output.failed(name, seconds, "failed by its exit code")
