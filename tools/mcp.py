"""The one tool through which every MCP server's tools are reached."""

import json
import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, Literal

from pydantic import Field, field_validator

from bus.messages.conversation import ToolOutput
from bus.messages.mcp import CallMcp, ListMcp, McpListed, McpServer, McpTool
from persistence.text import brief
from tools.guard.servers import verdict
from tools.host import Host
from tools.output import shortened
from tools.tool import Tool, ToolError, Workspace

SUMMARY_CHARACTERS = 140
INSTRUCTION_CHARACTERS = 600
DESCRIBED_AT_ONCE = 3  # So few matches come with their arguments, which saves a step.


class Mcp(Tool):
    """Use the user's MCP servers: `list` their tools, `describe` one's arguments, `call` it."""

    name = "mcp"
    recovery = "never"
    op: Literal["list", "describe", "call"]
    query: str = Field("", description="Words that narrow the list")
    tool: str = Field("", description="SERVER/TOOL")
    arguments: dict[str, Any] = {}

    @field_validator("arguments", mode="before")
    @classmethod
    def _unquoted(cls, arguments: object) -> object:
        """Some models send an object of no fixed shape as a string."""
        return json.loads(arguments) if isinstance(arguments, str) else arguments

    @property
    def subject(self) -> str:
        return self.tool if self.op == "call" else f"{self.op} {self.tool or self.query}".strip()

    def order(self, host: Host) -> CallMcp:
        listed = host.list_mcp(ListMcp(tool=self.tool))
        return CallMcp(tool=self._find(listed), arguments=self.arguments, life=listed.life)

    def run(self, workspace: Workspace) -> ToolOutput:
        host = workspace.host
        if self.op == "call":
            output = host.call_mcp(self.order(host))
        elif self.op == "describe":
            output = ToolOutput(text=_in_full(self.order(host).tool))
        else:
            servers = host.list_mcp(ListMcp(patient=False)).servers
            output = ToolOutput(
                text="\n".join(self._listing(servers, host)) or "No server is set up."
            )
        text, artifact = shortened(output.text.encode(), f"mcp {self.subject}", host)
        return output.model_copy(update={"text": text, "artifact": artifact})

    def _find(self, listed: McpListed) -> McpTool:
        tools = {tool.address: tool for server in listed.servers for tool in server.tools}
        if self.tool in tools:
            return tools[self.tool]
        if failed := next((server for server in listed.servers if server.problem), None):
            raise ToolError(f"{failed.name} cannot be used. {failed.problem} Tell the user.")
        near = get_close_matches(self.tool, tools, cutoff=0.7)
        advice = f"Did you mean {', '.join(near)}?" if near else "Give SERVER/TOOL, as `list` does."
        raise ToolError(f"There is no tool {self.tool!r}. {advice}")

    def _listing(self, servers: list[McpServer], host: Host) -> Iterator[str]:
        tools = [t for s in servers for t in s.tools if verdict(t, host.policy, True) != "deny"]
        query = self.query or self.tool
        shown = _best(tools, query)
        if tools and not shown:
            yield f"No tool matches {query!r}. Leave out `query` to see all {len(tools)}."
        for server in servers:
            own = [tool for tool in shown if tool.server == server.name]
            if server.problem:
                yield f"{server.name} cannot be used. {server.problem}"
            elif own:
                instructions = brief(server.instructions, INSTRUCTION_CHARACTERS)
                yield f"# {server.name}\n{instructions}".strip()
            for tool in own:
                short = f"{_title(tool)}: {brief(tool.description, SUMMARY_CHARACTERS)}"
                yield _in_full(tool) if len(shown) <= DESCRIBED_AT_ONCE else short


def _best(tools: list[McpTool], query: str) -> list[McpTool]:
    """Those that hold the most of its words."""
    words = re.findall(r"[^\W_]+", query.lower())
    hits = [sum(w in f"{t.address} {t.description}".lower() for w in words) for t in tools]
    needed = max([*hits, bool(words)])
    return [tool for tool, count in zip(tools, hits, strict=True) if count == needed]


def _title(tool: McpTool) -> str:
    return tool.address + " (read-only)" * tool.reads_only


def _in_full(tool: McpTool) -> str:
    schema = {key: value for key, value in tool.input_schema.items() if key != "$schema"}
    arguments = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return f"{_title(tool)}: {tool.description.strip()}\narguments: {arguments}"
