"""`air init`."""

import sys

import click

from actors.runtime.cluster import ClusterGone
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.settings.models import MissingKey, load_models
from persistence.settings.permissions import refuse_shipped_state
from ui.cli import options
from ui.cli.app import this_project
from ui.cli.console import in_person
from ui.headless import EXIT_CODES
from ui.inert import inert
from ui.launch import start_cluster
from ui.profiling import MIGRATION, ONLY_NAMES, Draft, field_named


@click.command()
@click.option("--set", "settings", multiple=True, metavar="FIELD=VALUE", help="Correct one field.")
@click.option("--yes", "-y", is_flag=True, help="Save the proposal unasked.")
@options.model
def init(settings: tuple[str, ...], yes: bool, model: str | None) -> None:
    """Scan the project, and record its profile. Optional.

    Once there is a profile, --set alone changes just those fields, with no scan and no model.

    \b
    air init --yes --set standard=C++20
    """
    project, corrections = this_project(), [_correction(setting) for setting in settings]
    refuse_shipped_state(project)
    draft = Draft(project)
    if yes or not (corrections and draft.values):
        _tell(draft.scan())
        _tell(_consult(draft, project, model))
    for correction in corrections:
        _tell(draft.correct(*correction))
    _show(draft)
    if draft.migrates:
        _tell(MIGRATION)
    if not (yes or corrections):
        if not in_person():
            _tell("Nothing is saved, as nobody is there to confirm it. Run `air init --yes`.")
            sys.exit(EXIT_CODES["blocked"])
        if not _confirmed(draft):
            _tell("Nothing is saved.")
            return
    _tell(draft.save())


def _consult(draft: Draft, project: Project, model: str | None) -> str:
    try:
        cluster = start_cluster(project, None, load_models(model), tied=True)
    except (MissingKey, ClusterGone) as error:
        return f"No model was asked. {error} {ONLY_NAMES}"
    try:
        cluster.attend()
        return draft.consult(cluster)
    finally:
        cluster.stop()


def _confirmed(draft: Draft) -> bool:
    while True:
        answer = click.prompt("Save it? yes, no, or FIELD=VALUE", "yes", err=True).strip()
        if answer.lower() in ("y", "yes", "n", "no"):
            return bool(answer.lower().startswith("y"))
        try:
            _tell(draft.correct(*_correction(answer)))
        except ConfigError as error:
            _tell(str(error))


def _correction(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise ConfigError("Write a correction as FIELD=VALUE, such as standard=C++20.")
    return field_named(name), value


def _show(draft: Draft) -> None:
    for name, value in draft.rows:
        click.echo(f"  {click.style(f'{name:<16}', dim=True)}{value}")


def _tell(text: str) -> None:
    click.echo(inert(text), err=True)
