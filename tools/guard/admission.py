"""The one guard that every tool call of every role passes."""

from dataclasses import dataclass

from bus.messages.policy import Confinement
from tools.tool import Arguments, Workspace


@dataclass(frozen=True)
class Clearance:
    confinement: Confinement
    writes: bool  # It may change the tree, so a checkpoint must surround it.


def admit(call: Arguments, role: str, workspace: Workspace) -> Clearance:
    """May ask the user. Raises `ToolError`, with words for the model, if the call may not run."""
    return Clearance(Confinement(sandboxed=False), call.writes)
