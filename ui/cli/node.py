"""`air node`."""

import json
import os
import re
import sys
from typing import Any

import click

from persistence.atomic import write_private
from persistence.errors import ConfigError, StorageError
from persistence.nodes import tickets
from persistence.nodes.machines import DESTINATION, NAME, Node
from persistence.settings.tuning import ALL, HERE, load_config
from ui.cli import options
from ui.cli.app import this_project
from ui.cli.console import table
from ui.inert import inert, one_line
from ui.words import gigabytes

TICKET_BYTES = 4096


@click.group(invoke_without_command=True)
@click.pass_context
def node(context: click.Context) -> None:
    """Set up the machines that workers run on.

    With no command, it works for a cluster over standard input and output.
    air starts that itself, for `air run --on NODE`.

    \b
    air node install big
    air node list --check
    """
    if context.invoked_subcommand:
        return
    if sys.stdin.isatty():
        raise ConfigError("air starts this itself, for `air run --on NODE`. See `air node --help`.")
    from actors.nodes.uplink import serve

    sink = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nothing else may write to the stream.
    serve(sys.stdin.fileno(), sink)


@node.command()
@click.argument("name")
@click.option("--address", required=True, metavar="HOST:PORT", help="This machine, from there.")
@click.option("--listen", metavar="HOST:PORT", help="Where to listen, if that differs.")
@click.option("--patience", type=click.FloatRange(1, 86400), default=30, help="Seconds to wait.")
@click.option("--print", "printed", is_flag=True, help="To standard output, and not to a file.")
def ticket(name: str, address: str, listen: str | None, patience: float, printed: bool) -> None:
    """Make the ticket with which a standing node joins.

    \b
    air node ticket lab --address laptop:7450
    """
    import zmq

    if not re.fullmatch(NAME, name) or name in (HERE, ALL):
        raise ConfigError(f"{name!r} cannot name a node. Use letters, digits, - and _.")
    if name in load_config(this_project()).nodes:
        raise ConfigError(f"There is a node `{name}` already. Revoke it, or use another name.")
    tickets.host_and_port(address)
    port = tickets.host_and_port(listen := listen or address)[1]
    for other, admission in tickets.admissions().items():
        if tickets.host_and_port(admission.listen)[1] == port:
            raise ConfigError(f"Node `{other}` has port {port}. Give each node its own.")
    home_key, home_secret = map(bytes.decode, zmq.curve_keypair())
    node_key, node_secret = map(bytes.decode, zmq.curve_keypair())
    text = tickets.Ticket(
        name=name, address=address, home_key=home_key, secret=node_secret
    ).as_text()
    kept = tickets.Admission(
        listen=listen, patience=patience, node_key=node_key, secret=home_secret
    )
    write_private(tickets.admission_file(name), kept.model_dump_json())
    if printed:
        click.echo(text)
        return
    write_private(file := tickets.ticket_file(name), text)
    click.echo(f"Move {file} into ~/.air on the node, and there run")
    click.echo(f"  air node join ~/.air/{file.name}\nThen use `--on {name}` here.")


@node.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Refuse a standing node from now on, and cut its connection.

    \b
    air node revoke lab
    """
    if not (re.fullmatch(NAME, name) and tickets.admission_file(name).exists()):
        raise ConfigError(f"No node `{name}` has a ticket. See `air node list`.")
    tickets.admission_file(name).unlink()
    tickets.ticket_file(name).unlink(missing_ok=True)
    click.echo(f"Revoked {name}.")


@node.command()
@click.argument("file", default="-")
def join(file: str) -> None:
    """Stand by for work, with the ticket in FILE or on standard input.

    \b
    air node join ~/.air/lab.ticket
    """
    from actors.nodes.standing import stand_by

    if file.startswith(tickets.PREFIX):
        raise ConfigError("Others can see a command line. Revoke that ticket; give one in a file.")
    if file == "-" and sys.stdin.isatty():
        text = click.prompt("Ticket", hide_input=True, err=True).encode()
    else:
        with click.open_file(file, "rb") as source:
            text = source.readline(TICKET_BYTES)
    stand_by(tickets.Ticket.parse(text), lambda news: click.echo(news, err=True))


@node.command()
@click.argument("name")
@click.option("--ssh", metavar="[USER@]HOST", help="The way there, for a standing node.")
def install(name: str, ssh: str | None) -> None:
    """Put this version of air on a node. It needs Python 3.11 and git, and no internet.

    \b
    air node install big
    """
    from actors.nodes import install as installing

    target = load_config(this_project()).node(name)
    if ssh:
        if not re.fullmatch(DESTINATION, ssh):
            raise ConfigError(f"{ssh!r} is not [USER@]HOST.")
        target = Node(ssh=ssh)
    if target.ticket:
        raise ConfigError(
            f"`{name}` is a standing node. Add --ssh [USER@]HOST, or install this version of air "
            "there yourself; then start `air node join` with it."
        )
    try:
        path, new = installing.install(target, lambda news: click.echo(news, err=True))
    except StorageError as error:
        raise StorageError(f"Cannot install on {name}: {inert(str(error))}") from error
    click.echo(inert(f"{'Installed' if new else 'Already there'}: {path}"))
    if target.air:
        click.echo(f"To use it, remove `air` from `{name}` in config.yaml.", err=True)


@node.command("list")
@click.option("--check", is_flag=True, help="Connect to each, and show what it has.")
@options.json_array
def list_nodes(check: bool, as_json: bool) -> None:
    """List the nodes. With --check, exit 1 unless all are ready.

    \b
    air node list --check
    """
    from concurrent.futures import ThreadPoolExecutor

    from actors.nodes.checkup import check_up

    nodes = load_config(this_project()).nodes
    rows: list[dict[str, Any]] = [{"name": name, "via": node.way} for name, node in nodes.items()]
    if check:
        with ThreadPoolExecutor(16) as pool:
            for row, found in zip(rows, pool.map(check_up, nodes, nodes.values()), strict=True):
                row |= found.model_dump()
    if as_json:
        click.echo(json.dumps(rows))
    elif rows:
        table(list(rows[0]), [[_cell(*item) for item in row.items()] for row in rows])
    else:
        click.echo("No nodes. Add one to config.yaml, or with `air node ticket`.")
    sys.exit(any(row.get("problem") for row in rows))


def _cell(name: str, value: Any) -> str:
    if name == "sandbox" and value is not None:
        return "yes" if value else "no"
    if name == "memory" and value:
        return gigabytes(value)
    text = " ".join(value) if name == "compilers" else str(value or "")
    return one_line(text, 40 if name == "via" else 600) or "-"


@node.command(hidden=True)
def facts() -> None:
    """What `air node list --check` asks of a node."""
    from actors.nodes.checkup import own_answer

    click.echo(own_answer())
