"""An asynchronous front end's thread on the bus, so that neither side ever waits for the other."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from typing import TypeVar

from actors.runtime.cluster import Cluster, ClusterGone
from bus.client import Refused, Unanswered, expected
from bus.codec import BadMessage
from bus.messages.base import Command, Envelope, Message
from persistence.errors import ConfigError, StorageError
from ui.link import Link

INBOX_EVENTS = 10_000  # While the app is held up, live events beyond these are dropped.
USER_ERRORS = (ConfigError, StorageError, OSError, Refused, ClusterGone, BadMessage)

Answer = TypeVar("Answer", bound=Message)


class Connection:
    def __init__(
        self, cluster: Cluster, kind: str, arrived: Callable[[], None], ended: Callable[[str], None]
    ) -> None:
        """`arrived` says that `inbox` has events; `ended` why the cluster has gone."""
        self.cluster = cluster
        self.inbox: deque[Envelope] = deque()
        self._arrived, self._ended = arrived, ended
        self._loop = asyncio.get_running_loop()
        self._context = copy_context()  # Textual finds its app through it.
        self._orders: deque[Callable[[Link], object]] = deque()
        self._wake, self._waker = os.pipe()
        self._over: Future[str] = Future()
        self._over_in_loop = asyncio.wrap_future(self._over)
        self._closing = False
        threading.Thread(target=self._serve, args=[kind], daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._over.done()

    async def ask(self, to: str, command: Command, kind: type[Answer], id: str = "") -> Answer:
        answer: Future[Message] = Future()
        answer.set_running_or_notify_cancel()
        self._order(lambda link: link.bus.send(to, command, id, answer.set_result))
        either = [asyncio.wrap_future(answer), self._over_in_loop]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        if not answer.done():
            raise ClusterGone(self._over.result())
        return expected(answer.result(), kind)

    def follow(self, after: int) -> None:
        self._order(lambda link: link.follow(after, self._pass_on, live=[""]))

    async def close(self) -> None:
        """Leave the bus. The line to the supervisor stays, for the caller to use."""
        self._closing = True
        self._order(lambda link: None)
        await self._over_in_loop
        os.close(self._wake)
        os.close(self._waker)

    def _order(self, order: Callable[[Link], object]) -> None:
        if self.alive:
            self._orders.append(order)
            os.write(self._waker, b".")

    def _serve(self, kind: str) -> None:
        link, reason = Link(self.cluster, kind), ""
        try:
            while not self._closing:
                if link.bus.poll(None, [self._wake]):
                    os.read(self._wake, 4096)
                while self._orders:
                    self._orders.popleft()(link)
        except (ClusterGone, Unanswered) as gone:
            reason = str(gone)
            self._in_loop(lambda: self._ended(reason))
        finally:
            link.bus.close()
            self._over.set_result(reason)

    def _pass_on(self, entry: Envelope) -> None:
        if not entry.seq and len(self.inbox) >= INBOX_EVENTS:
            return
        self.inbox.append(entry)
        if len(self.inbox) == 1:
            self._in_loop(self._arrived)

    def _in_loop(self, call: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # The app has ended.
            self._loop.call_soon_threadsafe(call, context=self._context)
