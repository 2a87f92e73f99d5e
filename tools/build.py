"""The build and test tools."""

from collections.abc import Iterable

from pydantic import Field

from bus.messages.conversation import ToolOutput
from bus.messages.evidence import Diagnostic
from toolchain.report import render_build, render_tests
from tools.tool import Tool, Workspace


class Build(Tool):
    """Configure and build the project, and get the errors in short. Use this, not shell."""

    name = "build"
    writes = True
    target: str = Field("", description="Default: everything")

    def run(self, workspace: Workspace) -> ToolOutput:
        result = workspace.host.build(self.target)
        green = result.status == "passed"
        return ToolOutput(
            text=render_build(result),
            is_error=not green,
            artifact=result.log,
            signatures=[] if green else _signatures(result.diagnostics),
        )


class Test(Tool):
    """Build, then run the tests, and get the failures in short. Use this, not shell."""

    name = "test"
    writes = True
    filter: str = Field("", description="Regex on test names. Default: all")

    def run(self, workspace: Workspace) -> ToolOutput:
        result = workspace.host.test(self.filter)
        failures = [d for case in result.cases if case.status == "failed" for d in case.diagnostics]
        return ToolOutput(
            text=render_tests(result),
            is_error=not result.green,
            artifact=result.log or result.build.log,
            signatures=[] if result.green else _signatures([*result.build.diagnostics, *failures]),
        )


def _signatures(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """Never empty, which would mean green."""
    return [d.signature for d in diagnostics if d.severity == "error"] or ["nothing ran"]
