"""A language: shell scripts, tested with Bats and analyzed with ShellCheck."""

import re
from collections.abc import Callable, Sequence

from bus.messages.evidence import BuildResult, Diagnostic, Status, TestCase, TestResult, Weakening
from persistence.text import text_of
from toolchain.cpp.adapter import program
from toolchain.findings import NOWHERE, Finding, Tree
from toolchain.profile import Audit, Edit, Site, Unavailable
from toolchain.transcript import Transcript

SYNTAX_ERROR = re.compile(r"(.+?): line (\d+): (syntax error.*|unexpected .*)")
VERDICT = re.compile(r"(not )?ok \d+ (.*?)( # skip.*)?")
FAILED_AT = re.compile(r"in test file (.+?), line (\d+)")
WARNING = re.compile(r"(.+?):(\d+):\d+: \w+: (.*)")


class Scripts:
    def __init__(self, site: Site) -> None:
        self._site, self._tree = site, Tree(site.root, site.build_root)

    def is_source(self, path: str) -> bool:
        return path.endswith((".sh", ".bats"))

    def build(self, target: str = "") -> BuildResult:
        transcript, errors = Transcript(self._site), []
        for script in self._files(target or "*.sh"):
            lines: list[str] = []
            if transcript.run(["bash", "-n", "--", script], lines.append).code:
                match = next(filter(None, map(SYNTAX_ERROR.match, lines)), None)
                place = self._tree.place(script, match[2] if match else 0) or NOWHERE
                message = match[3] if match else " ".join(lines)
                errors.append(self._tree.diagnostic(Finding("compile", message, place)))
        return BuildResult(
            status="failed" if errors else "passed",
            commands=transcript.commands,
            seconds=transcript.seconds,
            diagnostics=errors,
        )

    def test(self, filter: str = "", names: Sequence[str] = ()) -> TestResult:
        wanted = "|".join(f"^{re.escape(name)}$" for name in names).replace("\\ ", " ") or filter
        if (build := self.build()).status != "passed":
            return TestResult(build=build, filter=wanted)
        try:
            argv = [program(["bats"], "`apt install bats`"), "--tap", "--filter", wanted or "."]
        except Unavailable as error:
            return TestResult(build=BuildResult(status="unavailable", problem=str(error)))
        transcript, lines = Transcript(self._site), list[str]()
        limit = self._site.settings.test_seconds
        ended = transcript.run([*argv, *self._files("test/*.bats")], lines.append, timeout=limit)
        cases = self._cases(lines)
        if ended.code and all(case.status != "failed" for case in cases):
            cases.append(self._case("bats", "failed", lines[-3:]))
        return TestResult(
            build=build,
            filter=wanted,
            problem="" if cases else "Bats ran no test.",
            commands=transcript.commands,
            seconds=transcript.seconds,
            cases=cases,
            log=transcript.keep("test log"),
        )

    def audit(self, edits: Sequence[Edit], start: Callable[[], Site]) -> Audit:
        """Strictly: a test file may only gain lines. The gate itself notices a new `skip`."""
        tests = [edit for edit in edits if edit.path.startswith("test/") and edit.before]
        weakenings = [
            Weakening(subject=edit.path, detail="lines of it were removed or changed")
            for edit in tests
            if not _lines(edit.before) <= _lines(edit.after)
        ]
        return Audit([edit.path for edit in tests if edit.after is not None], weakenings)

    def _files(self, pattern: str) -> list[str]:
        root = self._site.root
        return sorted(str(path.relative_to(root)) for path in root.glob(pattern))

    def _cases(self, lines: list[str]) -> list[TestCase]:
        found: list[tuple[str, Status, list[str]]] = []
        for line in lines:
            if match := VERDICT.fullmatch(line):
                status: Status = "failed" if match[1] else "skipped" if match[3] else "passed"
                found.append((match[2], status, []))
            elif found:
                found[-1][2].append(line.lstrip("# "))
        return [self._case(*one) for one in found]

    def _case(self, name: str, status: Status, said: list[str]) -> TestCase:
        if status != "failed":
            return TestCase(name=name, status=status)
        at = next(filter(None, map(FAILED_AT.search, said)), None)
        place = self._tree.place(at[1], at[2]) if at else None
        message = " ".join(line for line in said if not FAILED_AT.search(line))
        found = self._tree.diagnostic(Finding("test", message, place or NOWHERE), name)
        return TestCase(name=name, status=status, diagnostics=[found])


class ShellCheck:
    name = "shellcheck"

    def run(self, site: Site, paths: Sequence[str], seconds: float) -> list[Diagnostic]:
        argv = [program([self.name], "`apt install shellcheck`"), "--format=gcc", "--", *paths]
        lines: list[str] = []
        ended = Transcript(site).run(argv, lines.append, timeout=seconds)
        if ended.timed_out or ended.code not in (0, 1):
            raise Unavailable(f"shellcheck did not finish: {' '.join(lines[:1])}")
        tree = Tree(site.root, site.build_root)
        return [
            tree.diagnostic(Finding("compile", match[3], tree.place(match[1], match[2]) or NOWHERE))
            for match in filter(None, map(WARNING.match, lines))
        ]


def _lines(content: bytes | None) -> set[str]:
    return {line.strip() for line in text_of(content).splitlines()}
