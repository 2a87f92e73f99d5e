"""The options that several commands take."""

import click

from ui.meanings import MODES

direct = click.option("--direct/--no-direct", default=None, help="Main does the work itself.")
model = click.option("--model", "-m", metavar="PROVIDER/MODEL")
budget = click.option(
    "--budget", metavar="TOKENS|'$5'", help="For each request, over all roles [$20]."
)
more_budget = click.option("--budget", metavar="TOKENS|'$5'", help="What it may spend from now on.")
permissions = click.option(
    "--permissions", type=click.Choice(list(MODES)), help="What it may do unasked [auto]."
)
on = click.option("--on", metavar="NODE[,NODE]|all|local", help="Where the workers run.")
yes = click.option("--yes", is_flag=True, help="Confirm plans in advance.")
json_array = click.option("--json", "as_json", is_flag=True, help="One JSON array.")
json_lines = click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
