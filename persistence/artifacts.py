"""Big content, in files that are named by its hash."""

import hashlib
import os
import re
from pathlib import Path

from bus.messages.evidence import Artifact
from persistence.atomic import PRIVATE, write_whole


class Artifacts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keep(self, content: bytes, summary: str) -> Artifact:
        name = hashlib.sha256(content).hexdigest()
        if not (self.folder / name).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            write_whole(self.folder / name, content, PRIVATE, durable=True)
        return Artifact(hash=name, size=len(content), summary=summary)

    def keep_latest(self, count: int) -> None:
        for path in sorted(self.folder.glob("*"), key=os.path.getmtime)[:-count]:
            path.unlink(missing_ok=True)

    def open(self, prefix: str) -> bytes | None:
        if not re.fullmatch(r"[0-9a-f]{8,64}", prefix):
            return None
        return next((path.read_bytes() for path in self.folder.glob(f"{prefix}*")), None)
