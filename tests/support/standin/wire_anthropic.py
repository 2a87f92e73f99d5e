"""The Anthropic Messages dialect."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import ClassVar

from tests.support.standin import wire_anthropic_rules as rules
from tests.support.standin.wire import (
    ApiError,
    Frame,
    Json,
    Part,
    Reply,
    Segment,
    Wire,
    dumps,
    encode,
    new_id,
    pieces,
    sign,
    sse,
    text_of,
)
from tests.support.standin.wire_anthropic_rules import blocks_of
from tests.support.standin.wire_cache import HOUR, Lookup, PromptCache

# Claude Code's attribution block can change per request, and is no part of the cached prompt.
ATTRIBUTION = "x-anthropic-billing-header"


def inner_blocks(block: Json) -> list[Json]:
    return blocks_of(block.get("content")) if block.get("type") == "tool_result" else []


def ttl_of(block: Json) -> float:
    if mark := block.get("cache_control"):
        return HOUR if mark.get("ttl") == "1h" else 300.0
    return max(map(ttl_of, inner_blocks(block)), default=0.0)


def render(block: Json) -> str:
    """The block as prompt text: cache marks and equivalent spellings make no difference."""
    match block.get("type"):
        case "text":
            return str(block["text"])
        case "thinking":
            return str(block["thinking"])
        case "tool_use":
            return f"{block['id']} {block['name']} {dumps(block['input'])}"
        case "tool_result":
            error = " error" if block.get("is_error") else ""
            return f"{block['tool_use_id']}{error} " + "".join(map(render, inner_blocks(block)))
        case "image":
            return sign(dumps(block["source"])).ljust(4000)
    return dumps({key: block[key] for key in sorted(block) if key != "cache_control"})


def part_of(role: str, block: Json) -> Part:
    if block["type"] == "tool_use":
        return Part("call", dumps(block["input"]), block["name"])
    if block["type"] == "tool_result":
        return Part("result", text_of(block.get("content")))
    return Part(role, block.get("text", ""))


class Binding:
    """Signs a thinking block together with all that precedes it.

    A signature is `prefix.predecessor.seal`. Other thinking is no part of the prefix, so it may
    be removed from the start or the end of a history, but not from the middle.
    """

    def __init__(self, tools_and_system: str) -> None:
        self._prefix, self._predecessor = hashlib.sha256(encode(tools_and_system)), ""

    def extend(self, text: str) -> None:
        self._prefix.update(encode(f"\0{text}"))

    def sign(self, thinking: str) -> str:
        place = f"{self._prefix.hexdigest()[:24]}.{self._predecessor}"
        return f"{place}.{sign(place + thinking)}"

    @staticmethod
    def genuine(block: Json) -> bool:
        place, _, seal = block["signature"].rpartition(".")
        return bool(place and seal == sign(place + block["thinking"]))

    def admit(self, block: Json) -> bool:
        """Whether a genuine block stands where it was issued; if so, it is the next predecessor."""
        prefix, predecessor, seal = block["signature"].split(".")
        if prefix != self._prefix.hexdigest()[:24] or self._predecessor not in ("", predecessor):
            return False
        self._predecessor = seal
        return True


class Anthropic(Wire):
    api = "anthropic"
    required: ClassVar[tuple[str, ...]] = ("model", "messages", "max_tokens")
    faults: ClassVar[dict[str, ApiError]] = {
        "rate_limit": ApiError(
            "This request would exceed the rate limit for your organization.",
            429,
            "rate_limit_error",
        ),
        "overloaded": ApiError("Overloaded", 529, "overloaded_error"),
        "server_error": ApiError("Internal server error", 500, "api_error"),
        "auth": ApiError("invalid x-api-key", 401, "authentication_error"),
        "no_images": ApiError("Could not process image"),
        "quota": ApiError("Your credit balance is too low to access the Anthropic API."),
    }

    def read(self) -> Iterator[ApiError]:
        headers, body = self.request.headers, self.body
        if not (headers.get("x-api-key") or headers.get("authorization")):
            yield ApiError("x-api-key header is required", 401, "authentication_error")
        if "anthropic-version" not in headers:
            yield ApiError("anthropic-version: header is required")
        for key in self.required:
            if body.get(key) is None:
                yield ApiError(f"{key}: Field required")
        yield from rules.check_settings(body, headers.get("anthropic-beta", ""))
        yield from self._read_tools()
        tools = sorted(segment.text for segment in self.segments)
        yield from self._read_system()
        self._binding = Binding("\0".join([*tools, self.request.system]))
        yield from rules.check_messages(body["messages"])
        yield from self._read_messages()
        yield from rules.check_pairing(body["messages"])
        if self._thinking.get("type") == "enabled":
            yield from rules.check_thinking_kept(body["messages"], self.memory.thought)
        if self.segments and not self.segments[-1].ttl:  # Top-level, automatic cache_control.
            self.segments[-1] = self.segments[-1]._replace(ttl=ttl_of(body))
        yield from rules.check_cache_marks([s.ttl for s in self.segments if s.ttl])

    @property
    def _thinking(self) -> Json:
        return self.body.get("thinking") or {}

    def _read_tools(self) -> Iterator[ApiError]:
        for i, tool in enumerate(self.body.get("tools") or []):
            yield from rules.check_tool(f"tools.{i}", tool)
            if name := tool.get("name"):
                if name in self.request.tools:
                    yield ApiError("tools: Tool names must be unique.")
                self.request.tools[name] = tool.get("input_schema", {})
                self.request.descriptions[name] = tool.get("description", "")
            if not tool.get("defer_loading"):
                self.segments.append(Segment(render(tool), ttl_of(tool)))

    def _read_system(self) -> Iterator[ApiError]:
        system = blocks_of(self.body.get("system"))
        for i, block in enumerate(system):
            yield from rules.check_block(f"system.{i}", block)
        system = [block for block in system if not block["text"].startswith(ATTRIBUTION)]
        self.request.system = text_of(system)
        self.segments += [Segment(render(block), ttl_of(block)) for block in system]

    def _read_messages(self) -> Iterator[ApiError]:
        thinking = [self._thinking.get(key) for key in ("type", "budget_tokens")]
        effort = (self.body.get("output_config") or {}).get("effort")
        settings = dumps([self.body.get("tool_choice"), thinking, effort])
        for role, blocks in rules.turns_of(self.body["messages"]):
            previous = ""
            for path, block in blocks:
                kind, text = block["type"], render(block)
                if kind == "thinking":
                    yield from self._check_signature(path, block)
                else:
                    self._binding.extend(role + text)
                in_run = kind == previous and kind in ("tool_use", "tool_result")
                self.segments.append(Segment(text, ttl_of(block), role + settings, in_run))
                self.request.parts.append(part_of(role, block))
                previous = kind

    def _check_signature(self, path: str, block: Json) -> Iterator[ApiError]:
        invalid = f"{path}: Invalid `signature` in `thinking` block"
        on_mismatch = (self._thinking.get("block_binding") or {}).get("prefix_mismatch_behavior")
        bound = "bound_thinking" in rules.restrictions(self.request.model)
        if not Binding.genuine(block):
            yield ApiError(invalid)
        elif not self._binding.admit(block) and bound and on_mismatch != "drop_block":
            yield ApiError(f"{invalid}. The block is bound to a different conversation.")

    def look_up(self, cache: PromptCache) -> Lookup:
        return cache.at_breakpoints(self.request.model, self.segments)

    def overflow(self, limit: int) -> ApiError:
        return ApiError(f"prompt is too long: {self.request.tokens} tokens > {limit} maximum")

    def error_body(self, error: ApiError) -> Json:
        detail = {"type": error.type, "message": error.message}
        return {"type": "error", "error": detail, "request_id": new_id("req_")}

    def _usage(self, output_tokens: int) -> Json:
        read, written = self.exchange.cached_tokens, self.exchange.cache_write_tokens
        return {
            "input_tokens": self.request.tokens - read - written,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "output_tokens": output_tokens,
        }

    def _message(self, content: list[Json], stop_reason: str | None, output_tokens: int) -> Json:
        long = self.exchange.cache_write_1h_tokens
        short = self.exchange.cache_write_tokens - long
        by_ttl = {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long}
        return {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": self.request.model,
            "content": content,
            "stop_reason": stop_reason,
            "stop_sequence": None,
            "usage": self._usage(output_tokens) | {"cache_creation": by_ttl},
        }

    def _content(self, reply: Reply) -> Iterator[Json]:
        """The reply's blocks, with tool input still as text."""
        if reply.thinking:
            omitted = self._thinking.get("display") == "omitted"
            shown = "" if omitted else reply.thinking
            yield {"type": "thinking", "thinking": shown, "signature": self._binding.sign(shown)}
        if reply.text:
            yield {"type": "text", "text": reply.text}
        for name, arguments in reply.wire_calls():
            call = new_id("toolu_")
            if reply.thinking:
                self.memory.thought.add(call)
            yield {"type": "tool_use", "id": call, "name": name, "input": arguments}

    @staticmethod
    def _stop_reason(reply: Reply) -> str:
        return "max_tokens" if reply.truncated else "tool_use" if reply.calls else "end_turn"

    def whole(self, reply: Reply) -> Json:
        content = list(self._content(reply))
        for block in content:
            if block["type"] == "tool_use":
                try:
                    block["input"] = json.loads(block["input"])
                except ValueError:
                    block["input"] = {}
        return self._message(content, self._stop_reason(reply), reply.tokens)

    def opening(self) -> list[Frame]:
        return [sse({"type": "message_start", "message": self._message([], None, 1)})]

    def events(self, reply: Reply) -> Iterator[Frame]:
        for index, block in enumerate(self._content(reply)):
            match block["type"]:
                case "thinking":
                    blank: Json = {"thinking": "", "signature": ""}
                    deltas = [("thinking", "thinking", p) for p in pieces(block["thinking"])]
                    deltas.append(("signature", "signature", block["signature"]))
                case "text":
                    blank = {"text": ""}
                    deltas = [("text", "text", p) for p in pieces(block["text"])]
                case _:
                    blank = {"input": {}}
                    text = "" if block["input"] == "{}" else block["input"]
                    deltas = [("input_json", "partial_json", p) for p in ["", *pieces(text)]]
            at = {"index": index}
            yield sse({"type": "content_block_start", **at, "content_block": block | blank})
            if index == 0:
                yield self.ping()
            for kind, key, piece in deltas:
                delta = {"type": f"{kind}_delta", key: piece}
                generated = "" if kind == "signature" else piece
                yield sse({"type": "content_block_delta", **at, "delta": delta}, generated)
            yield sse({"type": "content_block_stop", **at})
        stop = {"stop_reason": self._stop_reason(reply), "stop_sequence": None}
        yield sse({"type": "message_delta", "delta": stop, "usage": self._usage(reply.tokens)})
        yield sse({"type": "message_stop"})

    def ping(self) -> Frame:
        return sse({"type": "ping"})

    def error_events(self, error: ApiError) -> list[Frame]:
        return [sse(self.error_body(error))]


class CountTokens(Anthropic):
    required = ("model", "messages")
