"""Where things live in ~/.air and in a project's .air."""

import fcntl
import hashlib
import os
import secrets
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from persistence.errors import ConfigError

PROJECT_FILE = ".air/shared/project.json"
GOALS = ".air/shared/plan/goals"  # Written by air as the work goes, and so in no snapshot.
# Environments and caches: part of one is worse than none, and they point at the checkout.
INSTALLED_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
ORIGIN_LINK = ".origin"  # Beside a worktree; it leads to the checkout.


def home() -> Path:
    return Path(os.environ.get("AIR_HOME") or "~/.air").expanduser().absolute()


@dataclass(frozen=True)
class Session:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def database(self) -> Path:
        return self.folder / "session.db"

    @property
    def artifacts(self) -> Path:
        return self.folder / "artifacts"

    @property
    def bookmark(self) -> Path:
        return self.folder / "main.bookmark"

    @property
    def lock(self) -> Path:
        """Held by the session's supervisor, and touched when that starts."""
        return self.folder / "lock"

    @property
    def is_running(self) -> bool:
        try:
            with self.lock.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, FileNotFoundError) as error:
            return isinstance(error, BlockingIOError)
        return False

    @property
    def sockets(self) -> Path:
        """A link to the running cluster's sockets, whose own path has to be short."""
        return self.folder / "sockets"

    @property
    def was_killed(self) -> bool:
        """A supervisor that ends in any other way removes the link."""
        return self.sockets.is_symlink() and not self.is_running

    @property
    def log(self) -> Path:
        return self.folder / "cluster.log"


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def around(cls, start: Path, has_build: Callable[[Path], bool]) -> "Project":
        """The nearest folder that air or git knows as a project, or else `start` itself.

        In a repository with no build at its root, it is the topmost build above `start`.
        """
        start = start.resolve()
        way = [start, *start.parents]
        for height, folder in enumerate(way):
            # Dotfiles are nobody's project, and in a folder such as /tmp anybody can leave a mark.
            if folder == Path.home() or folder.stat().st_mode & stat.S_ISVTX:
                break
            if any((folder / mark).exists() for mark in (".air/local", ".air/shared", ".git")):
                return cls(next(filter(has_build, way[height::-1]), folder))
        return cls(start)

    @property
    def shared(self) -> Path:
        return self.root / ".air/shared"

    @property
    def local(self) -> Path:
        return self.root / ".air/local"

    @property
    def build_root(self) -> Path:
        """Beside `local`, which is a repository: a build's `git describe` must find the user's."""
        return self.root / ".air/build"

    @property
    def locks(self) -> Path:
        return self.local / "locks"

    @property
    def checkpoints(self) -> Path:
        return self.local / "checkpoints.db"

    @property
    def backups(self) -> Path:
        return self.local / "backups"

    @property
    def workspaces(self) -> Path:
        """For other copies of the tree: inside the project, a recursive glob would compile them."""
        return home() / "workspaces" / hashlib.sha256(bytes(self.root)).hexdigest()[:12]

    @property
    def is_mirror(self) -> bool:
        """It is what a node keeps of a project on another machine."""
        return self.root.is_relative_to((home() / "mirrors").resolve())

    def worktree(self, number: int) -> "Project":
        """0 is the checkout itself. Some projects take their target's name from their folder's."""
        if not number:
            return self
        return Project(Path(os.path.realpath(self.workspaces), str(number), self.root.name))

    @property
    def origin(self) -> "Project":
        """The user's checkout: this project itself, unless it is a worktree."""
        slot = self.root.parent
        if not (slot.name.isdecimal() and (slot / ORIGIN_LINK).is_symlink()):
            return self
        checkout = Project((slot / ORIGIN_LINK).readlink())
        return checkout if checkout.worktree(int(slot.name)) == self else self

    def sessions(self) -> list[Session]:
        """The one that was started last comes first."""
        locks = self.local.glob("sessions/*/lock")
        return [Session(lock.parent) for lock in sorted(locks, key=os.path.getmtime, reverse=True)]

    def session(self, prefix: str | None = None) -> Session:
        found = [session for session in self.sessions() if session.id.startswith(prefix or "")]
        if not found:
            what = f"no session {prefix}" if prefix else "no session yet"
            raise ConfigError(f"{self.root} has {what}. See `air sessions`, or start one.")
        if prefix and len(found) > 1:
            raise ConfigError(f"{len(found)} sessions start with {prefix}. Give more of the id.")
        return found[0]

    def session_named(self, id: str) -> Session:
        return Session(self.local / "sessions" / id)

    def new_session(self) -> Session:
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        session = self.session_named(name)
        session.folder.mkdir(mode=0o700, parents=True)
        return session
