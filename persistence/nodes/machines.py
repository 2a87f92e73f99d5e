"""The machines that config.yaml names, and the command that starts air on one."""

import hashlib
import os
import shlex
import sys
from functools import cache
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, PositiveFloat, model_validator

PACKAGES = ("actors", "bus", "persistence", "toolchain", "tools", "ui")
NOT_INSTALLED = 127
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}"  # A counted \w takes 4 MB in pydantic.
DESTINATION = r"[^\s-]\S*"
# The cluster has no terminal, so ssh must fail rather than ask. Nothing of ours is forwarded.
SSH = ("ssh", "-T", "-a", "-x", "-o", "BatchMode=yes", "-o", "ConnectTimeout=15")


class Node(BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True):
    ssh: str = Field(default="", pattern=f"^({DESTINATION})?$")  # A destination, as ssh takes it.
    launch: list[str] = []  # Any command that runs its arguments somewhere.
    ticket: str = Field(default="", pattern=f"^({NAME})?$")  # Set for a standing node: its name.
    air: str = ""  # The program's path there.
    patience: PositiveFloat = 30  # Seconds that a break in the link may last.

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, (self.ssh, self.launch, self.ticket))) != 1:
            raise ValueError("give either `ssh` or `launch`")
        return self

    @property
    def way(self) -> str:
        return f"ssh {self.ssh}" if self.ssh else shlex.join(self.launch) or "ticket"

    def running(self, script: str) -> list[str]:
        """The command that runs a shell script there."""
        words = ["sh", "-c", script]
        return [*SSH, self.ssh, shlex.join(words)] if self.ssh else [*self.launch, *words]

    def air_command(self, *arguments: str) -> list[str]:
        """What `air node install` has put there, or ours on a shared disk, or any on its PATH."""
        if self.ticket:
            bridge = [sys.executable, "-P", "-E", "-m", "actors.nodes.bridge"]
            return [*bridge, self.ticket, *arguments]
        installed = f'"${{AIR_HOME:-$HOME/.air}}"/node/{version()}/bin/air'
        ours = shlex.quote(str(Path(sys.executable).with_name("air")))
        places = [shlex.quote(self.air)] if self.air else [installed, ours, "air"]
        run = f'command -v "$air" >/dev/null && exec "$air" {shlex.join(arguments)}'
        return self.running(f"for air in {' '.join(places)}; do {run}; done; exit {NOT_INSTALLED}")


@cache
def version() -> str:
    """A digest of air's own files. Two builds with one release number may still differ."""
    top, digest = Path(__file__).parents[2], hashlib.sha256()
    for package in PACKAGES:
        for folder, inner, names in os.walk(top / package):
            inner[:] = sorted(set(inner) - {"__pycache__", "demo"})
            for name in sorted(name for name in names if name.endswith((".py", ".md", ".sql"))):
                digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()[:12]
