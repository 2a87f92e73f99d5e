"""The build and test tools."""

from collections.abc import Iterable

from pydantic import Field

from bus.messages.builder import TestOldCode
from bus.messages.conversation import ToolOutput
from bus.messages.evidence import BuildResult, Diagnostic, TestResult
from bus.messages.policy import Amendment, Confinement, Grants
from persistence.layout import Project
from persistence.settings.project_file import remember_system
from toolchain.cpp.systems import systems
from toolchain.profiles import undecided
from toolchain.report import render_build, render_tests
from tools.sandbox.denials import NETWORK
from tools.tool import Tool, Workspace

ONLINE = Grants(network=True)
DOWNLOAD_QUESTION = "Let this project's build use the network?"
DOWNLOAD_DETAIL = "It failed on a download. With the network, its code can also send data out."


class Build(Tool):
    """Configure and build the project, and get the errors in short. Use this, not shell."""

    name = "build"
    writes = True
    target: str = Field("", description="Default: everything")

    def run(self, workspace: Workspace) -> ToolOutput:
        _choose_system(workspace)
        result = workspace.host.build(self.target, workspace.confinement)
        if _may_download(result, workspace):
            result = workspace.host.build(self.target, online(workspace.confinement))
        return build_output(result)


class Test(Tool):
    """Build, then run the tests, and get the failures in short. Use this, not shell."""

    name = "test"
    writes = True
    filter: str = Field("", description="Regex on test names. Default: all")
    before: bool = Field(default=False, description="Your tests on the code before your edits")

    def run(self, workspace: Workspace) -> ToolOutput:
        _choose_system(workspace)
        if self.before:
            start, confinement = workspace.host.start_tree, workspace.confinement
            return workspace.host.inquire(
                TestOldCode(confinement=confinement, start_tree=start, filter=self.filter)
            )
        result = workspace.host.test(self.filter, workspace.confinement)
        if _may_download(result.build, workspace):
            result = workspace.host.test(self.filter, online(workspace.confinement))
        return test_output(result)


def needs_network(build: BuildResult) -> bool:
    return build.status != "passed" and build.denied == NETWORK


def online(confinement: Confinement) -> Confinement:
    return confinement.model_copy(update={"grants": confinement.grants + ONLINE})


def _may_download(build: BuildResult, workspace: Workspace) -> bool:
    if not needs_network(build):
        return False
    always = Amendment(build_grants=ONLINE, covers_job=True)
    return workspace.host.confirm(DOWNLOAD_QUESTION, DOWNLOAD_DETAIL, always) == "given"


def _choose_system(workspace: Workspace) -> None:
    found = undecided(workspace.root)
    detail = f"It has {', '.join(systems()[key].title for key in found)}. air remembers the answer."
    for key in found:
        question = f"Build this project with {systems()[key].title}?"
        if (wanted := key == found[-1] or workspace.host.prefers(question, detail)) is None:
            return
        if wanted:
            remember_system(Project(workspace.root), key)
            return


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
