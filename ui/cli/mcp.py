"""`air mcp`."""

import asyncio
import json
import os
import sys
from typing import Any

import click

from bus.messages.mcp import McpServer
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.settings.mcp_servers import configured
from persistence.settings.models import key_variables, load_models
from tools.masking import mask
from ui.cli import options
from ui.cli.app import this_project
from ui.inert import one_line
from ui.launch import known_secrets
from ui.servers import NONE, server_row

DESCRIPTION_CHARACTERS = 80


@click.command()
@click.argument("server", required=False)
@options.json_array
def mcp(server: str | None, as_json: bool) -> None:
    """Connect to each MCP server and show its state; with SERVER, that one's tools.

    \b
    air mcp
    air mcp github
    """
    project = this_project()
    names = [each.name for each in configured(project)]
    if server and server not in names:
        known = f"Use one of {', '.join(names)}." if names else NONE
        raise ConfigError(f"There is no MCP server {server!r}. {known}")
    servers = asyncio.run(_survey(project, f"{server}/" if server else "")) if names else []
    if as_json:
        click.echo(mask(json.dumps([_fields(each) for each in servers], ensure_ascii=False)))
    else:
        rows = [server_row(each) for each in servers]
        for tool in servers[0].tools if server else ():
            about = "(read-only) " * tool.reads_only + one_line(
                mask(tool.description), DESCRIPTION_CHARACTERS
            )
            rows.append((f"  {one_line(tool.name, DESCRIPTION_CHARACTERS)}", about))
        width = max((len(name) for name, _ in rows), default=0)
        click.echo(mask("\n".join(f"{name:{width}}  {rest}" for name, rest in rows)) or NONE)
    sys.exit(int(any(each.problem for each in servers)))


def _fields(server: McpServer) -> dict[str, Any]:
    tools = [tool.name for tool in server.tools]
    return server.model_dump(include={"name", "source", "problem"}) | {"tools": tools}


async def _survey(project: Project, tool: str) -> list[McpServer]:
    from actors.mcp.pool import Pool

    known_secrets(project)
    keys = key_variables(load_models(None))  # A session's servers never get them.
    pool = Pool(project, None, {name: v for name, v in os.environ.items() if name not in keys})
    try:
        return await pool.survey(tool)
    finally:
        await pool.close()
