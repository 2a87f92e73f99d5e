"""Holds a claim's source against what the researcher can have seen."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bus.messages.task import Claim

URL = re.compile(r"https?://[^\s<>`]+", re.IGNORECASE)
PLACE = re.compile(r"(:|#L)\d.*| \(.*")  # What follows a path: its lines, or a remark.


@dataclass(frozen=True)
class Sources:
    root: Path
    fetched: Collection[str]
    commands: Collection[str]

    def checked(self, claim: Claim) -> Claim:
        """A source that cannot be confirmed is memory, whatever level the model gave it."""
        if self._confirm(claim.source.strip("` \n")):
            return claim
        return claim.model_copy(update={"level": "L4", "speculative": True})

    def _confirm(self, source: str) -> bool:
        if source.startswith("$ "):
            command = source[2:].strip()
            return any(command in ran for ran in self.commands)
        if urls := URL.findall(source):
            return all(map(self._was_fetched, urls))
        paths = [part for part in re.split(r"[,;] +", source) if not re.fullmatch(r"[\d-]+", part)]
        files = [self.root / PLACE.sub("", path).strip("`") for path in paths]
        return bool(files) and all(map(os.path.isfile, files))

    def _was_fetched(self, url: str) -> bool:
        return _page(url) in map(_page, self.fetched)


def _page(url: str) -> str:
    return url.partition("#")[0].rstrip("/.,;)")
