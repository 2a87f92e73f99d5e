"""The formats of air's SQLite files, and the way from an older one to the latest."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import apsw

from persistence.errors import StorageError


@dataclass(frozen=True)
class Schema:
    """Script N makes format N of the one before. A new format is a new script, never an edit."""

    package: str
    scripts: Sequence[str]

    @property
    def latest(self) -> int:
        return len(self.scripts)

    def format_of(self, db: apsw.Connection) -> int:
        """0 for an empty file. A newer one is refused."""
        found: int = db.pragma("user_version")
        if found > self.latest:
            raise StorageError(
                f"{db.filename} has format {found}, and this air reads up to {self.latest}. "
                "Upgrade air."
            )
        return found

    def upgrade(self, db: apsw.Connection) -> None:
        """All the way or not at all, and only once a copy is on the disk."""
        if self.format_of(db) == self.latest:
            return
        db.execute("BEGIN IMMEDIATE")
        try:
            found = self.format_of(db)  # Another process may have been quicker.
            if 0 < found < self.latest:
                _back_up(Path(db.filename), found)
            for script in self.scripts[found:]:
                db.execute(files(self.package).joinpath(script).read_text()).fetchall()
            db.execute(f"PRAGMA user_version = {self.latest}; COMMIT")
        except (apsw.SQLError, apsw.ConstraintError) as error:
            raise StorageError(
                f"Cannot bring {db.filename} to format {self.latest} ({error}). It is unchanged, "
                "so the air that wrote it can still use it."
            ) from error
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")


def _back_up(path: Path, found: int) -> None:
    draft = path.with_name(f"{path.name}.draft")
    draft.unlink(missing_ok=True)  # Left by a kill.
    draft.touch(mode=0o600)
    try:
        # The upgrading connection holds the lock, and cannot copy from inside its transaction.
        with closing(apsw.Connection(str(path), apsw.SQLITE_OPEN_READONLY)) as reader:
            reader.execute("VACUUM INTO ?", (str(draft),))
        with draft.open("rb") as copy:
            os.fsync(copy.fileno())
        draft.replace(path.with_name(f"{path.name}.format-{found}"))
    finally:
        draft.unlink(missing_ok=True)
