"""One bounded clangd, for the tree as it was at its start: its index and its open files."""

import shutil
import threading
import time
from pathlib import Path
from typing import Any

from persistence.text import read_text
from toolchain.cpp.clangd.connection import POLL_SECONDS, Connection, Pulse
from toolchain.cpp.database import Database, own_folder, save
from toolchain.profile import Runner, Site, Unavailable

MOST_JOBS = 4  # Each takes as much memory as a compiler.
OPEN_FILES = 3  # Each holds a syntax tree and a precompiled header.
MOST_REFERENCES = 1000
MEMORY_BYTES = 2 * 2**30  # Above this, by its own count, it is not kept for the next question.
INDEX_SECONDS = 30  # After this, an answer from part of the index is better than none.
OPTIONS = (
    "--background-index",
    "--clang-tidy=false",
    "--enable-config=false",  # A .clangd file could switch the index off, or move it.
    "--pch-storage=disk",
    "--limit-results=500",
    f"--limit-references={MOST_REFERENCES}",
    "--log=error",
)
CAPABILITIES = {
    "offsetEncoding": ["utf-32"],  # Columns then count as Python's strings do.
    "window": {"workDoneProgress": True, "implicitWorkDoneProgressCreate": True},
    "textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": True}},
}


def find_clangd() -> str:
    if program := shutil.which("clangd"):
        return program
    raise Unavailable("clangd is not on PATH. The user can install it, as `apt install clangd`.")


class Server:
    def __init__(self, site: Site, database: Database) -> None:
        # clangd keeps its index beside the database, whose original may be in the user's tree.
        folder = own_folder(site, "clangd")
        save(list(database.values()), folder)
        jobs = f"-j={min(site.jobs, MOST_JOBS)}"
        self._argv = [find_clangd(), *OPTIONS, jobs, f"--compile-commands-dir={folder}"]
        self.database, self.folder = database, folder
        self.pulse: Pulse = lambda: None  # That of whoever is asking.
        self.progress = ""
        self.indexed = threading.Event()
        self.missing_includes: dict[str, str] = {}  # By the URI of an open file.
        self._open: list[Path] = []
        self.connection = Connection(folder, self._notified)

    def serve(self, runner: Runner) -> None:
        self.connection.serve(self._argv, runner)

    def begin(self) -> None:
        self.ask("initialize", {"processId": None, "rootUri": None, "capabilities": CAPABILITIES})
        self._notify("initialized", {})
        # It reads the database when a file is first opened, and an empty one costs nothing.
        self._show(self.folder / "empty.cpp")

    def await_index(self) -> None:
        deadline = time.monotonic() + INDEX_SECONDS
        while not self.indexed.wait(POLL_SECONDS) and time.monotonic() < deadline:
            self.connection.check(self.pulse)

    def is_bloated(self) -> bool:
        return bool(self.ask("$/memoryUsage", None)["_total"] > MEMORY_BYTES)

    def ask(self, method: str, params: object) -> Any:
        return self.connection.ask(method, params, self.pulse)

    def ask_about(self, method: str, file: Path, **params: object) -> Any:
        self._show(file)
        document = {"textDocument": {"uri": file.as_uri()}}
        return self.ask(f"textDocument/{method}", document | params) or []

    def _show(self, file: Path) -> None:
        if file in self._open:
            return
        if len(self._open) == OPEN_FILES:
            oldest = {"uri": self._open.pop(0).as_uri()}
            self._notify("textDocument/didClose", {"textDocument": oldest})
        self._open.append(file)
        document = {"uri": file.as_uri(), "languageId": "cpp", "text": read_text(file)}
        self._notify("textDocument/didOpen", {"textDocument": document})

    def _notify(self, method: str, params: object) -> None:
        self.connection.notify(method, params, self.pulse)

    def _notified(self, method: str, params: Any) -> None:
        if method == "$/progress":
            self.progress = params["value"].get("message", "")
            if params["value"]["kind"] == "end":
                self.indexed.set()
        elif method == "textDocument/publishDiagnostics":
            for found in params["diagnostics"]:
                if found.get("code") == "pp_file_not_found":
                    self.missing_includes[params["uri"]] = found["message"].partition("\n")[0]
