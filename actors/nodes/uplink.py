"""`air node`: a supervisor, a broker and a builder here, joined to a cluster over a stream."""

import os
import select
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress

import zmq

from actors.nodes.facts import facts_of
from actors.nodes.relay import AT_HOME
from actors.runtime.cluster import Cluster, ClusterGone
from actors.runtime.process import HEARTBEAT_SECONDS
from bus.client import Client, Refused
from bus.codec import enveloped, unpack
from bus.messages.base import Cancel, Done, Joined, Message
from bus.messages.cluster import ActorList, AgentExited, AgentStarted, ClusterEnded, OpenCluster
from bus.messages.nodes import OpenNode
from bus.messages.store import Record
from bus.sockets import new_socket, waiting
from bus.stand_ins import StandIns
from bus.stream import Frame, Stream
from persistence.errors import ConfigError, StorageError
from persistence.nodes.machines import version
from persistence.nodes.mirrors import hub_for
from persistence.secrets import secret_variables
from persistence.settings.models import SDK_SECRETS

KEPT_LOGS = 20


def serve(source: int, sink: int) -> None:
    """Returns, with every process here ended, once home has gone or fallen silent."""
    stream = Stream(source, sink)
    stream.greet(version())
    frames = _frames(stream)
    if (first := next(frames, None)) is None:
        return
    opening = unpack(first.data).message
    assert isinstance(opening, OpenNode)
    try:
        Uplink(stream, opening, _start(opening)).run()
    except (ClusterGone, ConfigError, StorageError, OSError) as error:
        stream.send(Frame("", b"", enveloped(ClusterEnded(reason=str(error) or "It was stopped."))))
        select.select([source], [], [], HEARTBEAT_SECONDS)  # So that it is sent.


def _frames(stream: Stream) -> Iterator[Frame]:
    while not stream.ended:
        yield from stream.receive()


def _start(opening: OpenNode) -> Cluster:
    hub = hub_for(opening.project, opening.folder)
    session = hub.session_named(f"{opening.session}@{opening.node}")
    if earlier := Cluster.find(session):  # It has yet to notice that its link is gone.
        earlier.stop()
    for old in hub.sessions()[KEPT_LOGS:]:
        if not old.is_running and old != session:
            shutil.rmtree(old.folder, ignore_errors=True)  # Another node may be at it too.
    session.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    order = OpenCluster(
        root=str(hub.root),
        session=str(session.folder),
        secrets=secret_variables(os.environ),
        tied=True,
        node=opening.node,
        incarnation=opening.incarnation,
    )
    return Cluster.start(order, SDK_SECRETS)


class Uplink:
    def __init__(self, stream: Stream, opening: OpenNode, cluster: Cluster) -> None:
        self._stream, self._opening, self._cluster = stream, opening, cluster
        self._bus = Client(cluster.addresses, "uplink")
        self._stand_ins = StandIns(self._bus, self._send_up)
        self._live = new_socket(zmq.SUB)
        self._live.subscribe(b"live.")
        self._live.connect(cluster.addresses.events)
        self._beat_at = 0.0

    def run(self) -> None:
        stream, node = self._stream, self._opening.node
        try:
            self._await_actors({f"supervisor@{node}", f"builder@{node}"})
            for name in (*AT_HOME, "supervisor"):
                self._stand_ins.open(name)
            self._bus.watch(stream.source, self._receive)
            self._bus.watch(self._live, self._publish_up)
            self._bus.watch(self._cluster.line.fileno(), self._cluster.hear_end)
            self._tell(facts_of(node))
            stream.heard_at = time.monotonic()  # Nobody has been listening during the start.
            while not stream.ended and time.monotonic() - stream.heard_at < self._opening.patience:
                if time.monotonic() >= self._beat_at:
                    self._beat_at = time.monotonic() + min(
                        HEARTBEAT_SECONDS, self._opening.patience / 4
                    )
                    self._tell(ActorList(actors=self._cluster.actors()))
                self._bus.poll(self._beat_at - time.monotonic())
        finally:
            self._cluster.stop()

    def _await_actors(self, names: set[str]) -> None:
        """A command that came before its receiver listens would wait for its resend."""
        for name in names:
            with suppress(Refused):
                self._bus.call(name, Cancel(command=""), Done)

    def _tell(self, message: Message) -> None:
        self._stream.send(Frame("", b"", enveloped(message)))

    def _receive(self) -> None:
        for frame in self._stream.receive():
            if frame.sender:
                self._stand_ins.send(frame.sender, frame.destination, frame.data)

    def _send_up(self, name: str, data: bytes) -> None:
        envelope = unpack(data)
        if isinstance(message := envelope.message, Joined):
            return
        self._stream.send(Frame(envelope.sender, name.encode(), data))
        if isinstance(message, Record) and isinstance(
            message.events[0], AgentStarted | AgentExited
        ):
            self._beat_at = 0.0  # So that `air ps` at home is up to date.

    def _publish_up(self) -> None:
        while frames := waiting(self._live):
            self._stream.send(Frame("live", b"", frames[1]))
