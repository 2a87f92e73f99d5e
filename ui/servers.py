"""MCP servers, as `air mcp` and /mcp show them."""

from bus.messages.mcp import McpServer
from ui.inert import one_line

NONE = "No MCP server is set up. Name some in .mcp.json, or in ~/.air/mcp.json for every project."
LINE_CHARACTERS = 800


def server_row(server: McpServer) -> tuple[str, str]:
    count, reading = len(server.tools), sum(tool.reads_only for tool in server.tools)
    state = server.problem or f"connected, {count} tool{'s' * (count != 1)}, {reading} read-only"
    return one_line(server.name, LINE_CHARACTERS), one_line(
        f"{server.source} · {state}", LINE_CHARACTERS
    )
