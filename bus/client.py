"""One thread's connection to the bus: commands are resent until they are answered."""

import itertools
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import zmq

from bus.codec import BadMessage, pack, topic_of, unpack
from bus.messages.base import (
    Command,
    Envelope,
    Event,
    Failure,
    Joined,
    Message,
    MessageRefused,
    Working,
)
from bus.messages.evidence import Artifact
from bus.messages.store import Fetch, KeepArtifact, Page, Record, Recorded, event_id
from bus.sockets import PUBLISH, Addresses, Socket, new_socket, waiting
from bus.timings import note_wait

RESEND_SECONDS = 2.0
# The deadline. It counts resends, not seconds, so it stands still while the machine sleeps.
SILENT_RESENDS = 30

Answer = TypeVar("Answer", bound=Message)
log = logging.getLogger(__name__)


class Refused(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.reason)
        self.failure = failure


class Unanswered(Exception):
    pass


@dataclass
class Pending:
    id: str
    to: str
    data: bytes
    then: Callable[[Message], None] | None
    due: float
    kind: str
    sent: float
    silent: int = 0
    answer: Message | None = None


def expected(answer: Message | None, kind: type[Answer]) -> Answer:
    if isinstance(answer, kind):
        return answer
    if isinstance(answer, Failure):
        raise Refused(answer)
    raise BadMessage(f"expected a {kind.type} message, got {answer!r}")


def actor_of(name: str) -> str:
    """An actor's threads connect as NAME/N."""
    return name.partition("/")[0]


