"""`air analyze`."""

import click


@click.command()
def analyze() -> None:
    """Run static analysis on what changed."""
