"""What every message is made of, and the answers that any command may get."""

import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from bus import messages

WIRE_VERSION = 1
TYPES: dict[str, type["Message"]] = {}


class Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=messages.build_on_use)


class Message(Data):
    """Its `type` on the wire and in the journal is its class name in snake case."""

    type: ClassVar[str]
    # It holds packed files or an image, which masking would corrupt.
    opaque: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.type = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
        if TYPES.setdefault(cls.type, cls) is not cls:
            raise TypeError(f"two message types are called {cls.type}")


class Command(Message):
    """Goes to one actor, and is resent until that actor answers."""


class Event(Message):
    """Goes to whoever subscribes. `job` and `step` events are durable; `live` ones may be lost."""

    stream: ClassVar[Literal["job", "step", "live"]]


def tagged(message: Message) -> dict[str, Any]:
    return {"type": message.type, **message.model_dump()}


def untagged(value: object) -> Message:
    if isinstance(value, Message):
        return value
    if not isinstance(value, dict) or not isinstance(value.get("type"), str):
        raise ValueError("not a message")
    fields = dict(value)
    if (kind := TYPES.get(fields.pop("type"))) is None:
        raise ValueError(f"unknown message type {value['type']!r}")
    return kind.model_validate(fields)


AnyMessage = Annotated[Message, PlainValidator(untagged), PlainSerializer(tagged)]


class Envelope(Data):
    version: int = WIRE_VERSION
    id: str
    sender: str
    incarnation: int = 0  # How often the sender has been restarted.
    cause: str = ""  # The id of the message that led to this one; of an answer, its command.
    time: float
    seq: int = 0  # A durable event's gapless place in the journal.
    after: int = 0  # The `seq` of the event before it in the same stream.
    message: AnyMessage


class Done(Message):
    pass


class Working(Message):
    """Answers a resent command that is still being carried out, and so extends its deadline."""


FailureKind = Literal[
    "invalid",  # The command itself is wrong.
    "conflict",  # It lost a race, or comes from a superseded process.
    "storage",
    "interrupted",
    "config",  # Only the user's settings can mend it.
    "model",  # The model service refused for good.
    "overflow",  # The conversation no longer fits the model's window.
    "budget",
    "node",  # The machine that was to carry it out cannot be reached.
]


class Failure(Message):
    kind: FailureKind
    reason: str  # One line that names the cure.


class Cancel(Command):
    """Asks for an early end to a command, which is then answered as `interrupted`."""

    command: str


class MessageRefused(Event):
    """Its sender has got something that is no message of this wire version."""

    stream = "live"
    reason: str


class Joined(Message):
    """From the broker: `name` has connected, so whatever it has not answered is worth resending."""

    name: str
