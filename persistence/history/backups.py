"""Backups of files outside the project: one commit for each, in `.air/local/backups`."""

import json
import os
import re
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from persistence.errors import StorageError
from persistence.git import AS_AIR, WITHOUT_USER_CONFIG, Git, create_repository, joined, no_pulse
from persistence.history.states import ABSENT, State, put_back, state_of
from persistence.layout import Project
from persistence.local import prepare_local
from persistence.locks import locked, patiently


@dataclass(frozen=True)
class Backup:
    """What a file was until `time`. It is the last line of its commit's message."""

    path: str
    state: str
    time: float
    session: str
    role: str
    reason: str

    @property
    def existed(self) -> bool:
        return State.parse(self.state) != ABSENT


class Backups:
    def __init__(self, project: Project) -> None:
        self._project, folder = project, project.backups
        self._git = Git(folder / ".git", folder, no_pulse, WITHOUT_USER_CONFIG | AS_AIR)

    def save(self, file: Path, session: str, role: str, reason: str) -> None:
        try:
            if not self._git.store.exists():
                prepare_local(self._project)
                self._git.tree.mkdir(mode=0o700, exist_ok=True)
            turn = self._project.locks / "backups.lock"
            with locked(turn, patiently()) as lock:
                create_repository(self._git.store)
                state = str(state_of(file, self._git))
                backup = Backup(str(file), state, time.time(), session, role, reason)
                self._commit(replace(self._git, lock=lock), backup)
        except OSError as error:
            raise StorageError(
                f"Cannot back up {file} ({error}). Check the free space and the permissions."
            ) from error

    def all(self) -> list[Backup]:
        """The oldest comes first."""
        if not self._git.store.exists():
            return []
        lines = self._git("log", "--all", "--reverse", "--format=%b").splitlines()
        return [Backup(**json.loads(line)) for line in lines if line]

    def restore(self, backup: Backup) -> bool:
        """False if the file is that already. What it replaces is backed up first."""
        file, state = Path(backup.path), State.parse(backup.state)
        if state_of(file) == state:
            return False
        self.save(file, "", "user", "air restore")
        put_back(self._git, file, state)
        return True

    def _commit(self, git: Git, backup: Backup) -> None:
        for stale in ("index.lock", "HEAD.lock", "refs/heads/main.lock"):  # Left by a kill.
            (git.store / stale).unlink(missing_ok=True)
        state = State.parse(backup.state)
        # Git skips a path with `.git` in it, and would then hold nothing of the file.
        name = re.sub(rb"(?i)/(?=\.git|git~1)", b"/_", os.fsencode(backup.path)).lstrip(b"/")
        git("update-index", "-z", "--index-info", feed=joined([state.index_entry(name)]))
        head = git("rev-list", "--all", "-1").decode().split()
        subject = " ".join(f"{backup.session} {backup.role}: {backup.reason}".split())
        message = f"{subject}\n\n{json.dumps(asdict(backup))}\n".encode(errors="replace")
        tree = git("write-tree").decode().strip()
        commit = git("commit-tree", tree, *(f"-p{parent}" for parent in head), feed=message)
        git("update-ref", "HEAD", commit.decode().strip())
