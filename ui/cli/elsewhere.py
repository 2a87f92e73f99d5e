"""`air attach` and `air tap` for a project on another machine, through the user's own ssh."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote

import click

from persistence.errors import ConfigError
from persistence.nodes.machines import NOT_INSTALLED
from persistence.settings.tuning import load_config
from ui.cli.app import this_project

URL = re.compile(
    r"ssh://(?P<user>[^\s/-][^\s/]*@)?(?P<host>\w[\w.-]*|\[[0-9a-fA-F:.]+\])"
    r"(?::(?P<port>\d{1,5}))?(?P<path>/.*)"
)
SSH_FAILED = 255


def run_there(url: str, terminal: bool) -> NoReturn:
    """The current command, with its options."""
    if not (found := URL.fullmatch(url)):
        raise ConfigError(f"Write ssh://[USER@]HOST[:PORT]/PATH, as in ssh://big/~/app, not {url}.")
    host, port = (found["user"] or "") + found["host"].strip("[]"), found["port"]
    path, _, session = found["path"].partition("#")
    words = [*sys.argv[1:], *filter(None, [session])]
    words.remove(url)
    script = _script(host, unquote(path), words)
    ssh = ["ssh", "-t" if terminal else "-T", *(["-p", port] if port else []), "--", host]
    try:
        code = subprocess.call([*ssh, shlex.join(["sh", "-c", script])])
    except FileNotFoundError as error:
        raise ConfigError("ssh is missing. Install OpenSSH's client.") from error
    if code == NOT_INSTALLED:
        raise ConfigError(
            f"air was not found on {host}. Install it there, or give its path as `air` "
            f"in a node with `ssh: {host}` in config.yaml."
        )
    if code == SSH_FAILED:
        click.echo(f"air: ssh could not reach {host}, or lost it. A job there goes on.", err=True)
    sys.exit(1 if code == SSH_FAILED else code)


def _script(host: str, path: str, words: list[str]) -> str:
    top, _, rest = path[1:].partition("/")
    at_home = re.fullmatch(r"~[\w.-]*", top)
    folder = f"{top}/{shlex.quote(rest)}" if at_home else shlex.quote(path)
    complaint = shlex.quote(f"air: {host} has no folder {path[1:] if at_home else path}.")
    named = [n.air for n in load_config(this_project()).nodes.values() if n.ssh == host and n.air]
    ours = str(Path(sys.executable).with_name("air"))
    # Not what `air node install` has put there: that has no TUI and cannot run a session.
    places = [*map(shlex.quote, named), "air", '"$HOME"/.local/bin/air', shlex.quote(ours)]
    run = f'command -v "$air" >/dev/null && exec "$air" {shlex.join(words)}'
    return (
        f"cd {folder} 2>/dev/null || {{ printf '%s\\n' {complaint} >&2; exit 2; }}; "
        f"for air in {' '.join(places)}; do {run}; done; exit {NOT_INSTALLED}"
    )
