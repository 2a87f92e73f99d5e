"""The builder's workshop in a command's own process, with no cluster."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import click

from actors.builder.workshop import Workshop
from bus.messages.evidence import Artifact
from persistence.artifacts import Artifacts
from persistence.errors import StorageError
from persistence.layout import Project
from persistence.local import prepare_local
from persistence.secrets import secret_variables
from persistence.settings.permissions import load_policy
from persistence.settings.project_file import ignored_keys, remember_system
from toolchain.profiles import undecided
from tools.build import online
from tools.masking import learn, learn_root, mask_bytes
from tools.runner import plain_wait
from tools.sandbox.runners import build_confinement
from ui.cli.console import in_person
from ui.inert import inert

LOGS_KEPT = 20


def _choose_system(project: Project) -> None:
    if in_person() and (found := undecided(project.root)):
        choices = click.Choice(found, case_sensitive=False)
        answer = click.prompt(
            "Which build system should air use?", found[0], type=choices, err=True
        )
        remember_system(project, answer)


def build_logs(project: Project) -> Artifacts:
    return Artifacts(project.local / "logs")


@contextmanager
def open_workshop(project: Project, network: bool = False) -> Iterator[Workshop]:
    prepare_local(project)
    for notice in ignored_keys(project):
        click.echo(f"air: {inert(notice)}", err=True)
    _choose_system(project)
    build_logs(project).keep_latest(LOGS_KEPT)
    confinement = build_confinement(load_policy(project))
    confinement = online(confinement) if network else confinement
    learn(secret_variables(os.environ))
    learn_root(project.root)

    def keep(log: bytes, summary: str) -> Artifact:
        return build_logs(project).keep(mask_bytes(log), summary)

    recall = partial(_recall, project)
    with Workshop(project, plain_wait, keep, show_progress, confinement, recall) as workshop:
        yield workshop
    show_status("")


def _recall(project: Project, signatures: list[str]) -> str:
    from persistence.memory.harvest import catch_up_repairs
    from persistence.memory.memory import Memory
    from persistence.memory.wording import past_repairs

    try:
        with Memory(project, patience=0.1) as memory:
            catch_up_repairs(memory)
            return past_repairs(memory, signatures)
    except StorageError as error:
        click.echo(f"air: No past repairs are shown. {error}", err=True)
        return ""


def show_progress(stage: str, done: int, total: int) -> None:
    show_status(f"{stage} {done} of {total}" if total else stage)


def show_status(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{text}", nl=False, err=True, color=True)  # Or NO_COLOR strips it.
