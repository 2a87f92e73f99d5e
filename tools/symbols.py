"""The code tool."""

from bus.messages.conversation import ToolOutput
from bus.messages.symbols import LookUp
from tools.tool import Tool, Workspace


class Code(Tool):
    """Look a symbol up."""

    name = "code"

    def run(self, workspace: Workspace) -> ToolOutput:
        return workspace.host.inquire(LookUp(confinement=workspace.confinement))
