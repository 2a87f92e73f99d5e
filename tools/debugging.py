"""The debug tool."""

from bus.messages.conversation import ToolOutput
from bus.messages.debugging import Investigate
from tools.tool import Tool, Workspace


class Debug(Tool):
    """Investigate a failure."""

    name = "debug"
    recovery = "never"
    writes = True

    def run(self, workspace: Workspace) -> ToolOutput:
        return workspace.host.inquire(Investigate(confinement=workspace.confinement))
