"""Runs git, out of reach of the GIT_* variables and hooks that would redirect or extend it."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from persistence.atomic import put
from persistence.errors import StorageError

Pulse = Callable[[], object]  # Called often during long work; what it raises ends that work.
PULSE_SECONDS = 0.25
CONFIG_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
NO_HOOKS = ("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
WITHOUT_USER_CONFIG = {
    **dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"), os.devnull),
    "GIT_CONFIG_NOSYSTEM": "1",
}
AS_AIR = {
    f"GIT_{who}_{what}": "air" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


def no_pulse() -> None:
    """For a caller whom nobody watches."""


@dataclass(frozen=True)
class Git:
    store: Path  # The repository's .git: a folder, or a file that points to one.
    tree: Path
    pulse: Pulse
    env: Mapping[str, str] = field(default_factory=dict)
    lock: int | None = None  # Git inherits it, so the lock lasts as long as git even if we die.

    def __call__(
        self, *arguments: str, feed: bytes | Path = b"", into: Path | None = None
    ) -> bytes:
        """Its output, unless that goes `into` a file."""
        # Files, not pipes: git writes a long listing 4 KB at a time, and each would wake us.
        with (
            feed.open("rb") if isinstance(feed, Path) else tempfile.TemporaryFile() as source,
            into.open("wb") if into else tempfile.TemporaryFile() as sink,
        ):
            if isinstance(feed, bytes):
                source.write(feed)
                source.seek(0)
            with self._start(arguments, source.fileno(), sink.fileno()) as process:
                errors = self._await(process)
            if process.returncode:
                reason = " ".join(errors.decode(errors="replace").split())[-300:]
                raise StorageError(
                    f"git {arguments[0]} failed in {self.tree}: {reason or process.returncode}. "
                    f"Check the free space and the permissions there and in {self.store}."
                )
            sink.seek(0)
            return b"" if into else sink.read()

    def _start(self, arguments: tuple[str, ...], source: int, sink: int) -> subprocess.Popen[bytes]:
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name in CONFIG_VARIABLES
        }
        place = {"GIT_DIR": str(self.store), "GIT_WORK_TREE": str(self.tree)}
        try:
            return subprocess.Popen(
                ["git", "--literal-pathspecs", *NO_HOOKS, *arguments],
                cwd=self.tree,
                env={**inherited, **place, **self.env},
                stdin=source,
                stdout=sink,
                stderr=subprocess.PIPE,
                pass_fds=() if self.lock is None else (self.lock,),
            )
        except OSError as error:
            raise StorageError(f"Cannot run git ({error}). Is it installed?") from error

    def _await(self, process: subprocess.Popen[bytes]) -> bytes:
        """Its standard error, once it has ended."""
        try:
            while True:
                try:
                    return process.communicate(timeout=PULSE_SECONDS)[1]
                except subprocess.TimeoutExpired:
                    self.pulse()
        finally:
            process.terminate()  # Does nothing unless the pulse raised.


def create_repository(store: Path) -> None:
    """What `git init` does, without a process or the user's templates."""
    for folder in ("objects", "refs", "info"):
        (store / folder).mkdir(parents=True, exist_ok=True)
    put(store / "HEAD", "ref: refs/heads/main\n")


def split(listing: bytes) -> list[bytes]:
    return listing.split(b"\0")[:-1]


def joined(paths: Iterable[bytes]) -> bytes:
    return b"".join(path + b"\0" for path in paths)
