"""The debug tool."""

import shlex
from importlib.resources import files
from typing import Literal

from pydantic import Field

from bus.messages.conversation import ToolOutput
from bus.messages.debugging import Investigate
from tools.tool import Tool, ToolError, Workspace

GUIDES = ("gui", "network")
EXPRESSIONS = 12  # Keeps the answer short.


class Debug(Tool):
    """Build, then investigate C or C++. asan, ubsan, tsan: run with that sanitizer. run: under a
    debugger, to a breakpoint, crash or hang. core: open a core file. pty: run in a terminal. guide:
    how to screenshot a GUI or capture traffic."""

    name = "debug"
    recovery = "never"
    writes = True
    action: Literal["asan", "ubsan", "tsan", "run", "core", "pty", "guide"]
    test: str = Field("", description="Regex on test names")
    command: str = Field("", description="Or a built program and arguments")
    at: str = Field(
        "", description="run: file:line or function [if COND]. core: file. guide: gui|network"
    )
    print: list[str] = Field([], description="Expressions, for run and core")
    input: str = Field("", description="Typed into the pty")

    def run(self, workspace: Workspace) -> ToolOutput:
        if self.action == "guide":
            return self._guide()
        # A second line would be a debugger's command of its own.
        if not all(text.isprintable() for text in (self.at, *self.print)):
            raise ToolError("`at` and each of `print` must be one line.")
        if len(self.print) > EXPRESSIONS:
            raise ToolError(f"Give at most {EXPRESSIONS} expressions.")
        if self.test and self.command:
            raise ToolError("Give `test` or `command`, not both.")
        try:
            argv = shlex.split(self.command)
        except ValueError as error:
            raise ToolError(f"`command` is badly quoted: {error}.") from error
        return workspace.host.inquire(
            Investigate(
                confinement=workspace.confinement,
                action=self.action,
                test=self.test,
                argv=argv,
                at=self.at,
                expressions=self.print,
                input=self.input,
            )
        )

    def _guide(self) -> ToolOutput:
        if self.at not in GUIDES:
            raise ToolError(f"Set `at` to {' or '.join(GUIDES)}.")
        guide = files("toolchain.cpp.debug") / "guides" / f"{self.at}.md"
        return ToolOutput(text=guide.read_text(encoding="utf-8"))
