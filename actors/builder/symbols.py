"""The builder's one clangd, which all workers share, one question at a time."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from actors.builder.workshop import Workshop
from bus.messages.conversation import ToolOutput
from bus.messages.symbols import LookUp
from persistence.git import split
from persistence.settings.permissions import load_policy
from toolchain.cpp import database
from toolchain.cpp.clangd.answers import Answer
from toolchain.cpp.clangd.connection import POLL_SECONDS
from toolchain.cpp.clangd.server import Server, find_clangd
from toolchain.cpp.files import is_code
from toolchain.cpp.profile import system_of
from toolchain.profile import Unavailable
from tools.files import digest
from tools.guard.paths import may_show
from tools.host import Interrupted
from tools.runner import plain_wait
from tools.sandbox.runners import Runners

IDLE_SECONDS = 600  # Then its memory is given back. The index stays on disk.


class _Running:
    """It has a sandbox and a thread of its own, as a workshop lasts for only one command."""

    def __init__(self, workshop: Workshop, units: database.Database, tree: str) -> None:
        self.server, self.tree = Server(workshop.site, units), tree
        self.confinement, self._root = workshop.confinement, workshop.project.root
        self._used_at, self._stopping = time.monotonic(), False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def suits(self, workshop: Workshop) -> bool:
        return (self._root, self.confinement) == (workshop.project.root, workshop.confinement)

    def lend(self, workshop: Workshop) -> Server:
        def pulse() -> None:
            self._used_at = time.monotonic()
            workshop.snapshots.git.pulse()

        self.server.pulse = pulse
        return self.server

    def stop(self) -> None:
        self._stopping = True
        self._thread.join()
        self.server.connection.close()

    def _serve(self) -> None:
        with suppress(Interrupted), Runners(self._root, self._wait) as runners:
            self.server.serve(runners.get(self.confinement))

    def _wait(self, fds: Sequence[int], timeout: float | None) -> list[int]:
        idle = self.server.indexed.is_set() and time.monotonic() - self._used_at > IDLE_SECONDS
        if self._stopping or idle:
            raise Interrupted
        return plain_wait(fds, POLL_SECONDS)


class _Shared:
    def __init__(self) -> None:
        self.turn = threading.Lock()
        self._running: _Running | None = None

    def server_for(self, tree: str, workshop: Workshop) -> Server:
        """clangd indexes edited files only at its start, so an edit to code starts it anew."""
        find_clangd()
        old = self._running
        if old and old.suits(workshop) and _is_current(old, tree, workshop):
            old.tree = tree
            return old.lend(workshop)
        self.stop()
        self._running = _Running(workshop, compile_database(workshop), tree)
        server = self._running.lend(workshop)
        server.begin()
        return server

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            running.stop()


_shared = _Shared()


def answer(inquiry: LookUp, workshop: Workshop) -> ToolOutput:
    root = workshop.project.root
    readable = partial(may_show, load_policy(workshop.project), root)  # We are not in the sandbox.
    if inquiry.path and not readable(inquiry.path):
        return ToolOutput(text=f"{inquiry.path} is not open to this tool. Try read.", is_error=True)
    while not _shared.turn.acquire(timeout=POLL_SECONDS):
        workshop.snapshots.git.pulse()
    keep = False  # After any failure, a message may be half sent or still unanswered.
    try:
        tree = workshop.snapshots.take()
        server = _shared.server_for(tree, workshop)
        reply = Answer(inquiry, server, workshop.site, readable)
        text = reply.text(files_of(tree, workshop))
        seen = {path: digest(content) for path, content in reply.quoted.items()}
        keep = not server.is_bloated()
        return ToolOutput(text=text, seen=seen)
    except (Unavailable, OSError) as error:
        return ToolOutput(text=f"Cannot look it up: {error} For now, use grep.", is_error=True)
    finally:
        if not keep:
            _shared.stop()
        _shared.turn.release()


def compile_database(workshop: Workshop) -> database.Database:
    with workshop.locked_tree("build"):
        return database.read_database(workshop.site, system_of(workshop.site, workshop.parts))


def files_of(tree: str, workshop: Workshop) -> list[str]:
    listing = workshop.snapshots.git("ls-tree", "-rz", "--name-only", tree)
    return [path.decode(errors="replace") for path in split(listing)]


def _is_current(running: _Running, tree: str, workshop: Workshop) -> bool:
    if running.server.connection.ended.is_set() or running.server.missing_includes:
        return False  # A build may have generated the missing header since.
    if tree == running.tree:
        return True
    if not workshop.snapshots.holds(running.tree):
        return False
    if any(is_code(change.path) for change in workshop.snapshots.changes(running.tree, tree)):
        return False
    return compile_database(workshop) == running.server.database
