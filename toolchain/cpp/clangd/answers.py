"""Answers one question about the code, and says what the answer may be missing."""

import re
from collections.abc import Callable, Sequence

from bus.messages.symbols import LookUp
from persistence.text import read_text
from toolchain.cpp.clangd.server import MOST_REFERENCES, Server
from toolchain.cpp.clangd.spots import Finder, Name, Spot, flattened, path_of
from toolchain.cpp.files import UNITS
from toolchain.findings import NOTE_CHARS, clip
from toolchain.paths import suffix
from toolchain.profile import Site

LIST_CHARS = 4000  # These two keep one answer from crowding the conversation.
TEXT_CHARS = 10_000
MOST_OVERLOADS = 4  # Each may take a parse. With more, the asker chooses.
MOST_STRAYS = 500  # Files outside the database that are searched for the name.
FORWARD = re.compile(r"\b(?:class|struct) +(\w+) *;")


class Answer:
    def __init__(
        self, question: LookUp, server: Server, site: Site, readable: Callable[[str], bool]
    ) -> None:
        self._question, self._server, self._root = question, server, site.root
        self._finder = Finder(server, site, readable)
        self._name = Name.parse(question.symbol)
        self.quoted: dict[str, bytes] = {}  # The files whose source it has shown, as they were.

    def text(self, files: Sequence[str]) -> str:
        """`files` are all those of the project."""
        if self._question.query == "outline":
            return "\n".join([*self._outline(), *self._file_gaps()])
        self._server.await_index()
        gaps = [] if self._server.indexed.is_set() else [self._unfinished()]
        lines = self._about_symbol("so far" if gaps else "in the code that this build compiles")
        return "\n".join([*gaps, *lines, *self._file_gaps(), *self._strays(files)])

    def _about_symbol(self, scope: str) -> list[str]:
        query, finder = self._question.query, self._finder
        targets = finder.definitions(self._name, self._question.path, self._question.line)
        if not targets:
            return [
                f"No symbol {self._name} {scope}. For a local, give path and line; or use grep."
            ]
        listed = _within([finder.shown(target) for target in targets], LIST_CHARS)
        if query == "definition":
            return listed
        if len(targets) > MOST_OVERLOADS:
            return [f"{len(targets)} symbols match. Choose one by its path and line:", *listed]
        lines = []
        for target in targets:
            if query == "source":
                lines += _within(self._source(target), TEXT_CHARS // len(targets))
                continue
            found = self._overrides(target) if query == "overrides" else self._uses(target)
            noun = "direct overrides" if query == "overrides" else query
            count = f"{len(found)}{'+' * (len(found) >= MOST_REFERENCES)}"
            title = f"{noun} ({count})" if found else f"no {noun} {scope}"
            lines += [finder.shown(target, f"[{title}] ")]
            lines += _within([f"  {line}" for line in found], LIST_CHARS // len(targets))
        return lines

    def _overrides(self, target: Spot) -> list[str]:
        found = self._finder.spots(self._finder.ask_at("implementation", target, self._name))
        return [self._finder.shown(self._past_forward_declaration(spot)) for spot in found]

    def _past_forward_declaration(self, spot: Spot) -> Spot:
        """clangd gives a subclass by its first mention."""
        if forward := FORWARD.search(self._finder.text(spot)):
            return next(iter(self._finder.definitions(Name("", forward[1]), *spot[:2])), spot)
        return spot

    def _uses(self, target: Spot) -> list[str]:
        """Callers are references too, as the call hierarchy leaves out calls from lambdas."""
        finder, context = self._finder, {"includeDeclaration": False}
        spots = finder.spots(finder.ask_at("references", target, self._name, context=context))
        callers = self._callers(target) if self._question.query == "callers" else {}
        return [finder.shown(spot, callers.get(spot[:2], "")) for spot in spots]

    def _callers(self, target: Spot) -> dict[tuple[str, int], str]:
        labels = {}
        for item in self._finder.ask_at("prepareCallHierarchy", target, self._name):
            for call in self._server.ask("callHierarchy/incomingCalls", {"item": item}) or []:
                places = [{"uri": call["from"]["uri"], "range": at} for at in call["fromRanges"]]
                for spot in self._finder.spots(places):
                    labels[spot[:2]] = f"[in {call['from']['name']}] "
        return labels

    def _source(self, target: Spot) -> list[str]:
        lines, first, last = self._finder.lines(target.path), target.line, target.line
        for _, symbol in flattened(self._finder.ask("documentSymbol", target.path)):
            if symbol["selectionRange"]["start"]["line"] + 1 == target.line:
                first = min(first, symbol["range"]["start"]["line"] + 1)
                last = max(last, symbol["range"]["end"]["line"] + 1)
        while last < len(lines) and lines[last - 1].endswith("\\"):  # No outline has macros.
            last += 1
        if lines:
            self.quoted[target.path] = self._finder.contents[target.path]
        shown = enumerate(lines[first - 1 : last], first)
        return [f"{target.path}:", *(f"{number}|{line}" for number, line in shown)]

    def _outline(self) -> list[str]:
        lines = []
        for depth, symbol in flattened(self._finder.ask("documentSymbol", self._question.path)):
            first, last = (symbol["range"][end]["line"] + 1 for end in ("start", "end"))
            span = f"{first}-{last}" if last > first else first
            entry = clip(f"{symbol['name']} {symbol.get('detail', '')}".strip(), NOTE_CHARS)
            lines.append(f"{span}: {' ' * depth}{entry}")
        return _within(lines, TEXT_CHARS) or ["It declares nothing that this build compiles."]

    def _unfinished(self) -> str:
        return (
            f"[The index is unfinished ({self._server.progress or 'starting'}), so this may be "
            "incomplete. Ask again later, or use grep.]"
        )

    def _file_gaps(self) -> list[str]:
        path, gaps = self._question.path, []
        if self._is_stray(path):
            gaps.append(
                f"[{path} is not in the compile database, so its flags are guessed. "
                "Add it to the build, or use grep.]"
            )
        opened = {str(self._root / name): name for name in self._finder.opened}
        for uri, problem in self._server.missing_includes.copy().items():
            if name := opened.get(path_of(uri)):
                gaps.append(f"[{name} parses only in part: {problem}. Build first, or use grep.]")
        return gaps

    def _strays(self, files: Sequence[str]) -> list[str]:
        strays = [path for path in files if self._is_stray(path) and path != self._question.path]
        naming = [
            path
            for path in strays[:MOST_STRAYS]
            if self._name.columns(read_text(self._root / path))
        ]
        if not (unsearched := naming + strays[MOST_STRAYS:]):
            return []
        listed = clip(", ".join(unsearched), NOTE_CHARS)
        return [f"[Not in the compile database, and may have the name; use grep: {listed}]"]

    def _is_stray(self, path: str) -> bool:
        return suffix(path) in UNITS and path not in self._server.database


def _within(lines: list[str], room: int) -> list[str]:
    for count, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return [*lines[:count], f"[{len(lines) - count} more lines; use grep or read.]"]
    return lines
