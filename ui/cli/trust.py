"""`air trust`."""

import json

import click

from persistence.settings import claude_hooks
from persistence.settings import trust as store
from persistence.settings.mcp_servers import PROJECT_FILE, entries_in
from persistence.settings.permissions import Permissions, always_file, project_permissions
from persistence.settings.tuning import ConfigFile
from persistence.settings.validation import read_yaml
from ui.cli.app import this_project
from ui.inert import one_line


@click.command()
@click.option("--show", is_flag=True, help="Only show what the project would gain.")
@click.option("--revoke", is_flag=True, help='Take it back, with every answer of "always".')
def trust(show: bool, revoke: bool) -> None:
    """Let this project's own config loosen the permissions, until that config changes.

    \b
    air trust --show
    """
    project = this_project()
    if revoke:
        store.revoke(project)
        always_file(project).unlink(missing_ok=True)
        click.echo(f"{project.root} is not trusted.")
        return
    config = store.config_of(project)
    gains = [*_gains(project_permissions(project)), *(f"config: {name}" for name in config)]
    own = read_yaml(project.shared / "config.yaml", ConfigFile)
    theirs = claude_hooks.imported(project.root, config)
    for moment, hooks in (*own.hooks.items(), *theirs.hooks.items()):
        gains += [f"hook {moment}{', unsandboxed' * h.unsandboxed}: {h.run}" for h in hooks]
    servers = entries_in(config.get(PROJECT_FILE, b""), project.root / PROJECT_FILE)
    gains += [
        f"MCP server {name}, outside the sandbox: {json.dumps(each, ensure_ascii=False)}"
        for name, each in servers.items()
    ]
    click.echo("With trust, this project has:")
    for line in (*gains, "builds and tests with no question, even where no sandbox can start"):
        click.echo(f"  {one_line(line, store.CONFIG_BYTES)}")
    for line in theirs.left_out:
        click.echo(f"{one_line(line, store.CONFIG_BYTES)}.")
    if not show:
        store.grant(project, config)
    trusted = store.standing(project) == "trusted"
    state = "trusted until its config changes" if trusted else "not trusted"
    cure = "`air trust --revoke` takes that back" if trusted else "`air trust` trusts it"
    click.echo(f"{project.root} is {state}. {cure}.")


def _gains(own: Permissions) -> list[str]:
    lines = [f"mode: {own.mode}"] if own.mode else []
    lines += [f"{rule.action}: {rule.tool} {rule.pattern}" for rule in own.parsed_rules]
    for whom, grants in (("commands", own.grants), ("builds", own.build_grants)):
        for name, value in grants:
            if value:
                lines.append(f"{whom} get {name}{'' if value is True else ': ' + ', '.join(value)}")
    return lines
