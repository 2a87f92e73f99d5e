"""Everything that a build prints, reduced to one finding for each mistake."""

import re
from collections.abc import Callable, Hashable, Iterable

from bus.messages.evidence import Diagnostic
from toolchain.cpp.output.compiler import CompilerOutput
from toolchain.cpp.output.kinds import kind_of
from toolchain.cpp.output.linker import LinkerOutput
from toolchain.cpp.output.tests import TestOutput
from toolchain.findings import Finding, Tree

FINDINGS = {"error": 100, "warning": 20}  # Keeps a result small enough for one message.
NOTES = 5
PROGRESS = re.compile(r"\[(?:(\d+)/(\d+)| *(\d+)%)\] ")
DRIVER = re.compile(
    r"ninja: (?:Entering|build stopped|no work)|g?make(?:\[\d+\])?: (?!\*\*\* No rule)"
    r"|\S+: error: (?:ld returned|linker command failed)|\S+: fatal error: too many errors"
)
OUT_OF_MEMORY = re.compile(
    r"\S+: (?:(?:fatal |internal compiler )?error: )?(?:Killed (?:signal|\(program)"
    r"|unable to execute command: Killed|ld terminated with signal 9|out of memory)"
    r"|virtual memory exhausted|LLVM ERROR: out of memory|Killed$"
    r"|g?make\S*: \*\*\* .*\.o\] Killed"
)


class BuildOutput:
    def __init__(self, tree: Tree, progress: Callable[[int, int], None]) -> None:
        self._tree, self._progress = tree, progress
        self._compiler = CompilerOutput(tree, self._add)
        self._linker = LinkerOutput(tree, self._add)
        self._findings: dict[str, dict[Hashable, Finding]] = {kind: {} for kind in FINDINGS}
        self._more: dict[str, set[int]] = {kind: set() for kind in FINDINGS}
        self._other = TestOutput(tree)  # Steps that are no compiler: generators, and tests.
        self._failed_step = ""
        self._command_follows = False
        self.out_of_memory = False

    def read(self, line: str) -> None:
        if self._command_follows:
            self._command_follows = False
        elif match := PROGRESS.match(line):
            self._end_unit()
            self._progress(int(match[1] or match[3]), int(match[2] or 100))
        elif match := re.match(r"FAILED: (?:\[code=\d+\] )?(.*)", line):
            self._failed_step, self._command_follows = self._failed_step or match[1], True
        elif OUT_OF_MEMORY.match(line):
            self.out_of_memory = True
        elif not DRIVER.match(line) and not self._linker.read(line):
            self._compiler.read(line)
            if not self._findings["error"]:
                self._other.read(line)

    def diagnostics(self, failed: bool) -> list[Diagnostic]:
        self._end_unit()
        errors = _merged(self._findings["error"].values()) if failed else []
        if failed and not errors:
            step = f"the step that makes {self._failed_step}" if self._failed_step else "the build"
            errors = self._other.findings(f"{step} failed")
            for error in errors:
                error.stage = "compile"
        warnings = self._findings["warning"].values()
        return [self._tree.diagnostic(finding) for finding in (*errors, *warnings)]

    def more(self, severity: str) -> int:
        return len(self._more[severity])

    def _end_unit(self) -> None:
        self._compiler.end_unit()
        self._linker.end_unit()

    def _add(self, finding: Finding) -> None:
        """One finding a line, and one a missing symbol, however many files run into it."""
        finding.kind = kind_of(finding.message)
        by_line = finding.stage == "compile" and finding.place.line
        key = finding.place if by_line else finding.message
        kept = self._findings[finding.severity]
        if first := kept.get(key):
            also = f"also: {finding.message}"
            new = finding.message != first.message and also not in first.notes
            # A second error on a line mostly repeats the first, so one of them is enough.
            wanted = finding.message.startswith("static") or not first.notes
            if new and wanted and len(first.notes) < NOTES:
                first.notes.append(also)
        elif len(kept) < FINDINGS[finding.severity]:
            kept[key] = finding
        else:
            self._more[finding.severity].add(hash(key))


def _merged(errors: Iterable[Finding]) -> list[Finding]:
    """The same words about the same name are one mistake, wherever they are said."""
    groups: dict[Hashable, list[Finding]] = {}
    for error in errors:
        names_something = re.search(r"'[^']*\w\w[^']*'", error.message)
        groups.setdefault(error.message if names_something else id(error), []).append(error)
    for first, *others in groups.values():
        if others:
            places = ", ".join(str(other.place) for other in others)
            first.notes.insert(0, f"and {len(others)} more like it: {places}")
    return [group[0] for group in groups.values()]
