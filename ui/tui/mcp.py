"""/mcp."""

from typing import TYPE_CHECKING

from bus.messages.base import Done
from bus.messages.mcp import START_MCP, ListMcp, McpListed
from persistence.settings.mcp_servers import configured
from ui.items import Listing, Note
from ui.servers import NONE, server_row

if TYPE_CHECKING:
    from ui.tui.desk import Desk


async def run(desk: "Desk", _: str) -> None:
    if not configured(desk.project, desk.session):
        desk.show(Note(text=NONE))
        return
    await desk.ask("supervisor", START_MCP, Done)
    servers = (await desk.ask("mcp", ListMcp(), McpListed)).servers
    desk.show(Listing(title="MCP servers", rows=[server_row(each) for each in servers]))
