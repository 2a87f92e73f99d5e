"""What a conversation draws on besides itself: memory, and summaries of its own past."""

from bus.messages.base import Command, Message
from bus.messages.conversation import Step


class Remember(Command):
    """To the store. For the layers of context that are not in a worker's workspace."""

    role: str
    about: str = ""  # The request or the task, for what is found by relevance.


class Remembered(Message):
    layers: dict[str, str]  # By the names in `actors.context.assembly`. The best lines come first.
    notices: list[str] = []  # For the user; each comes once.


class OpenAddress(Command):
    """To the store, for `Content`: what a model reads by an address such as `history:`."""

    address: str
    conversation: str
    role: str


class Compact(Command):
    """To the compactor, for a `Summarised` of `earlier` and the turns from `since` to `cut`."""

    conversation: str
    job: str
    branch: int
    since: int
    cut: int
    earlier: str
    characters: int  # How much the conversation's own model can read at once.


class Summarised(Step):
    """It takes effect only when the conversation's owner opens an epoch with it."""

    branch: int  # How often the conversation had been rewound.
    since: int
    cut: int
    text: str


class CompactNow(Command):
    """To Main."""
