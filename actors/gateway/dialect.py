"""What each API's module provides: how to word a request and how to read its answer.

A stored reply is a list of Anthropic content blocks. Whatever else its provider wants back rides
in a block's `native` field, which reaches only the model that wrote it.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from actors.gateway.answer import Answer, Json, Show, Tokens
from actors.gateway.faults import Fault
from actors.gateway.listing import Listed
from bus.messages.conversation import Block, EpochOpened
from bus.messages.settings import Provider

# A five-minute entry would not outlast a build.
CACHE_MARK = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


class Inline(NamedTuple):
    """An image, as a request carries it."""

    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Result(NamedTuple):
    call: str
    text: str
    is_error: bool
    images: Sequence[Inline] = ()


class Dialect(ABC):
    path: ClassVar[str]
    history_field: ClassVar[str] = "messages"
    needs_listing: ClassVar[bool] = False  # Whether `settings` reads it.

    def __init__(self, model: str, provider: Provider) -> None:
        self.model, self.provider = model, provider
        self.revision = 0  # Goes up when messages that are already encoded have to change.

    @abstractmethod
    def opening(self, epoch: EpochOpened, cache_key: str) -> tuple[Json, list[Json]]:
        """The fields that stay as they are for an epoch, and its history's first entries."""

    @abstractmethod
    def settings(self, listed: Listed) -> Json:
        """The other fields."""

    @abstractmethod
    def user(
        self, results: list[Result], texts: list[str], images: list[Inline], last: bool
    ) -> list[Json]: ...

    @abstractmethod
    def assistant(self, content: list[Block]) -> list[Json]: ...

    @abstractmethod
    def answer(self, show: Show) -> Answer: ...

    def learn(self, content: list[Block]) -> None:  # noqa: B027 - most have nothing to learn.
        """From a reply that this model once gave."""

    def give_way(self, fault: Fault) -> bool:
        """Drop an optional setting that caused the fault, if there is one."""
        return False


def gpt_version(model: str) -> float:
    return float(found[1]) if (found := re.match(r"gpt-(\d+(\.\d)?)", model)) else 0.0


def is_openai_reasoner(model: str) -> bool:
    return gpt_version(model) >= 5 or bool(re.match(r"o\d", model))


def openai_tokens(usage: Json, prompt: str, output: str) -> Tokens:
    """Both OpenAI APIs report the same counts, under different names."""
    details = usage.get(f"{prompt}_tokens_details") or {}
    cost = usage.get("cost")  # OpenRouter's.
    return Tokens(
        input=int(usage.get(f"{prompt}_tokens") or 0),
        cache_read=int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0),
        cache_write=int(details.get("cache_write_tokens") or 0),
        output=int(usage.get(f"{output}_tokens") or 0),
        dollars=cost if isinstance(cost, int | float) else None,
    )
