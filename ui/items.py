"""The entries of a transcript, as every front end shows them."""

from dataclasses import dataclass
from typing import Literal

from bus.messages.conversation import ToolOutput
from bus.messages.job import JobFinished
from bus.messages.task import Result


@dataclass(eq=False, kw_only=True)
class Item:
    conversation: str = "main"
    role: str = "main"
    seq: int = 0  # Of the event that began it; 0 if that is not in the journal.


@dataclass(eq=False, kw_only=True)
class UserWords(Item):
    text: str


@dataclass(eq=False, kw_only=True)
class Briefing(Item):
    """What the runtime told a worker."""

    text: str


@dataclass(eq=False, kw_only=True)
class Speech(Item):
    text: str = ""
    thinking: str = ""
    done: bool = False


@dataclass(eq=False, kw_only=True)
class Call(Item):
    name: str
    subject: str = ""
    live: str = ""  # The end of a running command's output.
    output: ToolOutput | None = None


@dataclass(eq=False, kw_only=True)
class Note(Item):
    text: str
    level: Literal["info", "warning"] = "info"


@dataclass(eq=False, kw_only=True)
class Handover(Item):
    """A worker takes over the task; with no task, Main is back."""

    task: str


@dataclass(eq=False, kw_only=True)
class Verdict(Item):
    result: Result


@dataclass(eq=False, kw_only=True)
class Ending(Item):
    finished: JobFinished
    seconds: float


@dataclass(eq=False, kw_only=True)
class Listing(Item):
    """A command's answer, which only this front end shows."""

    title: str
    rows: list[tuple[str, ...]]
