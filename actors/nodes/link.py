"""Keeps one node connected: starts it, rides out breaks, starts its workers, and gives it up."""

import hashlib
import logging
import socket
import time

from actors.bases.member import Member
from actors.nodes.connection import Connection
from actors.nodes.permit import Permit
from actors.nodes.relay import Relay
from actors.runtime.process import HEARTBEAT_SECONDS
from bus.codec import BadMessage, enveloped, unpack
from bus.line import Line
from bus.messages.base import Done, Envelope, Message
from bus.messages.cluster import ActorList, ClusterEnded, Launch, StartActor
from bus.messages.nodes import NodeJoined, NodeLost, OpenNode
from bus.stream import Frame, Stream
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.nodes.machines import version
from persistence.settings.tuning import load_config

RETRY_SECONDS = 1.0
START_SECONDS = 30.0  # A node is silent while it starts its processes, which is no break.
MOST_BREAKS = 3  # In a row, soon after joining: such a node would hold its task for ever.

log = logging.getLogger(__name__)


class NodeLink(Member):
    """connecting -> joined <-> reconnecting -> lost, and from there anew with the next job"""

    _connection: Connection | None = None
    _leaving = False

    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self._node = launch.name.partition("@")[2]
        self._permit = Permit(self._node, self.ledger)
        self._relay = Relay(self.bus, self._permit)
        self._greeted, self._fault = False, ""
        self._facts: NodeJoined | None = None  # Of this connection.
        self._worked_at: float | None = None  # When a node that had joined was last heard.
        self._patience, self._due_at = 0.0, 0.0
        self._joined_at, self._breaks = 0.0, 0
        self._started: set[str] = set()
        self.bus.timers.append(self._next_wait)

    def leave(self) -> None:
        self._leaving = True  # So the end of the connection is no loss of the node.
        if connection := self._connection:
            connection.stop()
        super().leave()

    def work(self) -> None:
        if self._leaving:
            return
        if isinstance(lost := self.ledger.nodes.get(self._node), NodeLost):
            self.state = "lost"
            self._relay.refuse_all(lost.reason)
        elif self._connection is None:
            self._dial()
        else:
            self._tend(self._connection)

    def _next_wait(self) -> float:
        left = self._due_at - time.monotonic()
        return left if left > 0 else RETRY_SECONDS

    # The connection

    def _dial(self) -> None:
        job, now = self.ledger.open_job, time.monotonic()
        wanted = self._relay.asked or (job and self._node in job.started.terms.nodes)
        if not wanted:
            self.state, self._worked_at = "idle", None
        if not wanted or now < self._due_at:
            return
        self.state = "reconnecting" if self._worked_at else "connecting"
        self.builder()
        try:
            node = load_config(Project(self.root)).node(self._node)
            self._connection, self._patience = Connection(self._node, node), node.patience
        except (ConfigError, OSError) as error:
            self._lose(f"{error}.")
            return
        self.bus.watch(self._connection.stream.source, self._read)

    def _tend(self, connection: Connection) -> None:
        now = time.monotonic()
        if self._facts:
            self._worked_at = connection.stream.heard_at
        since = connection.stream.heard_at if self._greeted else self._worked_at
        # A first start may wait in a queue for as long as it takes.
        starting = self._greeted and not self._facts
        patience = max(self._patience, START_SECONDS * starting)
        silent = since is not None and now - since > patience
        if connection.stream.ended or self._fault or silent:
            self._hang_up(connection, f"Nothing came from it for {patience:g} s." * silent)
            return
        if now >= self._due_at:
            self._due_at = now + min(HEARTBEAT_SECONDS, self._patience / 4)
            if self._greeted:
                connection.stream.send(Frame("", b"", enveloped(Done())))
        if self._facts:
            if self.state != "joined" or self._node not in self.ledger.nodes:
                self.state, self._joined_at = "joined", now
                self.commit(self._facts)
            self._start_workers()

    def _start_workers(self) -> None:
        for started in (attempt.started for attempt in self._permit.running):
            if started.attempt not in self._started:
                self._started.add(started.attempt)
                order = StartActor(
                    name=started.attempt, role=started.role, incarnation=self.ledger.incarnation
                )
                self._relay.send_down(self._permit.supervisor, enveloped(order, self.launch.name))

    def _hang_up(self, connection: Connection, why: str) -> None:
        if not connection.stream.ended:
            self.bus.unwatch(connection.stream.source)
        said, why = connection.end(), self._fault or why
        log.warning("the link to %s has ended: %s", self._node, why or said)
        if self._facts:
            soon = time.monotonic() - self._joined_at < self._patience
            self._breaks = self._breaks + 1 if soon else 1
            if self._breaks > MOST_BREAKS:
                why = why or f"Its link keeps breaking. {said}"
        self._connection, self._facts, self._greeted, self._fault = None, None, False, ""
        self._started.clear()
        self._relay.close()
        self.line.send(ActorList(actors=[]))
        self.state, self._due_at = "reconnecting", time.monotonic() + RETRY_SECONDS
        if why or self._worked_at is None or time.monotonic() - self._worked_at > self._patience:
            self._lose(why or said)

    def _lose(self, why: str) -> None:
        midway = self._worked_at is not None or bool(self._permit.running)
        what = "is lost" if midway else "cannot be started"
        self._worked_at, self._breaks = None, 0
        self.commit(
            NodeLost(node=self._node, reason=f"Node {self._node} {what}: {why}", midway=midway)
        )

    # From the node

    def _read(self) -> None:
        assert self._connection
        stream = self._connection.stream
        try:
            if self._greeted:
                for frame in stream.receive():
                    if frame.sender:
                        self._relay.send_up(frame)
                    else:
                        self._hear_node(unpack(frame.data).message, stream)
            elif theirs := stream.hear_greeting():
                self._open(theirs)
        except BadMessage as error:
            self._fault, stream.ended = f"It sent {error}.", True
        if stream.ended:
            self.bus.unwatch(stream.source)

    def _open(self, theirs: str) -> None:
        assert self._connection
        if theirs != version():
            cure = f"Run `air node install {self._node}`."
            self._fault = f"It has another version of air ({theirs:.40}, not {version()}). {cure}"
            return
        self._greeted = True
        opening = OpenNode(
            node=self._node,
            session=self.launch.session_id,
            project=hashlib.sha256(f"{socket.gethostname()}:{self.root}".encode()).hexdigest()[:12],
            folder=self.root.name,
            incarnation=self.ledger.incarnation,
            patience=self._patience,
        )
        self._connection.stream.send(Frame("", b"", enveloped(opening)))

    def _hear_node(self, message: Message, stream: Stream) -> None:
        match message:
            case NodeJoined():
                self._facts = message.model_copy(update={"node": self._node})
                self._relay.open(stream)
            case ActorList():
                rows = [row.model_copy(update={"node": self._node}) for row in message.actors]
                self.line.send(ActorList(actors=rows))
                alive = {row.name for row in rows}
                self._started &= alive  # An order may have been lost.
                self._relay.close_all_but(alive | {a.started.attempt for a in self._permit.running})
            case ClusterEnded():
                self._fault = message.reason

    def _observe(self, entry: Envelope) -> None:
        super()._observe(entry)
        self._relay.publish_down(entry)
