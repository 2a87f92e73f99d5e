"""The terms of a request, which every front end takes from the same settings."""

from typing import Any

from bus.messages.job import Terms
from bus.messages.policy import Mode
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.settings.permissions import load_policy
from persistence.settings.tuning import load_config

PROMPT_CHARACTERS = 2_000_000  # More fits no model's window.


def terms_now(project: Project, mode: Mode | None, on: str | None = None, **chosen: Any) -> Terms:
    """Read afresh, so that a change to the files holds from the next message on."""
    config, policy = load_config(project), load_policy(project, mode)
    return Terms(policy=policy, tuning=config.tuning, nodes=config.nodes_named(on), **chosen)


def refuse_if_too_long(prompt: str) -> None:
    if len(prompt) > PROMPT_CHARACTERS:
        raise ConfigError(
            f"The prompt has over {PROMPT_CHARACTERS:,} characters, which is too long for any "
            "model. Put it in a file and name that."
        )
