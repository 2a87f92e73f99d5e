"""One message, as the tap shows it."""

from dataclasses import dataclass
from typing import Self

from bus.codec import pack, topic_of
from bus.messages.base import Command, Envelope, Event, Message


@dataclass(frozen=True)
class Row:
    topic: str  # An event's own; `command.TYPE` or `answer.TYPE` for a routed message.
    id: str
    cause: str
    sender: str
    to: str = ""
    entry: Envelope | None = None  # None for a command that is known only by its id.

    @classmethod
    def of(cls, entry: Envelope, to: str = "") -> Self:
        message = entry.message
        if isinstance(message, Event) and not to:
            topic = topic_of(message)
        else:
            topic = f"{'command' if isinstance(message, Command) else 'answer'}.{message.type}"
        return cls(topic, entry.id, entry.cause, entry.sender, to, entry)

    @property
    def kind(self) -> str:
        return self.topic.partition(".")[0]

    @property
    def type(self) -> str:
        return self.topic.partition(".")[2]

    @property
    def seq(self) -> int:
        return self.entry.seq if self.entry else 0

    @property
    def time(self) -> float | None:
        return self.entry.time if self.entry else None

    @property
    def message(self) -> Message | None:
        return self.entry.message if self.entry else None

    @property
    def size(self) -> int:
        """Bytes on the wire."""
        return len(pack(self.entry)) if self.entry else 0
