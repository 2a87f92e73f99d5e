"""The stages: named steps of a feature's way, which a person starts with a command."""

from typing import Literal

from bus.messages.base import Event

# `flow` runs from design to review. A job outside them all has none.
StageName = Literal[
    "", "setup", "requirements", "design", "tasks", "code", "review", "release", "flow"
]


class StageClosed(Event):
    """A stage that is a conversation is over, so the user's next message is not a part of it."""

    stream = "job"
    job: str
    prd: bool = False  # It has ended with one that the user confirmed.
