"""The analyze tool."""

from bus.messages.analysis import RunAnalysis
from bus.messages.conversation import ToolOutput
from tools.tool import Tool, Workspace


class Analyze(Tool):
    """New static-analysis findings in what changed."""

    name = "analyze"
    paths: list[str] = []

    @property
    def subject(self) -> str:
        return " ".join(self.paths)

    def run(self, workspace: Workspace) -> ToolOutput:
        host, confinement = workspace.host, workspace.confinement
        return host.inquire(
            RunAnalysis(confinement=confinement, paths=self.paths, start_tree=host.start_tree)
        )
