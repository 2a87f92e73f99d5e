"""Routes commands and answers by name, and fans events out. It keeps nothing: senders resend."""

import time
from collections.abc import Callable

import zmq

from bus.codec import pack, topic_of
from bus.messages.base import Envelope, Joined, MessageRefused
from bus.sockets import PUBLISH, SYNC, TAP, Addresses, new_socket

QUEUE_MESSAGES = 10_000  # For each peer; a slower one loses messages and delays nobody.


class Broker:
    def __init__(self, addresses: Addresses) -> None:
        self._router, self._events = new_socket(zmq.ROUTER), new_socket(zmq.XPUB)
        self._router.router_mandatory = True  # So that we learn who has left.
        self._router.router_handover = True  # A restarted actor takes over its name.
        self._router.sndhwm = self._events.sndhwm = QUEUE_MESSAGES
        self._events.bind(addresses.events)
        self._router.bind(addresses.commands)
        self._peers: set[bytes] = set()
        self._tapped = False

    def run(self, beat: Callable[[], float]) -> None:
        """`beat` is called on every round, and says how long the next may wait."""
        poller = zmq.Poller()
        poller.register(self._router, zmq.POLLIN)
        poller.register(self._events, zmq.POLLIN)
        while True:
            for socket, _ in poller.poll(int(beat() * 1000) + 1):
                if socket is self._router:
                    self._route(self._router.recv_multipart())
                else:
                    self._subscription(self._events.recv())

    def _route(self, frames: list[bytes]) -> None:
        match frames:
            case [sender, b""]:  # The probe that a client sends whenever it connects.
                self._announce(sender)
            case [_, destination, data] if destination.startswith(PUBLISH):
                self._events.send_multipart([destination[1:], data])
            case [_, destination, data]:
                self._deliver(destination, data)
                if self._tapped:
                    self._events.send_multipart([TAP + destination, data])
            case [sender, *rest]:
                reason = f"{len(rest)} frames from {sender!r}; a message has 2"
                refusal = MessageRefused(reason=reason)
                data = pack(Envelope(id="", sender="broker", time=time.time(), message=refusal))
                self._events.send_multipart([topic_of(refusal).encode(), data])

    def _announce(self, name: bytes) -> None:
        self._peers.add(name)
        joined = Joined(name=name.decode(errors="replace"))
        data = pack(Envelope(id="", sender="broker", time=time.time(), message=joined))
        for peer in list(self._peers):
            self._deliver(peer, data)

    def _deliver(self, destination: bytes, data: bytes) -> None:
        try:
            self._router.send(destination, zmq.DONTWAIT | zmq.SNDMORE)
            self._router.send(data, zmq.DONTWAIT)
        except zmq.ZMQError as error:
            if error.errno == zmq.EHOSTUNREACH:
                self._peers.discard(destination)
            elif error.errno != zmq.EAGAIN:
                raise

    def _subscription(self, frame: bytes) -> None:
        subscribes, topic = frame[:1] == b"\x01", frame[1:]
        if topic == TAP:  # XPUB passes on only the first to come and the last to go.
            self._tapped = subscribes
        elif subscribes and topic.startswith(SYNC):
            self._events.send_multipart([topic, b""])
