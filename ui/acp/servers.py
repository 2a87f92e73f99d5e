"""An editor's MCP servers, as entries of `mcpServers`."""

from typing import Any

from acp import schema

from persistence.errors import ConfigError

Server = schema.McpServerStdio | schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer


def entries(servers: list[Server] | None) -> dict[str, Any]:
    return {server.name: _entry(server) for server in servers or ()}


def _entry(server: Server) -> dict[str, Any]:
    if isinstance(server, schema.McpServerStdio):
        env = {each.name: each.value for each in server.env}
        return {"command": server.command, "args": server.args, "env": env}
    if isinstance(server, schema.AcpMcpServer):
        raise ConfigError(f"air reaches MCP servers by stdio, HTTP or SSE. Change {server.name}.")
    headers = {each.name: each.value for each in server.headers}
    return {"type": server.type, "url": server.url, "headers": headers}
