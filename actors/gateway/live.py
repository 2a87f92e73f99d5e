"""Shows a reply while it streams. The reading thread only collects; the main thread sends."""

import itertools
import threading
import time

from actors.gateway.answer import Shown
from bus.client import Client
from bus.messages.conversation import Ask, Delta
from bus.messages.store import SaveDraft

# A reply that is done within these times causes no traffic of that kind.
DELTA_SECONDS = 0.05
DRAFT_SECONDS = 1.0


class Live:
    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._lock = threading.Lock()
        self._unsent: list[tuple[Shown, str]] = []
        self._draft: list[str] = []
        self._saved = 0  # Pieces of the draft.
        self._deltas_due = time.monotonic() + DELTA_SECONDS
        self._draft_due = time.monotonic() + DRAFT_SECONDS

    def add(self, kind: Shown, text: str) -> None:
        with self._lock:
            self._unsent.append((kind, text))

    def clear(self) -> None:
        """The try is over, and nothing of it may follow the event that says so."""
        with self._lock:
            self._unsent, self._draft, self._saved = [], [], 0

    def send_due(self, bus: Client) -> None:
        now, conversation, position = time.monotonic(), self._ask.conversation, self._ask.position
        if now < self._deltas_due:
            return
        with self._lock:
            for kind, pieces in itertools.groupby(self._unsent, lambda piece: piece[0]):
                text = "".join(text for _, text in pieces)
                delta = Delta(
                    conversation=conversation,
                    position=position,
                    kind=kind,
                    text=text,
                    continues=bool(self._draft),
                )
                bus.publish(delta)
                self._draft += [text] if kind == "text" else []
                self._deltas_due = now + DELTA_SECONDS
            self._unsent = []
            if now >= self._draft_due and len(self._draft) > self._saved:
                text = "".join(self._draft)
                bus.send(
                    "store", SaveDraft(conversation=conversation, position=position, text=text)
                )
                self._saved, self._draft_due = len(self._draft), now + DRAFT_SECONDS
