"""The broker's door to one node: all that the node says or hears passes its permit here."""

import hashlib
import logging
from collections import deque

from actors.nodes.permit import Permit
from bus.client import Client, actor_of
from bus.codec import enveloped, pack, topic_of, unpack
from bus.messages.base import Command, Envelope, Event, Failure, Joined, Message, Working
from bus.messages.store import Page
from bus.sockets import PUBLISH
from bus.stand_ins import StandIns
from bus.stream import Frame, Stream
from tools.masking import mask_packed

# A node resends when one of them is back.
AT_HOME = ("store", "gateway", "compactor", "builder", "mcp")
MOST_NAMES = 1000  # Keeps a node from using up our sockets.

log = logging.getLogger(__name__)


class Relay:
    def __init__(self, bus: Client, permit: Permit) -> None:
        self._bus, self._permit = bus, permit
        self._stream: Stream | None = None  # While the node is joined.
        self._stand_ins = StandIns(bus, self.send_down)
        self._stand_ins.open(permit.builder)
        self._last_seq = 0
        self._admitted: deque[bytes] = deque(maxlen=MOST_NAMES)
        self.asked: dict[str, Envelope] = {}  # Commands from home that its builder is to answer.

    def open(self, stream: Stream) -> None:
        self._stream = stream
        for command in list(self.asked.values()):
            self.send_down(self._permit.builder, pack(command))

    def close(self) -> None:
        """Frees its workers' names for another machine."""
        self._stream = None
        for name in set(self._stand_ins.names) - {self._permit.builder}:
            self._stand_ins.close(name)

    def refuse_all(self, reason: str) -> None:
        while self.asked:
            self._bus.answer(self.asked.popitem()[1], Failure(kind="node", reason=reason))

    def close_all_but(self, actors: set[str]) -> None:
        for name in self._stand_ins.names:
            if actor_of(name) not in {*actors, self._permit.builder}:
                self._stand_ins.close(name)

    def publish_down(self, entry: Envelope) -> None:
        """For every event of the job stream, in order."""
        shown = self._permit.shown(entry).model_copy(update={"after": self._last_seq})
        self._last_seq = entry.seq
        if self._stream and isinstance(shown.message, Event):
            topic = PUBLISH + topic_of(shown.message).encode()
            self._stream.send(Frame("store", topic, pack(shown)))

    def send_down(self, name: str, data: bytes) -> None:
        envelope = unpack(data)
        match message := envelope.message:
            case Joined() if message.name not in (name, *AT_HOME):
                return
            case Page():
                shown = message.model_copy(
                    update={"events": [*map(self._permit.shown, message.events)]}
                )
                data = pack(envelope.model_copy(update={"message": shown}))
            case Command() if name == self._permit.builder:
                self.asked[envelope.id] = envelope
                if self._stream is None:
                    self._bus.answer(envelope, Working())
        if self._stream:
            # Only a command's sender needs a stand-in there, to be answered.
            sender = envelope.sender if isinstance(message, Command) else "store"
            self._stream.send(Frame(sender, name.encode(), data))

    def send_up(self, frame: Frame) -> None:
        envelope, destination = unpack(frame.data), frame.destination.decode(errors="replace")
        message, sender = envelope.message, envelope.sender
        crowded = sender not in self._stand_ins.names and len(self._stand_ins.names) >= MOST_NAMES
        if not self._permit.may_speak(sender) or envelope.seq or crowded:
            log.warning("dropped a %s from %.100s", message.type, sender)
        elif isinstance(message, Event) and not destination:  # An answer may be an event too.
            if self._permit.allows("", envelope):
                self._bus.broadcast(topic_of(message), envelope)
        elif isinstance(message, Command) and not self._admits(frame, destination, envelope):
            refusal = Failure(kind="invalid", reason=f"{sender} may not send that {message.type}.")
            log.warning("%s", refusal.reason)
            self.send_down(sender, enveloped(refusal, cause=envelope.id))
        elif isinstance(message, Command) or self._is_awaited(message, envelope.cause, destination):
            data = frame.data if message.opaque else mask_packed(frame.data)
            self._stand_ins.send(sender, frame.destination, data)

    def _admits(self, frame: Frame, destination: str, command: Envelope) -> bool:
        """A resend passes as its original did, though that may have ended the sender's attempt."""
        mark = hashlib.sha256(frame.destination + frame.data).digest()
        if mark not in self._admitted and not self._permit.allows(destination, command):
            return False
        self._admitted.append(mark)
        return True

    def _is_awaited(self, answer: Message, cause: str, destination: str) -> bool:
        if cause not in self.asked or self.asked[cause].sender != destination:
            return False
        if not isinstance(answer, Working):
            del self.asked[cause]
        return True
