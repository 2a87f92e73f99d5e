"""What a job may do. The front end reads it from the user's files, and it travels with the job."""

from typing import Literal

from bus.messages.base import Data

Mode = Literal["read-only", "ask", "auto", "trusted"]
Action = Literal["allow", "ask", "deny"]


class Rule(Data):
    action: Action
    tool: str = "*"
    pattern: str = "*"


class Grants(Data):
    """Openings in the sandbox."""

    network: bool = False
    sockets: list[str] = []
    devices: list[str] = []
    writable: list[str] = []
    env: list[str] = []  # Secret-named variables that commands get all the same.

    def __add__(self, other: "Grants") -> "Grants":
        lists = {name: [*mine, *getattr(other, name)] for name, mine in self if name != "network"}
        return Grants(network=self.network or other.network, **lists)


class Amendment(Data):
    """What an answer of "always" adds to the policy."""

    rules: list[Rule] = []
    build_grants: Grants = Grants()
    covers_job: bool = False  # A plain yes adds it too, but only until the job ends.


class Policy(Data):
    mode: Mode = "auto"
    rules: list[Rule] = []  # The last that matches wins.
    restrictions: list[Rule] = []  # An untrusted project's own, which can only tighten.
    grants: Grants = Grants()  # For every command.
    build_grants: Grants = Grants()  # For builds and tests, on top of those.
    project: str = ""  # The root of the one that it was read for, and that "always" is kept for.
    project_trusted: bool = False
    issued: float | None = None  # When it was read. Files made since are the job's own to delete.

    def amended(self, amendment: Amendment) -> "Policy":
        """The rules that the user has written come later, and so outrank it."""
        rules, grants = [*amendment.rules, *self.rules], self.build_grants + amendment.build_grants
        return self.model_copy(update={"rules": rules, "build_grants": grants})


class Confinement(Data):
    """How one command or build is run."""

    sandboxed: bool = True
    read_only: bool = False  # The workspace too.
    readable: list[str] = []  # Places that are otherwise hidden.
    grants: Grants = Grants()
