"""What a policy sees and returns, and the base that each API dialect builds on."""

from __future__ import annotations

import hashlib
import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

if TYPE_CHECKING:
    from tests.support.standin.wire_cache import Lookup, PromptCache

Json = dict[str, Any]
HTTP_FAULTS = ("rate_limit", "overloaded", "server_error", "auth", "quota", "no_images")
STREAM_FAULTS = ("disconnect", "stream_error", "stall")


@dataclass
class ToolCall:
    name: str
    arguments: Json = field(default_factory=dict)
    raw: str | None = None  # Sent verbatim in place of the arguments' JSON.


@dataclass
class Reply:
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    thinking: str = ""
    truncated: bool = False  # Out of output tokens, halfway through the last call.

    def wire_calls(self) -> list[tuple[str, str]]:
        """Each call's name and argument text, as sent."""
        sent = [(c.name, dumps(c.arguments) if c.raw is None else c.raw) for c in self.calls]
        if self.truncated and sent:
            name, arguments = sent[-1]
            sent[-1] = name, arguments[: len(arguments) // 2]
        return sent

    @property
    def tokens(self) -> int:
        calls = "".join(name + arguments for name, arguments in self.wire_calls())
        return max(1, count_tokens(self.thinking + self.text + calls))


@dataclass
class Fault:
    kind: str
    retry_after: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in (*HTTP_FAULTS, *STREAM_FAULTS, "empty"):
            raise ValueError(f"unknown fault kind: {self.kind!r}")


class Part(NamedTuple):
    """One piece of a conversation, the same in every dialect."""

    kind: str  # user, system, result, assistant or call
    text: str
    name: str = ""  # The tool, for a call.

    @property
    def by_model(self) -> bool:
        return self.kind in ("assistant", "call")


@dataclass
class Request:
    api: str
    headers: dict[str, str]
    body: Json = field(default_factory=dict, repr=False)
    model: str = ""
    role: str = ""
    task: str = ""
    system: str = field(default="", repr=False)
    tools: dict[str, Json] = field(default_factory=dict, repr=False)
    tokens: int = 0
    parts: list[Part] = field(default_factory=list, repr=False)
    descriptions: dict[str, str] = field(default_factory=dict, repr=False)  # By tool name.

    @property
    def text(self) -> str:
        return "\n".join(p.text for p in self.parts if p.kind != "call" and p.text)

    @property
    def step(self) -> int:
        return sum(by_model for by_model, _ in groupby(p.by_model for p in self.parts))

    @property
    def results(self) -> list[str]:
        start = max((i for i, p in enumerate(self.parts) if p.by_model), default=0)
        return [p.text for p in self.parts[start:] if p.kind == "result"]


@dataclass
class Exchange:
    request: Request
    received_at: float
    finished_at: float = 0.0  # Zero while in flight.
    answer: Reply | Fault | None = None  # None if refused before reaching the policy.
    status: int = 200
    violations: list[str] = field(default_factory=list)
    overflow: bool = False
    input_tokens: int = 0  # The whole prompt; the next two are shares of it.
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0  # A share of the writes.
    output_tokens: int = 0

    def bill(self, input_tokens: int, cache: Lookup) -> None:
        self.input_tokens, self.cached_tokens = input_tokens, cache.read
        self.cache_write_tokens, self.cache_write_1h_tokens = cache.written, cache.written_1h

    @property
    def billed_input_tokens(self) -> float:
        """Input cost in full-price tokens: reads at 0.1, writes at 1.25, one-hour writes at 2."""
        premium = 0.25 * self.cache_write_tokens + 0.75 * self.cache_write_1h_tokens
        return self.input_tokens - 0.9 * self.cached_tokens + premium


@dataclass
class ApiError(Exception):
    """An error answer; `type`, `code` and `param` are the services' own fields."""

    message: str
    status: int = 400
    type: str = "invalid_request_error"
    code: str | None = None
    param: str | None = None


@dataclass
class Memory:
    """What a service remembers between requests."""

    thought: set[str] = field(default_factory=set)  # Calls issued along with thinking.
    items: dict[str, Json] = field(default_factory=dict)
    responses: dict[str, list[Json]] = field(default_factory=dict)


class Segment(NamedTuple):
    """A stretch of the rendered prompt; a nonzero `ttl` makes its end a cache breakpoint."""

    text: str
    ttl: float = 0.0
    salt: str = ""  # Settings that cost no tokens but invalidate the cache from here on.
    in_run: bool = False  # Parallel calls, or their results, are one position when looking back.


class Frame(NamedTuple):
    """One server-sent event, and how many generated tokens it carries."""

    data: bytes
    tokens: float = 0.0


class Wire(ABC):
    """One request in one dialect: reads it, checks it and renders its answer."""

    api: ClassVar[str]
    faults: ClassVar[dict[str, ApiError]]

    def __init__(self, exchange: Exchange, memory: Memory) -> None:
        self.exchange, self.memory = exchange, memory
        self.request, self.body = exchange.request, exchange.request.body
        self.segments: list[Segment] = []

    @abstractmethod
    def read(self) -> Iterator[ApiError]:
        """Fill in `request` and `segments`, yielding every rule the request breaks."""

    @abstractmethod
    def look_up(self, cache: PromptCache) -> Lookup: ...

    @abstractmethod
    def overflow(self, limit: int) -> ApiError: ...

    @abstractmethod
    def error_body(self, error: ApiError) -> Json: ...

    @abstractmethod
    def whole(self, reply: Reply) -> Json: ...

    @abstractmethod
    def opening(self) -> list[Frame]: ...

    @abstractmethod
    def events(self, reply: Reply) -> Iterator[Frame]: ...

    @abstractmethod
    def ping(self) -> Frame: ...

    @abstractmethod
    def error_events(self, error: ApiError) -> list[Frame]: ...


def dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def count_tokens(text: str) -> int:
    return (len(encode(text)) + 3) // 4


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def sign(text: str) -> str:
    """A stateless signature, so that a conversation outlives a server restart."""
    return hashlib.sha256(encode("signed:" + text)).hexdigest()[:40]


def sse(data: Json, generated: str = "") -> Frame:
    event = f"event: {data['type']}\n" if "type" in data else ""
    return Frame(encode(f"{event}data: {dumps(data)}\n\n"), len(encode(generated)) / 4)


def pieces(text: str) -> list[str]:
    """Cut text into deltas: at least three if it is long enough, of about six tokens at most."""
    size = max(1, min(24, len(text) // 3))
    return [text[i : i + size] for i in range(0, len(text), size)]


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or [] if "text" in block)
