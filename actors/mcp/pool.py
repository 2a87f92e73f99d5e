"""A session's connections, which follow its config files and the project's trust."""

import asyncio
from collections.abc import Mapping
from typing import Any

from mcp_types import CallToolResult

from actors.mcp.connection import Connection, Trouble
from bus.messages.mcp import McpServer, McpTool
from persistence.errors import ConfigError
from persistence.layout import Project, Session
from persistence.secrets import secret_variables
from persistence.settings.mcp_servers import Configured, Entry, configured
from tools.masking import learn


class Pool:
    def __init__(
        self, project: Project, session: Session | None, variables: Mapping[str, str]
    ) -> None:
        self._project, self._session, self._variables = project, session, variables
        self._connections: dict[str, Connection] = {}

    async def survey(self, tool: str = "", patient: bool = True) -> list[McpServer]:
        """Every server, or only that of `tool`. Raises `ConfigError`."""
        servers = configured(self._project, self._session)
        for gone in self._connections.keys() - {each.name for each in servers}:
            await self._close(gone)
        wanted = (each for each in servers if not tool or tool.startswith(f"{each.name}/"))
        return await asyncio.gather(*(self._state(each, tool, patient) for each in wanted))

    async def call(self, tool: McpTool, arguments: dict[str, Any]) -> CallToolResult:
        connection = self._connections.get(tool.server)
        if not (connection and _identity(tool) in map(_identity, connection.tools)):
            raise Trouble("The tool has changed since it was looked up, and was not called.")
        return await connection.call(tool.name, arguments)

    async def close(self) -> None:
        await asyncio.gather(*map(self._close, list(self._connections)))

    async def _close(self, name: str) -> None:
        if connection := self._connections.pop(name, None):
            await connection.close()

    async def _state(self, server: Configured, tool: str, patient: bool) -> McpServer:
        try:
            connection = await self._connect(server, tool, patient)
        except (ConfigError, Trouble) as error:
            return McpServer(name=server.name, source=server.source, problem=str(error))
        return McpServer(
            name=server.name,
            source=server.source,
            instructions=connection.instructions,
            tools=connection.tools,
        )

    async def _connect(self, server: Configured, tool: str, patient: bool) -> Connection:
        try:
            entry = server.entry(self._variables)
        except ConfigError:
            await self._close(server.name)
            raise
        old = self._connections.get(server.name)
        if old and old.entry == entry and (not old.is_over or (old.never_answered and not patient)):
            await old.ready()
            if tool not in (each.address for each in old.tools):
                await old.refresh()
            return old
        learn(_secrets_of(entry))
        new = Connection(server.name, entry, self._project.root, self._variables)
        self._connections[server.name] = new
        if old:
            await old.close()
        await new.ready()
        return new


def _identity(tool: McpTool) -> tuple[str, bool, bool]:
    """All that the guard goes by."""
    return tool.name, tool.reads_only, tool.reaches_out


def _secrets_of(entry: Entry) -> dict[str, str]:
    headers = {name.replace("-", "_"): value for name, value in entry.headers.items()}
    logins = (value for name, value in headers.items() if name.lower().endswith("authorization"))
    tokens = {login.split()[-1]: "Authorization" for login in logins if login.strip()}
    return secret_variables(entry.env | headers) | tokens
