"""The store's commands and their answers."""

from typing import Literal

from pydantic import Field

from bus.messages.base import AnyMessage, Command, Envelope, Message
from bus.messages.conversation import Budget, Usage


def event_id(seq: int) -> str:
    return f"e{seq}"


class Record(Command):
    """Commits durable events, all or none, once for each command id, and then publishes them."""

    events: list[AnyMessage]


class Recorded(Message):
    seqs: list[int]


class Fetch(Command):
    after: int = 0
    stream: Literal["", "job", "step"] = ""  # An empty filter lets everything through.
    conversation: str = ""
    since: int = 0  # Leaves out that conversation's steps before this position.
    types: list[str] = Field(default=[], max_length=1000)


class Recap(Command):
    """For a `Page` of the last events before a point, led by the job events that they build on."""

    events: int
    before: int = 0  # 0 for the journal's end.


class Outline(Command):
    """For a `Page` of the job stream's closed jobs, less their attempts, builds and processes.

    The page's `head` is the `seq` from which the stream must be read whole.
    """

    after: int = 0
    attempt: str = ""  # Its job is not outlined, even if that is closed.


class Page(Message):
    events: list[Envelope]
    more: bool
    head: int  # The journal's last `seq`.


class SaveDraft(Command):
    """The text of a reply that is still streaming. The finished reply deletes it."""

    conversation: str
    position: int
    text: str


class KeepArtifact(Command):
    content: bytes
    summary: str


class KeepImage(KeepArtifact):
    opaque = True


class OpenArtifact(Command):
    prefix: str  # Of its hash.


class Content(Message):
    content: bytes


class Tally(Command):
    job: str = ""  # Empty for the whole session.


class Spent(Message):
    roles: dict[str, Usage]
    budget: Budget | None

    @property
    def total(self) -> Usage:
        return sum(self.roles.values(), Usage())
