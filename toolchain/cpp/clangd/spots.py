"""Finds the places that a symbol's name stands for, and reads the lines there."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from persistence.text import each_line, text_of
from toolchain.cpp.clangd.server import Server
from toolchain.findings import SOURCE_CHARS, Tree, clip
from toolchain.profile import Site

CONSTRUCTOR = 9  # The kind of symbol. Destructors have it too.
ARGUMENTS = re.compile(r"<[^<>]*>")
OPERATOR = re.compile(r"\boperator\b\s*(\(\)|[^(]+)")


class Spot(NamedTuple):
    path: str  # Relative for a file of the project.
    line: int  # From 1.
    column: int = 0


class Name(NamedTuple):
    scope: str
    last: str

    @classmethod
    def parse(cls, written: str) -> "Name":
        """Without its template arguments, parameters and return type."""
        operator = OPERATOR.search(written)
        text = written[: operator.start()] + "operator" if operator else written
        while ARGUMENTS.search(text):
            text = ARGUMENTS.sub("", text)
        text = re.split(r"[\s*&]", text.partition("(")[0].strip())[-1]
        scope, _, last = text.removeprefix("::").rpartition("::")
        if operator:
            last += " " * operator[1][0].isalpha() + operator[1].strip()
        return cls(scope, last)

    def __str__(self) -> str:
        return f"{self.scope}::{self.last}".removeprefix("::")

    def columns(self, line: str) -> list[int]:
        word = "operator" if OPERATOR.match(self.last) else re.escape(self.last)
        return [match.start() for match in re.finditer(rf"(?<!\w){word}(?!\w)", line)]


class Finder:
    def __init__(self, server: Server, site: Site, readable: Callable[[str], bool]) -> None:
        self._server, self._root, self._readable = server, site.root, readable
        self._tree = Tree(site.root, site.build_root)
        self._lines: dict[str, list[str]] = {}
        self.contents: dict[str, bytes] = {}  # What those lines were read from.
        self.opened: set[str] = set()

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            if self._readable(path) and (file := self._root / path).is_file():
                self.contents[path] = file.read_bytes()
            self._lines[path] = list(each_line(text_of(self.contents.get(path))))
        return self._lines[path]

    def text(self, spot: Spot) -> str:
        return "".join(self.lines(spot.path)[spot.line - 1 : spot.line])

    def shown(self, spot: Spot, label: str = "") -> str:
        return f"{spot.path}:{spot.line}: {label}{clip(self.text(spot).strip(), SOURCE_CHARS)}"

    def spots(self, locations: list[Any]) -> list[Spot]:
        """One for each line, the project's own first."""
        found = {}
        for location in locations:
            start = location["range"]["start"]
            if place := self._tree.place(path_of(location["uri"]), start["line"] + 1):
                found[place] = Spot(*place, start["character"])
        return sorted(found.values(), key=lambda spot: (spot.path[0] in "./", spot))

    def ask(self, method: str, path: str, **params: object) -> Any:
        self.opened.add(path)
        return self._server.ask_about(method, self._root / path, **params)

    def ask_at(self, method: str, spot: Spot, name: Name, **params: object) -> Any:
        # The index counts columns in the file's own encoding, and we in the decoded text.
        columns = name.columns(self.text(spot))
        column = min(columns, key=lambda at: abs(at - spot.column), default=spot.column)
        position = {"line": spot.line - 1, "character": column}
        return self.ask(method, spot.path, position=position, **params)

    def definitions(self, name: Name, path: str, line: int) -> list[Spot]:
        """Or the declaration, of a symbol that has no definition in the index."""
        known = self._indexed(name)
        here = Spot(path, line)
        if line and name.columns(self.text(here)):
            if exact := [spot for spot in known if spot[:2] == here[:2]]:
                return exact
            return self.spots(self.ask_at("definition", here, name)) or known
        if path and not known:
            return self._in_outline(self.ask("documentSymbol", path), name, path)
        own = [spot for spot in known if not Path(spot.path).is_absolute()]
        return [spot for spot in known if spot.path == path] or own or known

    def _indexed(self, name: Name) -> list[Spot]:
        symbols = self._server.ask("workspace/symbol", {"query": str(name)}) or []
        if name.scope.rpartition("::")[2] != name.last:  # `Box` is the class, unlike `Box::Box`.
            symbols = [s for s in symbols if s["kind"] != CONSTRUCTOR or "~" in s["name"]]
        named = ((Name.parse(f"{s['containerName']}::{s['name']}"), s) for s in symbols)
        return self.spots([s["location"] for full, s in named if f"::{full}".endswith(f"::{name}")])

    def _in_outline(self, symbols: list[Any], name: Name, path: str) -> list[Spot]:
        starts = (
            symbol["selectionRange"]["start"]
            for _, symbol in flattened(symbols)
            if Name.parse(symbol["name"]).last == name.last
        )
        return [Spot(path, start["line"] + 1, start["character"]) for start in starts]


def path_of(uri: str) -> str:
    return unquote(urlsplit(uri).path)


def flattened(symbols: list[Any], depth: int = 0) -> list[tuple[int, Any]]:
    return [
        entry
        for symbol in symbols
        for entry in ((depth, symbol), *flattened(symbol.get("children", []), depth + 1))
    ]
