"""Follows the journal: every durable event once and in order, whatever the sockets lose."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from typing import Literal

import zmq

from bus.client import Client, expected
from bus.codec import BadMessage, unpack
from bus.messages.base import Envelope, Message
from bus.messages.store import Fetch, Outline, Page
from bus.sockets import SYNC, new_socket, waiting

QUIET_SECONDS = 1.0  # After this, look once for a lost last event, which no gap would reveal.
BATCH = 200  # Events handled in one poll, so that a flood does not starve the caller.

log = logging.getLogger(__name__)


class Follower:
    def __init__(
        self,
        client: Client,
        observe: Callable[[Envelope], None],
        stream: Literal["", "job"] = "",
        after: int = 0,
        lossy: Sequence[bytes] = (),
        overhear: Callable[[str, Envelope], None] = lambda topic, envelope: None,
        outline: Outline | None = None,
    ) -> None:
        """`observe` gets the job `stream`, or else both. `overhear` gets the `lossy` topics.

        With an `outline`, it begins with that, in place of all the events of closed jobs.
        """
        self.seq = after
        self.caught_up = False  # It has once reached the journal's end.
        self._client, self._observe, self._overhear = client, observe, overhear
        self._stream, self._outline = stream, outline
        self._fetching = self._fetch_again = False
        self._check_at: float | None = None
        self._socket = new_socket(zmq.SUB)
        streams = [f"{name}.".encode() for name in ([stream] if stream else ["job", "step"])]
        for topic in (*streams, *lossy, SYNC + os.urandom(8).hex().encode()):
            self._socket.subscribe(topic)
        self._socket.connect(client.addresses.events)
        client.watch(self._socket, self._receive)
        client.on_join.append(self._joined)
        client.timers.append(self._check_when_quiet)

    def reach(self, seq: int = 0) -> None:
        while not self.caught_up or self.seq < seq:
            self._client.poll()

    def _receive(self) -> None:
        for _ in range(BATCH):
            if not (frames := waiting(self._socket)):
                return
            if frames[0].startswith(SYNC):  # From now on nothing slips between fetch and socket.
                self._fetch()
                continue
            try:
                envelope = unpack(frames[1])
            except BadMessage as error:
                log.warning("%s refused %s", self._client.name, error)
                continue
            if envelope.seq:
                self._offer(envelope)
            else:
                self._overhear(frames[0].decode(errors="replace"), envelope)
        self._check_at = time.monotonic() + QUIET_SECONDS  # So long a queue may have overflowed.

    def _offer(self, envelope: Envelope) -> None:
        self._check_at = time.monotonic() + QUIET_SECONDS
        if (envelope.after if self._stream else envelope.seq - 1) > self.seq:
            self._fetch()
        else:
            self._take(envelope)

    def _take(self, envelope: Envelope) -> None:
        if envelope.seq > self.seq:
            self.seq = envelope.seq
            self._observe(envelope)

    def _fetch(self) -> None:
        self._fetch_again = self._fetching
        if not self._fetching:
            self._fetching = True
            query = self._outline or Fetch(stream=self._stream)
            self._client.send(
                "store", query.model_copy(update={"after": self.seq}), then=self._fetched
            )

    def _fetched(self, answer: Message) -> None:
        page = expected(answer, Page)
        for envelope in page.events:
            self._take(envelope)
        self._fetching = False
        if self._outline and not page.more:
            self._outline, self.seq = None, max(self.seq, page.head)
            self._fetch()
            return
        if page.more or self._fetch_again:
            self._fetch()
        if not page.more:
            self.caught_up = True

    def _joined(self, name: str) -> None:
        if name == "store" and self.caught_up:  # It may have committed more than it published.
            self._fetch()

    def _check_when_quiet(self) -> float:
        if self._check_at is None:
            return 60.0
        if (left := self._check_at - time.monotonic()) > 0:
            return left
        self._check_at = None
        self._fetch()
        return 60.0
