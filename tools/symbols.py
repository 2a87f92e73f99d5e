"""The code tool."""

from pydantic import Field

from bus.messages.conversation import ToolOutput
from bus.messages.symbols import LookUp, Query
from tools import files
from tools.tool import Tool, ToolError, Workspace


class Code(Tool):
    """Look up a C++ symbol (`Router::match`) with clangd. path and line pick an overload;
    outline takes only path."""

    name = "code"
    query: Query
    symbol: str = ""
    path: str = ""
    line: int = Field(0, ge=0)

    @property
    def subject(self) -> str:
        return f"{self.query} {self.symbol or self.path}"

    @files.faults_explained()
    def run(self, workspace: Workspace) -> ToolOutput:
        if self.query != "outline" and not self.symbol.strip():
            raise ToolError(f"{self.query} needs a symbol.")
        if not self.path and (self.query == "outline" or self.line):
            raise ToolError("Give the path of a file too.")
        path = ""
        if self.path:
            if not (file := files.locate(workspace, self.path)).is_file():
                raise files.missing(workspace, file)
            path = files.name_of(workspace, file)
        asked = {**dict(self), "path": path, "confinement": workspace.confinement}
        return workspace.host.inquire(LookUp.model_validate(asked))
