"""The MCP actor's commands and their answers."""

from typing import Any

from bus.messages.base import Command, Data, Message
from bus.messages.cluster import StartActor

START_MCP = StartActor(name="mcp", role="mcp")


class McpTool(Data):
    server: str
    name: str
    description: str
    input_schema: dict[str, Any]
    reads_only: bool  # As its server, or the user's config, says.
    reaches_out: bool  # Its server says that it deals with the open world, as a web search does.

    @property
    def address(self) -> str:
        return f"{self.server}/{self.name}"


class McpServer(Data):
    name: str
    source: str  # `user`, `project` or `session`.
    problem: str = ""  # Why it is not connected, with the cure.
    instructions: str = ""
    tools: list[McpTool] = []


class ListMcp(Command):
    """Connects where need be. Answered with `McpListed`."""

    tool: str = ""  # SERVER/TOOL, for that one's server alone.
    patient: bool = True  # Whether to wait again for a server whose start has timed out.


class McpListed(Message):
    servers: list[McpServer]
    life: str  # Differs for each process.


class CallMcp(Command):
    """Answered with `Inquired`."""

    tool: McpTool  # As the guard saw it.
    arguments: dict[str, Any]
    life: str  # So that a resend to a restarted actor is not carried out again.
    job: str = ""
    away: bool = False  # The caller is in a worktree or on a node, and opens no checkpoint.
