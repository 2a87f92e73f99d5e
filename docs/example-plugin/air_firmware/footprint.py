"""A tool: how much flash and RAM a built program takes."""

from collections.abc import Sequence

from pydantic import Field

from tools.plugin import PluginTool
from tools.tool import ToolError, Workspace

SYMBOLS_SHOWN = 10


class Footprint(PluginTool):
    """The flash and RAM that a built program or object file takes, and its biggest symbols."""

    name = "footprint"
    effect = "reads"
    recovery = "rerun"
    path: str = Field(min_length=1)

    @property
    def files(self) -> Sequence[str]:
        return [self.path]

    def call(self, workspace: Workspace) -> str:
        text, data, bss = map(int, self._ask(workspace, "size")[1].split()[:3])
        symbols = self._ask(workspace, "nm", "--size-sort", "--reverse-sort", "-C", "--radix=d")
        rows = (line.split(maxsplit=2) for line in symbols if line[:1].isdigit())
        biggest = [f"{int(size)} {name}" for size, _, name in rows][:SYMBOLS_SHOWN]
        return "\n".join([f"flash {text + data} bytes, RAM {data + bss} bytes", *biggest])

    def _ask(self, workspace: Workspace, *command: str) -> list[str]:
        said = bytearray()
        argv = [*command, str(workspace.root / self.path)]
        ended = workspace.runner.run(argv, cwd=workspace.root, output=said.extend, timeout=60)
        if ended.code:
            raise ToolError(f"{said.decode(errors='replace').strip()}. Name a file that is built.")
        return said.decode(errors="replace").splitlines()
