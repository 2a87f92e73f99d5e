"""`air node`."""

import os
import sys

import click

from persistence.errors import ConfigError


@click.group(invoke_without_command=True)
@click.pass_context
def node(context: click.Context) -> None:
    """Work for a cluster on another machine, over standard input and output.

    air starts this itself, for `air run --on NODE`.
    """
    if context.invoked_subcommand:
        return
    if sys.stdin.isatty():
        raise ConfigError("air starts this itself, for `air run --on NODE`. See `air node --help`.")
    from actors.nodes.uplink import serve

    sink = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nothing else may write to the stream.
    serve(sys.stdin.fileno(), sink)
