"""Compilers' diagnostics, each moved to the user's own line.

This reads their text: GCC's JSON leaves out the chains that lead to that line.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from toolchain.cpp.output.msvc import as_gcc
from toolchain.cpp.output.names import plain, users
from toolchain.findings import NOWHERE, Finding, Place, Tree

CHAIN_LINKS = 1000  # Bounds the memory that one runaway instantiation takes.
LOCATED = re.compile(r"(\S.*?):(\d+)(?::\d+)?: +(?:(?:fatal )?(error|warning|note|Error): )?(.+)")
MSVC_PLACE = re.compile(r"\(\d+(?:,\d+)*\) ?: ")
# air asks for English, but a wrapper or a remote compiler may answer in its own language.
TRANSLATED = re.compile(
    r"(?<=\d): (?:(?P<error>(?:致命)?错误|(?:致命的)?エラー|(?:schwerwiegender )?Fehler"
    r"|erreur(?: fatale)?|errore|erro|(?:фатальная )?ошибка)"
    r"|(?P<warning>警告|Warnung|attention|avertissement|aviso|avviso|предупреждение)"
    r"|(?P<note>附注|備考|Anmerkung|nota|замечание))\s?[:：] ?"
)
UNLOCATED = re.compile(r"(?:[\w+./-]+|<[\w -]+>(?::\d+)*): (?:fatal )?error: (.*)")
INCLUDED = re.compile(r"(?:In file included| +) from (.+?):(\d+)(?::\d+)?[,:]$")
INLINED = re.compile(r" +inlined from .* at (.+?):(\d+)(?::\d+)?[,:]$")
SCOPE = re.compile(r"\S.*?: (?:In|At) ((?:instantiation|substitution) of .*)?")
REQUIRED = re.compile(r"(?:recursively )?required (?:from|by)|in .constexpr. expansion")
REQUESTED = re.compile(r"(?:requested|required|needed) here$|^while (?:substituting|checking)")
SAYS_NOTHING = re.compile(
    r"template argument deduction/subst|constraints not satisfied$|expanded from|in definition of"
)
TEMPLATE = re.compile(r"['‘](.*)['’]")


@dataclass
class _Report:
    """One error or warning, with all that the compiler printed around it."""

    error: bool
    place: Place
    message: str
    callers: list[tuple[Place, str]]  # The instantiation chain, innermost first.
    includers: list[Place]  # Innermost first.
    expansions: list[Place] = field(default_factory=list)  # Innermost first.
    notes: list[tuple[Place, str]] = field(default_factory=list)
    library_candidate: bool = False  # Whether the last overload that it tried was a library's.


class CompilerOutput:
    def __init__(self, tree: Tree, found: Callable[[Finding], None]) -> None:
        self._tree, self._found = tree, found
        self._report: _Report | None = None
        self._callers: list[tuple[Place, str]] = []
        self._includers: list[Place] = []
        self._template = ""  # What GCC's next "required from" line is the caller of.
        self._unit_failed = False

    def read(self, line: str) -> None:
        if MSVC_PLACE.search(line):
            line = as_gcc(line) or line
        line = TRANSLATED.sub(lambda label: f": {label.lastgroup}: ", line, count=1)
        if match := INCLUDED.match(line):
            if place := self._tree.place(match[1], match[2]):
                # GCC continues its chain outwards; Clang starts each line afresh, going inwards.
                self._includers.insert(len(self._includers) if line[0] == " " else 0, place)
                del self._includers[CHAIN_LINKS:]
        elif match := INLINED.match(line):
            _add(self._callers, self._tree.place(match[1], match[2]) or NOWHERE, "")
        elif (match := LOCATED.match(line)) and (place := self._tree.place(match[1], match[2])):
            self._located(place, (match[3] or "").lower(), match[4])
        elif match := UNLOCATED.match(line):
            self._begin(True, NOWHERE, match[1])
        elif match := SCOPE.match(line):
            self._callers, self._template = [], match[1] or ""

    def end_unit(self) -> None:
        self._finish()
        self._callers, self._includers, self._unit_failed = [], [], False

    def _located(self, place: Place, kind: str, text: str) -> None:
        if kind in ("error", "warning"):
            self._begin(kind == "error", place, text)
        elif not kind and REQUIRED.match(text):
            _add(self._callers, place, self._template)
            self._template = text
        elif kind and (report := self._report):
            self._callers, self._includers = [], []  # They led to this note, not to the next error.
            if text.startswith("in expansion of macro"):
                if not report.notes:
                    report.expansions.append(place)
            elif REQUESTED.search(text):
                _add(report.callers, place, text)
            else:
                if text.startswith("candidate"):
                    report.library_candidate = not place.in_project
                # GCC indents the reason why a candidate fails, and may place it at the call.
                noise = text[0] == " " and report.library_candidate
                if place.in_project and not (noise or SAYS_NOTHING.match(text.strip())):
                    _add(report.notes, place, text.strip())

    def _begin(self, error: bool, place: Place, message: str) -> None:
        self._finish()
        self._report = _Report(error, place, message, self._callers, self._includers)
        self._callers, self._includers = [], []

    def _finish(self) -> None:
        report, self._report = self._report, None
        if report is None:
            return
        callers = [place for place, _ in report.callers]
        place = users([*reversed(report.expansions), report.place, *callers])
        if place is None and self._unit_failed:
            return  # A library's echo of the error before it.
        self._unit_failed |= report.error
        place = place or users(report.includers) or report.place
        if report.error:
            self._found(Finding("compile", plain(report.message), place, _notes(report, place)))
        else:
            self._found(Finding("compile", plain(report.message), place, severity="warning"))


def _add(chain: list[tuple[Place, str]], place: Place, text: str) -> None:
    chain[CHAIN_LINKS:] = [(place, text)]


def _notes(report: _Report, place: Place) -> list[str]:
    notes = []
    if report.place != place and report.place.in_project:
        notes.append(f"{report.place}: the error itself is here")
    # A library's assertion names no types: what the user's line instantiates does.
    called = next((text for caller, text in report.callers if caller == place), "")
    if report.message.startswith("static") and (template := TEMPLATE.search(plain(called))):
        notes.append(f"in {template[1]}")
    outer = [caller for caller, _ in reversed(report.callers) if caller != place]
    if origin := users(outer):
        notes.append(f"{origin}: required from here")
    own = [plain(text if at == place else f"{at}: {text}") for at, text in report.notes]
    # Candidates come first, and the reason why a constraint failed comes last.
    return notes + (own if len(own) <= 4 else [*own[:2], *own[-2:]])