class Client:
    """Everything arrives inside `poll`, which every blocking method calls."""

    def __init__(
        self,
        addresses: Addresses,
        name: str,
        incarnation: int = 0,
        screen: Callable[[bytes], bytes] = lambda data: data,
    ) -> None:
        """Every message passes through `screen`, packed, before it leaves."""
        self._screen = screen
        self.addresses, self.name, self.incarnation = addresses, name, incarnation
        self.cause = ""  # Goes into whatever is sent next.
        self.on_command: Callable[[Envelope], None] = self._refuse
        self.on_join: list[Callable[[str], None]] = []
        self.timers: list[Callable[[], float]] = [self._resend_due]  # Each returns its next wait.
        self._ids = (f"{tag}-{n}" for tag in [os.urandom(6).hex()] for n in itertools.count(1))
        self._pending: dict[str, Pending] = {}
        self._socket = new_socket(zmq.DEALER)
        self._socket.routing_id = name.encode()
        self._socket.probe_router = self._socket.immediate = True  # A probe on every reconnection.
        self._socket.connect(addresses.commands)
        self._watched: dict[Socket | int, Callable[[], None]] = {self._socket: self._receive}

    def close(self) -> None:
        for source in self._watched:
            if not isinstance(source, int):
                source.close()

    def watch(self, source: Socket | int, readable: Callable[[], None]) -> None:
        self._watched[source] = readable

    def unwatch(self, source: Socket | int) -> None:
        del self._watched[source]

    # Without waiting

    def send(
        self,
        to: str,
        command: Command,
        id: str = "",
        then: Callable[[Message], None] | None = None,
    ) -> Pending:
        """Give an `id` where a restarted sender must be recognised as asking the same thing."""
        envelope = self._wrap(command, self.cause, id)
        data, now = self._pack(envelope), time.monotonic()
        pending = Pending(envelope.id, to, data, then, now + RESEND_SECONDS, command.type, now)
        self._pending[pending.id] = pending
        self._transmit(to.encode(), pending.data)
        return pending

    def answer(self, command: Envelope, answer: Message) -> None:
        try:
            data = self._pack(self._wrap(answer, command.id))
        except BadMessage as error:  # Asking for too much must not end whoever is asked.
            data = self._pack(self._wrap(Failure(kind="invalid", reason=str(error)), command.id))
        self._transmit(command.sender.encode(), data)

    def publish(self, event: Event) -> None:
        """For `live` events. Durable ones go through `record`."""
        self.broadcast(topic_of(event), self._wrap(event, self.cause))

    def broadcast(self, topic: str, envelope: Envelope) -> None:
        self._transmit(PUBLISH + topic.encode(), self._pack(envelope))

    # Waiting

    def call(self, to: str, command: Command, kind: type[Answer], id: str = "") -> Answer:
        return self.await_answer(self.send(to, command, id), kind)

    def await_answer(self, pending: Pending, kind: type[Answer]) -> Answer:
        while pending.answer is None:
            self.poll()
        return expected(pending.answer, kind)

    def record(self, *events: Event, id: str = "") -> list[int]:
        seqs = self.call("store", Record(events=list(events)), Recorded, id).seqs
        self.cause = event_id(seqs[-1])
        return seqs

    def keep(self, content: bytes, summary: str) -> Artifact:
        return self.call("store", KeepArtifact(content=content, summary=summary), Artifact)

    def fetch(self, query: Fetch) -> Iterator[Envelope]:
        while True:
            page = self.call("store", query, Page)
            yield from page.events
            if not page.more:
                return
            query = query.model_copy(update={"after": page.events[-1].seq})

    def poll(self, timeout: float | None = None, fds: Sequence[int] = ()) -> list[int]:
        """Handle what has arrived or comes next; return those of `fds` that can be read."""
        wait = min(timer() for timer in self.timers)
        wait = wait if timeout is None else min(wait, timeout)
        sources = [(source, zmq.POLLIN) for source in (*self._watched, *fds)]
        ready = [source for source, _ in zmq.zmq_poll(sources, max(0, int(wait * 1000 + 0.999)))]
        for source in ready:
            if readable := self._watched.get(source):
                readable()
        return [source for source in ready if source in fds]

    def _wrap(self, message: Message, cause: str, id: str = "") -> Envelope:
        return Envelope(
            id=id or next(self._ids),
            sender=self.name,
            incarnation=self.incarnation,
            cause=cause,
            time=time.time(),
            message=message,
        )

    def _pack(self, envelope: Envelope) -> bytes:
        return pack(envelope) if envelope.message.opaque else self._screen(pack(envelope))

    def _transmit(self, destination: bytes, data: bytes) -> None:
        with suppress(zmq.Again):  # No broker now. Reconnecting makes both sides resend.
            self._socket.send(destination, zmq.DONTWAIT | zmq.SNDMORE)
            self._socket.send(data, zmq.DONTWAIT)

    def _receive(self) -> None:
        if not (frames := waiting(self._socket)):
            return
        try:
            envelope = unpack(frames[0])
        except BadMessage as error:
            log.warning("%s refused %s", self.name, error)
            self.publish(MessageRefused(reason=str(error)))
            return
        match envelope.message:
            case Command():
                self.on_command(envelope)
            case Joined(name=name):
                self._joined(name)
            case answer if pending := self._pending.get(envelope.cause):
                self._answered(pending, answer)

    def _answered(self, pending: Pending, answer: Message) -> None:
        pending.silent = 0
        if not isinstance(answer, Working):
            pending.answer = answer
            note_wait(pending.kind, time.monotonic() - pending.sent)
            del self._pending[pending.id]
            if pending.then:
                pending.then(answer)

    def _joined(self, name: str) -> None:
        for pending in self._pending.values():
            if name == self.name or actor_of(name) == pending.to:
                pending.silent = 0
                self._transmit(pending.to.encode(), pending.data)
        for listener in self.on_join:
            listener(name)

    def _resend_due(self) -> float:
        now = time.monotonic()
        for pending in self._pending.values():
            if pending.due > now:
                continue
            if pending.silent == SILENT_RESENDS:
                raise Unanswered(f"{pending.to} does not answer. See `air ps`.")
            pending.silent, pending.due = pending.silent + 1, now + RESEND_SECONDS
            self._transmit(pending.to.encode(), pending.data)
        return min((pending.due - now for pending in self._pending.values()), default=60.0)

    def _refuse(self, command: Envelope) -> None:
        reason = f"{self.name} does not take {command.message.type}"
        self.answer(command, Failure(kind="invalid", reason=reason))
