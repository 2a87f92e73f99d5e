"""`air doctor`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from persistence.errors import ConfigError
from ui.cli import options
from ui.cli.app import this_project
from ui.cli.console import in_person

if TYPE_CHECKING:
    from ui.doctor.check import Check

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}
NAME_WIDTH = 18


@click.command()
@click.option("--model", "-m", metavar="PROVIDER/MODEL", help="Check this, not the default.")
@click.option("--bundle", is_flag=True, help="Also write a redacted archive. It is never sent.")
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="That archive's name."
)
@options.json_array
def doctor(model: str | None, bundle: bool, output: Path | None, as_json: bool) -> None:
    """Check the settings, tools, keys and nodes, and give cures.

    It exits with 1 if something that air needs has failed.

    \b
    air doctor
    air doctor --bundle -o /tmp/report.tar.gz
    """
    from ui.doctor import examination

    if output and output.exists():
        raise ConfigError(f"{output} exists already. Give another name.")
    checks = []
    for check in examination.examine(this_project(), model):
        checks.append(check)
        if not as_json:
            _show(check)
    failed, warned = (sum(c.status == status for c in checks) for status in ("fail", "warn"))
    verdict = f"{failed} failed" if failed else "air has what it needs"
    summary = f"\n{verdict}{f', with {warned} to look at' * bool(warned)}."
    click.echo(examination.as_json(checks) if as_json else summary)
    if bundle or output:
        _bundle(checks, output or Path(time.strftime("air-doctor-%Y%m%d-%H%M%S.tar.gz")))
    sys.exit(1 if failed else 0)


def _show(check: "Check") -> None:
    status = click.style(f"{check.status:4}", fg=COLOURS[check.status])
    click.echo(f"{status}  {check.name:{NAME_WIDTH}} {check.found}")
    if check.cure:
        click.echo(f"{'':{NAME_WIDTH + 6}} {check.cure}")


def _bundle(checks: "list[Check]", path: Path) -> None:
    from ui.doctor.bundle import contents, write_archive

    files = contents(this_project(), checks)
    click.echo("\nThe bundle holds these, with secrets masked:", err=True)
    for name, content in files.items():
        click.echo(f"{len(content):>12,} B  {name}", err=True)
    if in_person() and not click.confirm(f"Write {path}?", default=True, err=True):
        return
    write_archive(path, files)
    click.echo(f"Wrote {path}. Nothing was sent; read it before you share it.", err=True)
