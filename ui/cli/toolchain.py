"""`air build` and `air test`: the toolchain with no model and no key."""

import sys
from typing import NoReturn, TypeVar

import click

from bus.messages.builder import BuildFinished, Confined, RunBuild, RunTests, TestsFinished
from bus.messages.evidence import Artifact, BuildResult, TestResult
from bus.messages.policy import Amendment
from persistence.errors import ConfigError
from persistence.local import prepare_local
from persistence.settings.permissions import load_policy, remember
from persistence.settings.tuning import load_config
from toolchain.profiles import assumption
from toolchain.report import render_build, render_tests
from tools.build import DOWNLOAD_DETAIL, DOWNLOAD_QUESTION, ONLINE, needs_network, online
from tools.masking import mask
from tools.sandbox.runners import build_confinement, no_sandbox_notice
from ui.cli.app import this_project
from ui.cli.console import in_person
from ui.cli.workshop import build_logs, open_workshop, show_progress, show_status
from ui.inert import inert

Finished = TypeVar("Finished", BuildFinished, TestsFinished)

on = click.option("--on", metavar="NODE|local", help="Where to do it.")


@click.command()
@click.argument("target", default="")
@on
def build(target: str, on: str | None) -> None:
    """Build, and print what a model would be shown.

    \b
    air build
    air build parser --on big
    """

    def run(network: bool = False) -> BuildResult:
        if remote := _on_node(on, RunBuild(target=target), BuildFinished, network):
            return remote.result
        with open_workshop(this_project(), network) as workshop:
            return workshop.build(target)

    if _may_download(result := run()):
        result = run(network=True)
    _report(render_build(result), result, result.log, result.status == "passed")


@click.command()
@click.argument("filter", default="")
@on
def test(filter: str, on: str | None) -> None:
    """Build, run the tests that match FILTER, and print what a model would be shown.

    \b
    air test
    air test Parser
    """

    def run(network: bool = False) -> TestResult:
        if remote := _on_node(on, RunTests(filter=filter), TestsFinished, network):
            return remote.result
        with open_workshop(this_project(), network) as workshop:
            return workshop.test(filter).result

    if _may_download((result := run()).build):
        result = run(network=True)
    _report(render_tests(result), result.build, result.log or result.build.log, result.green)


def _on_node(
    on: str | None, order: Confined, kind: type[Finished], network: bool
) -> Finished | None:
    """None if it is to be done here. Of several nodes, the first is used."""
    project = this_project()
    if not (nodes := load_config(project).nodes_named(on)):
        return None
    from ui.cli.on_node import run_on

    prepare_local(project)
    policy = load_policy(project)
    confinement = build_confinement(policy).model_copy(
        update={"sandboxed": policy.mode != "trusted"}
    )
    order = order.model_copy(
        update={"confinement": online(confinement) if network else confinement}
    )
    try:
        return run_on(nodes[0], project, order, kind, build_logs(project), show_progress)
    finally:
        show_status("")


def _may_download(build: BuildResult) -> bool:
    if not (needs_network(build) and in_person()):
        return False
    choices = click.Choice(["yes", "always", "no"], case_sensitive=False)
    answer = click.prompt(f"{DOWNLOAD_QUESTION} {DOWNLOAD_DETAIL}", "no", type=choices, err=True)
    if answer == "always":
        remember(this_project(), Amendment(build_grants=ONLINE))
    return bool(answer != "no")


def _report(text: str, build: BuildResult, log: Artifact | None, green: bool) -> NoReturn:
    if build.status == "unavailable":
        raise ConfigError(build.problem)
    if notice := no_sandbox_notice(this_project().root):
        click.echo(f"air: {notice}", err=True)
    if assumed := assumption(this_project().root):
        click.echo(f"air: {assumed}", err=True)
    click.echo(inert(mask(text)))
    if log and log.address in text:
        click.secho(
            f"{log.address} is {build_logs(this_project()).folder / log.hash}", dim=True, err=True
        )
    sys.exit(0 if green else 1)
