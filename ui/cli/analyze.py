"""`air analyze`: static analysis with no model and no key."""

import os
import sys

import click

from actors.builder import analysis
from bus.messages.analysis import RunAnalysis
from persistence.errors import ConfigError
from toolchain.profile import Unavailable
from tools.masking import mask
from tools.sandbox.runners import no_sandbox_notice
from ui.cli.app import this_project
from ui.cli.workshop import open_workshop
from ui.inert import inert


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True))
def analyze(paths: tuple[str, ...]) -> None:
    """Print what the static analyzers find that is new since git's HEAD.

    \b
    air analyze src/parser.cpp
    """
    order = RunAnalysis(paths=[os.path.abspath(path) for path in paths])
    with open_workshop(this_project()) as workshop:
        try:
            report, findings = analysis.analyze(order, workshop)
        except Unavailable as error:
            raise ConfigError(inert(mask(str(error)))) from error
    if notice := no_sandbox_notice(this_project().root):
        click.echo(f"air: {notice}", err=True)
    click.echo(inert(mask(report)))
    sys.exit(1 if findings else 0)
