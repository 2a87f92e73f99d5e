"""What rustc, clippy and the standard test harness print."""

import re
from collections.abc import Callable, Iterable

from bus.messages.evidence import Status
from toolchain.findings import NOWHERE, Finding, Tree
from toolchain.profile import Exit
from toolchain.suites.files import is_library
from toolchain.suites.results import Frame, Results

NOTES = 5
HEADLINE = re.compile(r"(error|warning)(?:\[(\w+)\])?: (.+)")
SUMMARY = re.compile(r"could not compile|aborting due|build failed|`.+` \(.+\) generated \d+ ")
PLACE = re.compile(r"\s*(?:-->|:::) (.+?):(\d+)(?::\d+)?$")
NOTE = re.compile(r"\s*\|[ |_]*[-^]+ (\S.*)|\s*(?:= )?((?:note|help): .+)")
IDLE = re.compile(r"for further information|on by default|implied by|to override|originates in")
CAUSE = re.compile(r"Caused by:|  [\w`]")

STARTS = re.compile(r"\s+Running .+ \((.+)\)$|\s+Doc-tests (\S+)$")
ANNOUNCED = re.compile(r"running (\d+) tests?$")
VERDICT = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ?(.*)")
STATUSES: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
SLOW = re.compile(r"test (.+) has been running for over")
SECTION = re.compile(r"---- (.+?)(?: - .*fail)? stdout ----$")
ENDS = re.compile(r"test result: .* finished in ([\d.]+)s")
DIED = re.compile(r"\s+process didn't exit successfully: .*\((signal|exit status): (\d+)")
OVERFLOW = re.compile(r"thread '(.+?)' .*has overflowed its stack")
PANIC = re.compile(r"thread '.*' .*panicked at (.+?):(\d+):\d+:$")
AT = re.compile(r"(?:\s+|note: test did not panic as expected )at (.+?):(\d+):\d+$")
DOC = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
SECTION_LINES = 300


def findings(tree: Tree, lines: Iterable[str]) -> list[Finding]:
    found: list[Finding] = []
    current = None
    for line in lines:
        if headline := HEADLINE.match(line):
            message = f"{headline[3]} [{headline[2]}]" if headline[2] else headline[3]
            current = Finding("link" if "linking with" in message else "compile", message)
            current.severity = "error" if headline[1] == "error" else "warning"
            found += [] if SUMMARY.match(headline[3]) else [current]
        elif current and (at := PLACE.match(line)):
            place = tree.place(at[1], at[2])
            if current.place == NOWHERE and place and not is_library(place.path):
                current.place = place
        elif current and len(current.notes) < NOTES and not IDLE.search(line):
            if note := NOTE.match(line):
                current.notes.append(note[1] or note[2])
            elif current.place == NOWHERE and CAUSE.match(line):
                current.notes.append(line.strip())
    return found


class Harness:
    """Reads `cargo test`, which runs one program after another."""

    def __init__(self, results: Results, name_of: Callable[[str], str]) -> None:
        self._results, self._name_of = results, name_of
        self._test = ""
        self._begin()

    def _begin(self) -> None:
        self._statuses: dict[str, Status] = {}
        self._sections: dict[str, list[str]] = {}
        self._section: list[str] | None = None
        self._expected: int | None = None
        self._open = self._failed = False
        self._running = ""

    def read(self, line: str) -> None:
        self._results.tail.append(line)
        if starts := STARTS.match(line):
            self.end(Exit(0))
            self._test = self._name_of(starts[1]) if starts[1] else f"{starts[2]}/doc"
        elif not self._test:
            return
        elif died := DIED.match(line):
            self.end(Exit(-int(died[2]) if died[1] == "signal" else int(died[2])))
        elif line.startswith(("error: test failed, to rerun", "error: doctest failed")):
            self._failed = True
        elif section := SECTION.match(line):
            self._section = self._sections.setdefault(section[1], [])
        elif ends := ENDS.match(line):
            self._results.suite(self._test).seconds += float(ends[1])
            self._section, self._open = None, False
        elif self._section is not None:
            self._section += [line] * (len(self._section) < SECTION_LINES)
        elif announced := ANNOUNCED.match(line):
            self._expected, self._open = (self._expected or 0) + int(announced[1]), True
        elif verdict := VERDICT.match(line):
            if status := STATUSES.get(verdict[2].partition(",")[0]):
                self._statuses[verdict[1]] = status
            else:
                self._running = verdict[1]  # With one thread, the name comes first.
        elif self._running and line in STATUSES:
            self._statuses[self._running] = STATUSES[line]
        elif stuck := SLOW.match(line) or OVERFLOW.match(line):
            self._running = stuck[1]

    def end(self, ended: Exit) -> None:
        """Of the program that ran last."""
        results, test = self._results, self._test
        if not test:
            return
        for raw in sorted(self._statuses, key=_in_order):
            doc = DOC.fullmatch(raw)
            case = results.unique(test, f"{doc[1]} - {doc[2]}".removesuffix(" - ")) if doc else raw
            results.note(test, case, self._statuses[raw])
            if self._statuses[raw] == "failed":
                said, stack = self._failure(self._sections.get(raw, []))
                # rustdoc's own line numbers are those of the program that it made.
                results.fail(test, case, said, [Frame(doc[1], int(doc[3]))] if doc else stack)
        if self._open or ended.timed_out:
            case = "" if self._running in self._statuses else self._running
            left = (self._expected or 0) - len(self._statuses) - bool(case)
            results.stop(test, case, ended, max(left, 0) if case else None)
        elif self._failed and not results.suite(test).failures:
            results.fail(test, "", *self._failure(list(results.tail)[-SECTION_LINES:]))
        elif self._expected is None:  # It has a harness of its own.
            results.note(test, test, "passed")
        self._test = ""
        self._begin()

    def _failure(self, lines: list[str]) -> tuple[list[str], list[Frame]]:
        panics = [index for index, line in enumerate(lines) if PANIC.match(line)]
        if not panics and (errors := findings(self._results.tree, lines)):
            return [errors[0].message, *errors[0].notes], []
        lines = lines[panics[-1] :] if panics else lines
        places = (PANIC.match(line) or AT.match(line) for line in lines)
        stack = [Frame(place[1], int(place[2])) for place in places if place]
        ends = (n for n, line in enumerate(lines) if line in ("stack backtrace:", "failures:"))
        # A closure's frame only repeats its function's first line.
        closures = {lines[n + 1] for n, line in enumerate(lines[:-1]) if "{{closure}}" in line}
        last = {Frame(at[1], int(at[2])) for at in map(AT.match, closures) if at}
        own = [one for one in stack if not is_library(one.path)]
        stack = [one for one in stack if not (len(own) > 1 and one == own[-1] and one in last)]
        return lines[bool(panics) : next(ends, None)], stack


def _in_order(name: str) -> tuple[str, int]:
    doc = DOC.fullmatch(name)
    return (doc[1], int(doc[3])) if doc else (name, 0)
