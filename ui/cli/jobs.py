"""`air run` and `air resume`."""

import json
import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from bus.messages.goal import GoalTerms
from bus.messages.job import Terms
from bus.messages.policy import Mode
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.settings.budget import parse_budget
from persistence.settings.tuning import load_config
from persistence.text import decode
from ui.cli import options
from ui.cli.app import this_project
from ui.custom_commands import expand
from ui.headless import Request, carry, refusals_explained, submit
from ui.images import pictures_for
from ui.killed import offer_to_resume
from ui.launch import cluster_for
from ui.link import Link
from ui.sessions import session_of
from ui.terms import PROMPT_CHARACTERS, refuse_if_too_long, terms_now


@click.command()
@click.argument("prompt")
@options.direct
@options.model
@options.budget
@click.option("--continue", "-c", "carry_on", is_flag=True, help="In the latest session.")
@click.option("--detach", is_flag=True, help="Start the job, and leave it running.")
@options.on
@click.option("--flow", is_flag=True, help="Triage it, then go from design to review.")
@options.yes
@click.option("--goal", is_flag=True, help="Go on until the verifier finds PROMPT met.")
@click.option("--criterion", "criteria", multiple=True, help="One that the goal must meet.")
@click.option(
    "--image",
    "-i",
    "images",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Show the model this picture.",
)
@options.permissions
@options.json_lines
def run(
    prompt: str,
    direct: bool | None,
    model: str | None,
    budget: str | None,
    carry_on: bool,
    detach: bool,
    on: str | None,
    flow: bool,
    yes: bool,
    goal: bool,
    criteria: tuple[str, ...],
    images: tuple[Path, ...],
    permissions: Mode | None,
    as_json: bool,
) -> None:
    """Do one job with no TUI. A PROMPT of - is read from standard input.

    \b
    air run "Loading an empty file crashes. Fix it."
    git diff | air run --direct -
    """
    limit = parse_budget(budget) if budget else Terms().budget
    project = this_project()
    terms = terms_now(
        project, permissions, on, budget=Terms().budget if goal else limit, plans_confirmed=yes
    )
    if criteria and not goal:
        raise ConfigError("--criterion belongs to a goal. Add --goal.")
    aim = GoalTerms(
        criteria=list(criteria),
        stages=["design", "tasks", "code", "review"] if flow else [],
        budget=limit if budget else None,
    )
    if goal and load_config(project).tracker == "github":
        _check_github(project, prompt, direct, criteria)
    text = "/flow " * flow + expand(_text(prompt), project, terms.policy)
    note = partial(click.echo, err=True)
    # What is piped in may be anybody's words, so only the argument is searched.
    pictures = pictures_for(prompt, [Path(), project.root], note, images, terms.policy)
    request = Request(text, terms, direct, model, aim if goal else None, pictures=pictures)
    session = session_of(project) if carry_on else None
    if not carry_on and (offer := offer_to_resume(project)):
        click.echo(offer, err=True)
    if not detach:
        carry(project, session, request, as_json)
    with refusals_explained():
        cluster, _ = cluster_for(project, session, model, tied=False)
        submit(Link(cluster, "ui"), request)
    id = cluster.session.id
    started = json.dumps({"type": "detached", "session": id})
    click.echo(started if as_json else f"Started. Follow it with `air resume {id}`.")


@click.command()
@click.argument("session", required=False)
@options.more_budget
@options.json_lines
def resume(session: str | None, budget: str | None, as_json: bool) -> None:
    """Carry a session's job to its end, with no TUI.

    \b
    air resume
    air resume 20270102-0903 --budget '$5'
    """
    project, more = this_project(), parse_budget(budget) if budget else None
    carry(project, session_of(project, session), more, as_json)


def _check_github(
    project: Project, prompt: str, direct: bool | None, criteria: Sequence[str]
) -> None:
    from actors.goals.github.client import GitHubError
    from actors.goals.github.remote import connect
    from actors.goals.placing import ISSUE

    if direct:
        raise ConfigError("On GitHub a goal's changes are reviewed tasks. Leave out --direct.")
    if criteria and ISSUE.fullmatch(prompt.strip()):
        raise ConfigError("An issue holds its own criteria. Add them there.")
    try:
        connect(project.root)
    except GitHubError as error:
        raise ConfigError(str(error)) from error


def _text(prompt: str) -> str:
    raw = sys.stdin.buffer.read(4 * PROMPT_CHARACTERS + 4) if prompt == "-" else os.fsencode(prompt)
    if (text := decode(raw)) is None:
        raise ConfigError("The prompt is binary data. Give it as text.")
    prompt = text.plain
    refuse_if_too_long(prompt)
    if not prompt.strip():
        raise ConfigError("The prompt is empty. Say what you want done.")
    return prompt
