"""`air acp`."""

import os
import stat

import click

from bus.messages.job import Terms
from bus.messages.policy import Mode
from persistence.errors import ConfigError
from persistence.settings.budget import parse_budget
from ui.cli import options


@click.command()
@options.direct
@options.model
@options.budget
@options.permissions
def acp(
    direct: bool | None, model: str | None, budget: str | None, permissions: Mode | None
) -> None:
    """Serve an editor over the Agent Client Protocol.

    Zed, JetBrains IDEs and Neovim start this command themselves. In Zed's settings.json:

    \b
    "agent_servers": {"air": {"type": "custom", "command": "air", "args": ["acp"]}}
    """
    limit = parse_budget(budget) if budget else Terms().budget
    kinds = [os.fstat(stream).st_mode for stream in (0, 1)]
    if not all(stat.S_ISFIFO(kind) or stat.S_ISSOCK(kind) for kind in kinds):
        raise ConfigError("`air acp` talks to an editor over pipes. See `air acp --help`.")
    import asyncio  # `air --help` does not wait for these.

    from ui.acp.agent import serve
    from ui.acp.chat import Options

    asyncio.run(serve(Options(direct, model, limit, permissions)))
