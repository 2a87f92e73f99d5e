"""Other machines: their coming and going, and how a workspace travels to them and back."""

from bus.messages.base import Event, Message
from bus.messages.builder import Placed


class OpenNode(Message):
    """The first message to a node, once it has shown that it runs the same air."""

    node: str
    session: str  # Its id.
    project: str  # Names the project's folders there, from one session to the next.
    folder: str  # The name of the project's root.
    incarnation: int  # Above that of any process that has had one of its actors' names.
    patience: float  # Seconds of silence after which either side gives up.


class NodeJoined(Event):
    stream = "job"
    node: str
    cores: int
    memory: int  # Bytes.
    compilers: list[str]


class NodeLost(Event):
    stream = "job"
    node: str
    reason: str
    midway: bool  # It had been working. Otherwise it could not be started.


class AttemptMoved(Event):
    """Its worker starts again there, and goes on with its conversation."""

    stream = "job"
    attempt: str
    node: str  # Empty for home.


class Withheld(Event):
    """What a node gets in place of an event that is none of its business."""

    stream = "job"


class Mirror(Placed):
    """To a node's builder: copy that place from home, unless `attempt` is working in the copy."""

    attempt: str = ""
    also: list[str] = []  # Other trees that it will need.


class Mirrored(Message):
    root: str
    fresh: bool  # Otherwise the attempt's files are as it left them.


class BringHome(Placed):
    """To a node's builder: merge what has changed in its copy into that place at home."""

    job: str


class Pack(Placed):
    """For a `Chunk` of the git objects of `tree`, less those of `have`."""

    tree: str = ""  # Empty for that place as it is now.
    have: list[str] = []
    offset: int = 0


class Chunk(Message):
    opaque = True
    tree: str
    have: list[str]  # Those of the asker's that the pack builds on.
    data: bytes
    size: int  # Of the whole pack.


class Land(Placed):
    """To the builder at home: merge the changes from `base` to the chunk's tree, or none."""

    opaque = True
    job: str
    base: str
    first: Chunk


class Landed(Message):
    """The answer to `Land` and to `BringHome`."""

    tree: str  # The node's files, less by-products. After a conflict: home's, with the markers.
    conflicts: list[str] = []
    base: str = ""  # After a conflict: home's files.
    patch: str = ""  # After a conflict: the file at home that keeps the changes.
