"""`air build` and `air test`: the toolchain with no model and no key."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from actors.builder.workshop import Workshop
from bus.messages.evidence import Artifact, BuildResult
from persistence.artifacts import Artifacts
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.local import prepare_local
from toolchain.report import render_build, render_tests
from tools.runner import plain_wait
from ui.cli.app import this_project
from ui.inert import inert

LOGS_KEPT = 20


@click.command()
@click.argument("target", default="")
def build(target: str) -> None:
    """Build, and print what a model would be shown."""
    with open_workshop(this_project()) as workshop:
        result = workshop.build(target)
    _report(render_build(result), result, result.log, result.status == "passed")


@click.command()
@click.argument("filter", default="")
def test(filter: str) -> None:
    """Build, run the tests that match FILTER, and print what a model would be shown."""
    with open_workshop(this_project()) as workshop:
        result = workshop.test(filter).result
    _report(render_tests(result), result.build, result.log or result.build.log, result.green)


def _logs(project: Project) -> Artifacts:
    return Artifacts(project.local / "logs")


@contextmanager
def open_workshop(project: Project) -> Iterator[Workshop]:
    prepare_local(project)
    _logs(project).keep_latest(LOGS_KEPT)
    workshop = Workshop(project, plain_wait, _logs(project).keep, _progress)
    with workshop.runner:
        yield workshop
    _status("")


def _progress(stage: str, done: int, total: int) -> None:
    _status(f"{stage} {done} of {total}" if total else stage)


def _status(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{text}", nl=False, err=True)


def _report(text: str, build: BuildResult, log: Artifact | None, green: bool) -> NoReturn:
    if build.status == "unavailable":
        raise ConfigError(build.problem)
    click.echo(inert(text))
    if log and log.address in text:
        click.secho(
            f"{log.address} is {_logs(this_project()).folder / log.hash}", dim=True, err=True
        )
    sys.exit(0 if green else 1)
