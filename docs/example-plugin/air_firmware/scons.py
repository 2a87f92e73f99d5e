"""A build system: SCons. air's own parsers read the compiler and the test programs."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from bus.messages.evidence import BuildResult, TestCase
from toolchain.cpp.adapter import Adapter, program, sketched
from toolchain.cpp.system import Entry, Launch, Plan
from toolchain.cpp.testing.direct import run_directly
from toolchain.profile import Unavailable
from toolchain.transcript import Transcript

TEST_PROGRAM = re.compile(r"""^[^#\n]*Program\(\s*(?:target\s*=\s*)?["']([^"']*test[^"']*)""", re.M)


class SCons(Adapter):
    def compile_commands(self) -> Path | None:
        path = self.root / "compile_commands.json"  # From SCons's compilation_db tool.
        return path if path.is_file() else None

    def is_configuration(self, path: str) -> bool:
        return os.path.basename(path) in ("SConstruct", "SConscript")

    def test_names(self) -> list[str]:
        _, said = self.ask([_scons(), "--clean", "--dry-run"])  # It lists all that was built.
        built = map(self.root.joinpath, re.findall(r"^Removed (.*)", said, re.M))
        self.launches = {
            str(path.relative_to(self.root)): Launch([str(path)], self.root)
            for path in built
            if "test" in path.name and not path.suffix and os.access(path, os.X_OK)
        }
        if not self.launches:
            raise Unavailable("SCons builds no program with `test` in its name. Add one.")
        return list(self.launches)

    def run_tests(self, names: Sequence[str], transcript: Transcript) -> list[TestCase]:
        return [run_directly(self.site, name, self.launches[name], transcript) for name in names]

    def plan(self) -> Plan | None:
        return None  # Then the gate compares sketches.

    def sketch(self, texts: Mapping[str, str]) -> Plan:
        names = (name for text in texts.values() for name in TEST_PROGRAM.findall(text))
        return sketched(texts.values(), {name: Entry((name,)) for name in names})

    def _build(self, target: str, transcript: Transcript) -> BuildResult:
        if self.site.flags:
            raise Unavailable("SCons takes no flags from outside. Add them to SConstruct.")
        command, targets = [_scons(), "-Q", "--keep-going"], ["--", target] if target else []
        return self.compiled(
            lambda jobs, read: transcript.run([*command, f"-j{jobs}", *targets], read).code
        )


def _scons() -> str:
    return program(["scons"], "`apt install scons`")
