"""The analyze tool."""

from bus.messages.analysis import RunAnalysis
from bus.messages.conversation import ToolOutput
from tools.tool import Tool, Workspace


class Analyze(Tool):
    """Run static analysis on what changed."""

    name = "analyze"

    def run(self, workspace: Workspace) -> ToolOutput:
        return workspace.host.inquire(RunAnalysis(confinement=workspace.confinement))
