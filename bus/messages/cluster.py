"""Starting, watching and ending processes. Most of these travel on lines, past the broker."""

from pydantic import Field

from bus.messages.base import Command, Data, Event, Message
from bus.messages.settings import ModelSettings


class OpenCluster(Message):
    """The first message to a new supervisor, from whoever started it."""

    root: str
    session: str  # Its folder.
    models: ModelSettings | None = None  # Without any, it only builds.
    keys: dict[str, str] = Field(default={}, repr=False)  # By provider.
    secrets: dict[str, str] = Field(default={}, repr=False)  # To be masked: value -> name.
    tied: bool  # The cluster stops when this line closes.
    node: str = ""  # It is this node's share of a cluster elsewhere.
    incarnation: int = 0  # That of its first processes.


class ClusterReady(Message):
    sockets: str


class ClusterEnded(Message):
    reason: str  # Empty when it was asked to stop.


class Launch(Message):
    """The first message to a new actor. Each role is told only what it needs."""

    name: str
    role: str
    incarnation: int
    root: str
    sockets: str
    node: str = ""  # Empty at home.
    session: str = ""
    session_id: str = ""  # Every actor has it; a worker is not told the folder.
    models: ModelSettings | None = None
    keys: dict[str, str] = Field(default={}, repr=False)
    secrets: dict[str, str] = Field(default={}, repr=False)


class Heartbeat(Message):
    pid: int
    state: str = ""
    turns: int = 0
    tokens: int = 0
    timings: dict[str, float] = {}  # Since the process began.


class Exiting(Message):
    error: str = ""  # Empty when its work is done.
    hopeless: bool = False  # A restart would meet the same error.
    storage: bool = False  # That error is the disk's or a database's.


class ListActors(Message):
    pass


class ActorRow(Data):
    name: str
    role: str
    pid: int
    node: str = "local"
    restarts: int = 0
    state: str = ""
    turns: int = 0
    tokens: int = 0


class ActorList(Message):
    actors: list[ActorRow]


class Attend(Message):
    """This visitor is a front end, for which an idle cluster stays."""


class StopCluster(Message):
    if_alone: bool = False  # Only if no other front end is attached; else just close this line.


class StartActor(Command):
    """Does nothing if an actor of this name has been started already."""

    name: str
    role: str
    incarnation: int = 0  # Above 0 if the name has been in use on another machine.


class AgentStarted(Event):
    stream = "job"
    name: str
    role: str
    pid: int
    incarnation: int


class AgentExited(Event):
    stream = "job"
    name: str
    error: str  # Empty when its work was done.
    restarting: bool
