"""What answering one `Ask` needs from the world outside."""

import threading
from collections.abc import Callable
from typing import Protocol

from actors.gateway.answer import Shown
from bus.messages.base import Event, Message
from bus.messages.store import Spent


class Port(Protocol):
    cancelled: threading.Event

    def on_cancel(self, action: Callable[[], None]) -> None:
        """Replaces the last action. Once this returns, that one will not be called."""

    def history(self) -> list[Message]: ...

    def artifact(self, hash: str) -> bytes | None: ...

    def tally(self) -> Spent: ...

    def record(self, event: Event) -> None: ...

    def show(self, kind: Shown, text: str) -> None: ...
