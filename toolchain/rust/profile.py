"""Rust: cargo builds and tests the whole workspace, in a target folder of air's own."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from bus.messages.evidence import Diagnostic
from toolchain.findings import Finding
from toolchain.jobs import compile_jobs
from toolchain.profile import NOT_FOUND, Site, Unavailable
from toolchain.rust.language import RUST
from toolchain.rust.output import STARTS, Harness, findings
from toolchain.suites.audit import Reader
from toolchain.suites.profile import Selection, SuiteProfile, ask, exit_findings
from toolchain.suites.results import Results
from toolchain.transcript import Transcript

TEST = ("cargo", "test", "--offline", "--workspace")
KINDS = ("bin", "test", "example", "bench")  # Any other is a library's.
SELECTED_CASES = 500  # More would not fit on a command line.
UNFETCHED = re.compile(r"offline mode|--offline was|failed to (?:unpack|download)")
NO_CARGO = "cargo is not installed, or has no toolchain. Install Rust, as with rustup."


class Program(NamedTuple):
    name: str
    flags: tuple[str, ...]  # They select it, and its namesakes in other packages.


class RustProfile(SuiteProfile):
    language = RUST
    no_tests = "cargo found no test. Add a function with #[test]."

    @property
    def variables(self) -> dict[str, str]:
        # cargo goes by times, so trees that shared a target folder would pass for each other.
        target = str(self.site.build_root / "cargo")
        return {
            "CARGO_TARGET_DIR": target,
            "CARGO_BUILD_BUILD_DIR": target,
            "CARGO_TERM_COLOR": "never",
            "CARGO_TERM_QUIET": "false",
            "CARGO_TERM_VERBOSE": "false",
            "RUST_BACKTRACE": "1",
            "RUST_LIB_BACKTRACE": "0",
            "RUST_TEST_NOCAPTURE": "0",
        }

    def reader(self) -> Reader:
        from toolchain.rust.reader import RustReader

        return RustReader()

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """A project that keeps no lock file is not left with one."""
        lock = self.root / "Cargo.lock"
        had_lock = os.path.lexists(lock)
        try:
            yield
        finally:
            if not had_lock:
                lock.unlink(missing_ok=True)

    def compile(self, target: str, transcript: Transcript) -> list[Finding]:
        """`cargo test` alone would leave out code that is only built without cfg(test)."""
        output: list[str] = []
        scope = [f"--package={target}"] if target else ["--workspace"]
        with compile_jobs(self.site) as jobs:
            argv = ["cargo", "build", "--offline", *scope, f"-j{jobs}"]
            if not (ended := transcript.run(argv, output.append, self.variables)).code:
                argv = ["cargo", "test", "--no-run", *argv[2:]]
                ended = transcript.run(argv, output.append, self.variables)
        _require_tools(ended.code, output)
        return exit_findings(ended, findings(self.tree, output), output)

    def run(self, selection: Selection, transcript: Transcript, results: Results) -> None:
        programs = self._programs()
        for arguments in self._runs(selection, programs):
            harness = Harness(results, lambda path: programs[os.path.basename(path)].name)
            argv, limit = [*TEST, "--no-fail-fast", *arguments], self.site.settings.test_seconds
            ended = transcript.run(argv, harness.read, self.variables, limit)
            harness.end(ended)
            results.account_for("cargo test", ended)

    def _programs(self) -> dict[str, Program]:
        """By the name of the file, which is all that cargo says as it runs one."""
        found = {}
        lines = ask(self.site, [*TEST, "--no-run", "--message-format=json"], self.variables)[1]
        for built in (json.loads(line) for line in lines if line.startswith('{"reason"')):
            if built.get("executable") and built["profile"]["test"]:
                folder, _, fragment = built["package_id"].partition("#")
                package = fragment.partition("@")[0] if "@" in fragment else folder.split("/")[-1]
                kind, name = built["target"]["kind"][0], built["target"]["name"]
                found[os.path.basename(built["executable"])] = (
                    Program(f"{package}/{kind}/{name}", (f"--{kind}={name}",))
                    if kind in KINDS
                    else Program(f"{package}/lib", ("--lib",))
                )
        return found

    def _runs(self, selection: Selection, programs: dict[str, Program]) -> list[list[str]]:
        if not (selection.names or selection.filter):
            return [[]]
        whole = [one for one in programs.values() if selection.takes_whole(one.name)]
        docs = any(name.endswith("/doc") for name in selection.names)
        cases = set()
        for test, case in () if selection.names else self._listed(programs):
            if selection.takes(test, re.sub(r" \(line \d+\)$", "", case)):
                docs |= test.endswith("/doc")
                whole += [one for one in programs.values() if one.name == test]
                cases |= set() if test.endswith("/doc") else {case}
        flags = list(dict.fromkeys(flag for one in whole for flag in one.flags))
        exact = ["--", "--exact", *sorted(cases)] if 0 < len(cases) <= SELECTED_CASES else []
        return [[*flags, *exact]] * bool(flags) + [["--doc"]] * docs

    def _listed(self, programs: dict[str, Program]) -> Iterator[tuple[str, str]]:
        test, limit = "", self.site.settings.test_seconds
        for line in ask(self.site, [*TEST, "--", "--list"], self.variables, limit)[1]:
            if starts := STARTS.match(line):
                program = programs.get(os.path.basename(starts[1] or ""))
                test = program.name if program else f"{starts[2]}/doc"
            elif line.endswith(": test"):
                yield test, line.removesuffix(": test")


class Clippy:
    name = "clippy"

    def run(self, site: Site, paths: Sequence[str], seconds: float) -> list[Diagnostic]:
        profile = RustProfile(site)
        argv = ["cargo", "clippy", "--offline", "--workspace", "--all-targets", "--keep-going"]
        with profile.prepared():
            code, output = ask(site, [*argv, f"-j{site.jobs}"], profile.variables, seconds)
        if code and any(re.search("no such command|clippy' is not inst", line) for line in output):
            raise Unavailable("clippy is not installed. Run `rustup component add clippy`.")
        _require_tools(code, output)
        found = {(f.place, f.message): f for f in findings(profile.tree, output) if f.place.path}
        if code and not found:
            raise Unavailable(" ".join(output[:3]))
        return list(map(profile.tree.diagnostic, found.values()))


def _require_tools(code: int, output: list[str]) -> None:
    errors = [line for line in output if line.startswith("error")] if code else []
    if code == NOT_FOUND or any(re.search("rustup could not|toolchain '", e) for e in errors):
        raise Unavailable(" ".join([NO_CARGO, *errors[:1]]))
    if errors and any(UNFETCHED.search(line) for line in output if "|" not in line):
        reason = errors[0].removeprefix("error: ")
        raise Unavailable(f"A dependency is not on this machine ({reason}). Run `cargo fetch`.")
