"""A running cluster, seen from outside: start one, or find one and visit it."""

import socket
from collections.abc import Collection
from pathlib import Path
from typing import Self

from actors.runtime import origin
from bus.codec import BadMessage
from bus.line import Line
from bus.messages.base import Message
from bus.messages.cluster import (
    ActorList,
    ActorRow,
    Attend,
    ClusterEnded,
    ClusterReady,
    ListActors,
    OpenCluster,
    StopCluster,
)
from bus.sockets import Addresses
from persistence.errors import ConfigError
from persistence.layout import Session


class ClusterGone(Exception):
    """Its text says why, and is empty if the cluster was asked to stop."""


class Cluster:
    def __init__(
        self, session: Session, line: Line, await_end: origin.AwaitEnd | None = None
    ) -> None:
        self.session, self.line, self._await_end = session, line, await_end
        if not isinstance(ready := self._hear(), ClusterReady):
            raise self._gone(ready)
        self.addresses = Addresses(Path(ready.sockets))

    @classmethod
    def start(cls, order: OpenCluster, secret_variables: Collection[str]) -> Self:
        session = Session(Path(order.session))
        ours, theirs = socket.socketpair()
        # A fork keeps our command line, which a cluster that outlives us must not answer to.
        bear = origin.fork if order.tied and origin.can_fork() else origin.spawn
        with theirs:
            await_end = bear(theirs.fileno(), order.root, session.log, secret_variables)
        line = Line(ours)
        line.send(order)
        return cls(session, line, await_end)

    @classmethod
    def find(cls, session: Session) -> Self | None:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(Addresses(session.sockets.readlink()).supervisor)
            return cls(session, Line(connection))
        except (FileNotFoundError, ConnectionError, ClusterGone):
            connection.close()
            return None

    def actors(self) -> list[ActorRow]:
        self.line.send(ListActors())
        if not isinstance(answer := self._hear(), ActorList):
            raise self._gone(answer)
        return answer.actors

    def hear_end(self) -> None:
        """For when the line is readable unasked, which it is only at the end."""
        raise self._gone(self._hear())

    def attend(self) -> None:
        self.line.send(Attend())

    def stop(self, *, if_alone: bool = False) -> bool:
        """Return once every process has gone; False if the cluster stays, or had gone before."""
        self.line.send(StopCluster(if_alone=if_alone))
        ended = False
        while (message := self._hear()) is not None:
            ended = isinstance(message, ClusterEnded)
        if self._await_end and (ended or not if_alone):
            self._await_end()
        self.leave()
        return ended

    def leave(self) -> None:
        self.line.close()

    def _hear(self) -> Message | None:
        try:
            return self.line.receive()
        except BadMessage as error:
            raise ConfigError(f"Cannot talk to session {self.session.id}: {error}.") from error

    def _gone(self, last_word: object) -> ClusterGone:
        if isinstance(last_word, ClusterEnded):
            return ClusterGone(last_word.reason)
        return ClusterGone(
            f"The supervisor died (see {self.session.log}). Run `air resume` to carry on."
        )
