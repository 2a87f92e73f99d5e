"""The build and test tools."""

from collections.abc import Iterable

from pydantic import Field

from bus.messages.conversation import ToolOutput
from bus.messages.evidence import BuildResult, Diagnostic, TestResult
from toolchain.report import render_build, render_tests
from tools.tool import Tool, Workspace


class Build(Tool):
    """Configure and build the project, and get the errors in short. Use this, not shell."""

    name = "build"
    writes = True
    target: str = Field("", description="Default: everything")

    def run(self, workspace: Workspace) -> ToolOutput:
        return build_output(workspace.host.build(self.target, workspace.confinement))


class Test(Tool):
    """Build, then run the tests, and get the failures in short. Use this, not shell."""

    name = "test"
    writes = True
    filter: str = Field("", description="Regex on test names. Default: all")

    def run(self, workspace: Workspace) -> ToolOutput:
        return test_output(workspace.host.test(self.filter, workspace.confinement))


def build_output(result: BuildResult) -> ToolOutput:
    green = result.status == "passed"
    return ToolOutput(
        text=render_build(result),
        is_error=not green,
        artifact=result.log,
        signatures=[] if green else _signatures(result.diagnostics),
    )


def test_output(result: TestResult) -> ToolOutput:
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
