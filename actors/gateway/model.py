"""One model behind an API: a single try at a reply, and what that cost."""

import string
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote

from actors.gateway import faults, prices
from actors.gateway.answer import Answer, Json, Tokens
from actors.gateway.connection import Endpoint, stalled
from actors.gateway.dialect import Dialect
from actors.gateway.listing import Listed, least, look_up
from actors.gateway.payload import Payload
from actors.gateway.port import Port
from bus.messages.conversation import Ask, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

LISTING_PATIENCE = 0.5  # Seconds that a first request waits for the Models API.
STAGGER_SECONDS = 2.0  # The longest that a request waits for its sibling's cache entry.
CACHEABLE_CHARACTERS = 2048  # No shorter prompt is cached.
PINGED_STALLS = 4  # Pings alone keep a stream alive for this many times `stall_seconds`.
CHARACTERS_PER_TOKEN = 4
# Fewer tokens than half the estimate, in a prompt this long, mean that some were thrown away.
JUDGED_CHARACTERS = 8000


class Model(ABC):
    def __init__(self, name: str, dialect: Dialect) -> None:
        self.name, self.dialect = name, dialect  # PROVIDER/MODEL

    @abstractmethod
    def stream(self, ask: Ask, payload: Payload, answer: Answer, port: Port) -> None: ...

    def prepare(self) -> None:  # noqa: B027 - not every model has something to prepare.
        """Do ahead of time what the first request would have to wait for."""

    def bill(self, payload: Payload, answer: Answer) -> Usage:
        return Usage(requests=1)

    def window(self) -> int:
        return 0

    def warnings(self, payload: Payload, usage: Usage) -> Iterator[str]:
        yield from ()


class ServedModel(Model):
    def __init__(self, name: str, dialect: Dialect, endpoint: Endpoint) -> None:
        super().__init__(name, dialect)
        self._endpoint = endpoint
        self._helpers = ThreadPoolExecutor(2)
        self._preparing = threading.Lock()
        self._listing: Future[Listed] | None = None
        self._listing_due = 0.0
        self._first_answers: dict[str, threading.Event] = {}  # By cache key.

    def prepare(self) -> None:
        with self._preparing:
            if self._listing is None:
                with self._endpoint.connection():  # Imports the SDK.
                    self._listing_due = time.monotonic() + LISTING_PATIENCE
                self._listing = self._helpers.submit(look_up, self._endpoint, self.dialect.model)

    def _listed(self) -> Listed:
        self.prepare()
        assert self._listing
        if not self._listing.done():
            wait([self._listing], max(0, self._listing_due - time.monotonic()))
        return self._listing.result() if self._listing.done() else Listed()

    @cached_property
    def _pricing(self) -> "Future[ModelInfo | None]":
        return self._helpers.submit(prices.find, self.dialect.model, self.dialect.provider.base_url)

    def stream(self, ask: Ask, payload: Payload, answer: Answer, port: Port) -> None:
        self.prepare()
        listed = self._listed() if self.dialect.needs_listing else Listed()
        settings = self.dialect.settings(listed)
        if (temperature := self.dialect.provider.temperature) is not None:
            settings["temperature"] = temperature
        body = payload.request(settings)
        headers = {"X-Air-Role": ask.role}
        if ask.task:
            headers["X-Air-Task"] = quote(ask.task, safe=string.punctuation)
        with self._turn(payload) as begun, self._endpoint.connection() as connection:
            port.on_cancel(connection.cut)
            try:
                if port.cancelled.is_set():
                    raise faults.interrupted()
                with closing(connection.events(self.dialect.path, body, headers)) as events:
                    self._read(events, answer, begun)
            except faults.Fault:
                if not answer.ended:  # After its final event, a stream may end as it likes.
                    raise
            finally:
                port.on_cancel(lambda: None)

    @contextmanager
    def _turn(self, payload: Payload) -> Iterator[threading.Event]:
        """A prompt is cached only once its first answer begins, so its siblings wait for that."""
        begun = threading.Event()
        first = self._first_answers.setdefault(payload.cache_key, begun)
        if first is not begun and payload.characters >= CACHEABLE_CHARACTERS:
            first.wait(STAGGER_SECONDS)
        try:
            yield begun
        finally:
            begun.set()

    def _read(self, events: Iterator[Json], answer: Answer, begun: threading.Event) -> None:
        patience = PINGED_STALLS * self._endpoint.stall_seconds
        heard, due = 0, time.monotonic() + patience
        for event in events:
            if not begun.is_set():
                begun.set()
                _ = self._pricing  # The table loads while the model writes.
            if event:
                answer.take(event)
            if answer.characters != heard:
                heard, due = answer.characters, time.monotonic() + patience
            elif time.monotonic() > due:
                raise stalled(patience)

    def bill(self, payload: Payload, answer: Answer) -> Usage:
        """What a service does not report is estimated, so that a budget still holds."""
        tokens = answer.tokens
        if not (tokens.input or answer.characters):
            return Usage()
        if not tokens.input:
            tokens = Tokens(input=payload.characters // CHARACTERS_PER_TOKEN)
        if not (tokens.output and answer.ended):
            tokens.output = max(tokens.output, answer.characters // CHARACTERS_PER_TOKEN)
        cost = tokens.dollars
        if cost is None and (info := self._pricing.result()):
            cost = prices.cost(info, tokens)
        return Usage(
            requests=1,
            input_tokens=tokens.input,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
            output_tokens=tokens.output,
            cost=cost or 0,
            unpriced_requests=int(cost is None),
        )

    def window(self) -> int:
        if window := least(self._listed().window, self.dialect.provider.context):
            return window
        return (info.context_window or 0) if (info := self._pricing.result()) else 0

    def warnings(self, payload: Payload, usage: Usage) -> Iterator[str]:
        if self._listed().drops_tools:
            yield (
                f"{self.name} is not shown the tools, as its chat template has no place for them. "
                "Start llama-server with --jinja and a --chat-template-file that supports tools."
            )
        half = payload.characters // CHARACTERS_PER_TOKEN // 2
        if payload.characters >= JUDGED_CHARACTERS and usage.input_tokens < half:
            yield (
                f"{self.name} seems to read only part of its prompt. Raise the server's context "
                "size (for Ollama, OLLAMA_CONTEXT_LENGTH), and set `context` in models.yaml."
            )
