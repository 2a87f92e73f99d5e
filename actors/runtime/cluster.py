"""A running cluster, seen from outside: start one, or find one and visit it."""

import os
import socket
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import Self

from actors.runtime import boot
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
        self, session: Session, line: Line, process: subprocess.Popen[bytes] | None = None
    ) -> None:
        self.session, self.line, self._process = session, line, process
        if not isinstance(ready := self._hear(), ClusterReady):
            raise self._gone(ready)
        self.addresses = Addresses(Path(ready.sockets))

    @classmethod
    def start(cls, order: OpenCluster, secret_variables: Collection[str]) -> Self:
        session = Session(Path(order.session))
        ours, theirs = socket.socketpair()
        with theirs, session.log.open("ab") as log:
            process = subprocess.Popen(
                boot.command("actors.runtime.supervisor:main", theirs.fileno()),
                # Removing them after a fork would leave them in /proc.
                env={name: v for name, v in os.environ.items() if name not in secret_variables},
                cwd=order.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        line = Line(ours)
        line.send(order)
        return cls(session, line, process)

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
        if self._process and (ended or not if_alone):
            self._process.wait()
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
