"""What the build systems share."""

import json
import re
import shutil
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from bus.messages.evidence import BuildResult, TestCase
from toolchain.cpp.output.build import BuildOutput
from toolchain.cpp.output.tests import TestOutput
from toolchain.cpp.programs import ENVIRONMENT, located
from toolchain.cpp.system import Entry, Launch, Plan, Target
from toolchain.findings import Finding, Tree
from toolchain.jobs import compile_jobs
from toolchain.own import write_own
from toolchain.profile import Site, Unavailable
from toolchain.transcript import Transcript

FLAG = re.compile(r"(?<![\w-])-[WwfDUp][\w=,+-]*")
COMMENT = re.compile(r"(?:^|\s)#.*")
SIGNALLED = 128  # A shell exits with this plus the signal that ended its command.
CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGBUS)
NO_MEMORY = (
    "The compiler or linker was killed, most likely for lack of memory; this is no error in the "
    "code. Free some memory or add swap, then build again."
)

Reader = Callable[[str], None]


class Adapter(ABC):
    def __init__(self, site: Site) -> None:
        self.site = site.resolved()
        self.root = self.site.root
        self.launches: dict[str, Launch] = {}

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.root, self.root)

    def launch(self, name: str) -> Launch | None:
        return self.launches.get(name)

    def built_in(self) -> Path | None:
        database = self.compile_commands()
        return database.parent if database else None

    @abstractmethod
    def compile_commands(self) -> Path | None: ...

    def build(self, target: str) -> BuildResult:
        transcript = Transcript(self.site)
        try:
            result = self._build(target, transcript)
        except Unavailable as error:
            result = BuildResult(status="unavailable", problem=str(error))
        # distcc speaks only when it is in trouble, and then compiles here all the same.
        notable = result.diagnostics or transcript.has(b"distcc[")
        log = transcript.keep("build log") if notable else None
        return result.model_copy(
            update={"commands": transcript.commands, "seconds": transcript.seconds, "log": log}
        )

    @abstractmethod
    def _build(self, target: str, transcript: Transcript) -> BuildResult: ...

    def compiled(self, run: Callable[[int, Reader], int]) -> BuildResult:
        """`run` builds with so many jobs, passes on each line, and returns the exit code."""
        with compile_jobs(self.site) as free:
            for jobs in dict.fromkeys((free, 1)):  # One at a time may fit into memory.
                output = BuildOutput(self.tree, partial(self.site.progress, "build"))
                failed = run(jobs, output.read) != 0
                if not (failed and output.out_of_memory):
                    return BuildResult(
                        status="failed" if failed else "passed",
                        diagnostics=output.diagnostics(failed),
                        more_errors=output.more("error") if failed else 0,
                        more_warnings=output.more("warning"),
                    )
        raise Unavailable(NO_MEMORY)

    def failed(self, findings: Iterable[Finding]) -> BuildResult:
        return BuildResult(status="failed", diagnostics=list(map(self.tree.diagnostic, findings)))

    def ask(self, argv: Sequence[str]) -> tuple[int, str]:
        """The exit code and output of a query."""
        ended, said = self.site.ask(argv, ENVIRONMENT)
        return ended.code, said

    def run_suite(
        self, argv: Sequence[str], transcript: Transcript, read: Reader, env: Mapping[str, str]
    ) -> tuple[int | None, float]:
        """The exit code, or None for a hang, and the seconds of a command that runs every test."""
        self.site.progress("test", 0, 1)
        limit, started = self.site.settings.test_seconds, time.monotonic()
        timer = ["timeout", "--foreground", "-k5", str(limit)] if shutil.which("timeout") else []
        code = transcript.run([*timer, *argv], read, {**ENVIRONMENT, **env}).code
        seconds = round(time.monotonic() - started, 2)
        return None if code and seconds >= limit else code, seconds

    def judged(self, name: str, output: TestOutput, code: int | None, seconds: float) -> TestCase:
        """`code` is None for a test that ran out of time."""
        if code == 0:
            return output.passed(name, seconds)
        if code is None:
            return output.failed(name, seconds, f"timed out after {seconds:.0f} s", abnormal=True)
        if crash := next((one for one in CRASHES if code in (-one, SIGNALLED + one)), None):
            return output.failed(name, seconds, f"crashed with {crash.name}", abnormal=True)
        return output.failed(name, seconds, "failed by its exit code")

    def judged_suite(
        self, name: str, output: TestOutput, code: int | None, seconds: float
    ) -> list[TestCase]:
        """Of what `run_suite` ran, whose exit code may have lost a failure."""
        return [self.judged(name, output, 1 if code == 0 and output.saw_failure else code, seconds)]

    def write_compile_commands(self, compiles: Iterable[tuple[Path, str, list[str]]]) -> Path:
        """From the folder, the source and the arguments of each."""
        listed = [{"directory": str(at), "file": file, "arguments": a} for at, file, a in compiles]
        path = self.site.build_root / "compile_commands.json"
        write_own(path, json.dumps(listed))
        return path


def program(names: Sequence[str], package: str) -> str:
    """By its bare name if that is enough, which keeps commands short."""
    if found := located(*names):
        return name if shutil.which(name := Path(found).name) else found
    raise Unavailable(f"{names[0]} is not installed. Install it: {package}.")


def flags_in(text: str) -> list[str]:
    return FLAG.findall(COMMENT.sub("", text))


def sketched(texts: Iterable[str], tests: Mapping[str, Entry]) -> Plan:
    """One target stands for everything, and has every flag that the texts name."""
    flags = [flag for text in texts for flag in flags_in(text)]
    return Plan(tests, {"": Target({"the project": flags})})
