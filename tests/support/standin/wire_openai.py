"""What both OpenAI dialects share, and the Chat Completions dialect."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import ClassVar

from tests.support.standin.wire import (
    ApiError,
    Frame,
    Json,
    Part,
    Reply,
    Segment,
    Wire,
    count_tokens,
    dumps,
    new_id,
    pieces,
    sse,
    text_of,
)
from tests.support.standin.wire_cache import Lookup, PromptCache

NAME = re.compile(r"[a-zA-Z0-9_-]+")
REASONING_MODEL = re.compile(r"gpt-[5-9]|o\d")
ANTHROPIC_FIELDS = {"is_error", "signature", "thinking", "tool_use_id"}
CHAT_PARTS = ("text", "image_url", "input_audio", "refusal", "audio", "file")


def gpt_version(model: str) -> float:
    return float(found[1]) if (found := re.match(r"gpt-(\d(\.\d)?)", model)) else 0.0


def missing(param: str) -> ApiError:
    message = f"Missing required parameter: '{param}'."
    return ApiError(message, code="missing_required_parameter", param=param)


def invalid(param: str, why: str, code: str = "invalid_value") -> ApiError:
    return ApiError(f"Invalid '{param}': {why}.", code=code, param=param)


def unsupported(param: str, value: object, supported: tuple[str, ...]) -> ApiError:
    message = f"Invalid value: '{value}'. Supported values are: {', '.join(map(repr, supported))}."
    return ApiError(message, code="invalid_value", param=param)


def check_fields(path: str, value: Json, foreign: set[str]) -> Iterator[ApiError]:
    for key in sorted(value.keys() & foreign):
        param = f"{path}.{key}"
        yield ApiError(f"Unknown parameter: '{param}'.", code="unknown_parameter", param=param)


def check_length(param: str, value: str, limit: int) -> Iterator[ApiError]:
    if not value:
        yield invalid(param, "empty string", "empty_string")
    if len(value) > limit:
        why = f"string too long. Expected a string with maximum length {limit}"
        yield invalid(param, why, "string_above_max_length")


def check_name(param: str, name: str) -> Iterator[ApiError]:
    yield from check_length(param, name, 128)
    if name and not NAME.fullmatch(name):
        yield invalid(param, f"string does not match pattern '^{NAME.pattern}$'")


def strict_problems(schema: Json) -> Iterator[str]:
    properties = schema.get("properties", {})
    if properties or schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            yield "'additionalProperties' is required to be supplied and to be false"
        for key in sorted(properties.keys() - set(schema.get("required", []))):
            yield f"'required' must include every key in properties. Missing '{key}'"
    children = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", [])]
    for child in [*children, schema.get("items")]:
        if isinstance(child, dict):
            yield from strict_problems(child)


class OpenAI(Wire):
    faults: ClassVar[dict[str, ApiError]] = {
        "rate_limit": ApiError(
            "Rate limit reached on tokens per min (TPM).", 429, "tokens", "rate_limit_exceeded"
        ),
        "overloaded": ApiError(
            "Our servers are currently overloaded.", 503, "server_error", "server_is_overloaded"
        ),
        "server_error": ApiError(
            "The server had an error while processing your request.", 500, "server_error"
        ),
        "auth": ApiError("Incorrect API key provided.", 401, code="invalid_api_key"),
        "no_images": ApiError("image input is not supported", 500, "server_error"),
        "quota": ApiError(
            "You exceeded your current quota.", 429, "insufficient_quota", "insufficient_quota"
        ),
    }

    def check_basics(self) -> Iterator[ApiError]:
        if not re.fullmatch(r"(?i)bearer +\S+", self.request.headers.get("authorization", "")):
            yield ApiError("You didn't provide an API key.", 401)
        if not self.request.model:
            yield missing("model")

    def read_function(self, path: str, function: Json) -> Iterator[ApiError]:
        if "name" not in function:
            yield missing(f"{path}.name")
            return
        name, schema = function["name"], function.get("parameters") or {}
        yield from check_name(f"{path}.name", name)
        for problem in strict_problems(schema) if function.get("strict") else ():
            yield ApiError(
                f"Invalid schema for function '{name}': {problem}.",
                code="invalid_function_parameters",
                param=f"{path}.parameters",
            )
        self.request.tools[name] = schema
        self.request.descriptions[name] = function.get("description") or ""

    def add(self, kind: str, text: str, name: str = "", call: str = "") -> None:
        self.request.parts.append(Part(kind, text, name))
        self.segments.append(Segment(f"<{kind} {call}{name}>{text}"))

    def lift_system(self) -> None:
        """Leading system and developer messages are the system prompt."""
        leading = list(takewhile(lambda part: part.kind == "system", self.request.parts))
        self.request.system = "\n".join(part.text for part in leading)
        del self.request.parts[: len(leading)]

    def look_up(self, cache: PromptCache) -> Lookup:
        found = cache.automatic(self.request.model, self.segments)
        if gpt_version(self.request.model) < 5.6:
            found.written = 0  # Earlier models do not charge for cache writes.
        return found

    def error_body(self, error: ApiError) -> Json:
        return {"error": {k: getattr(error, k) for k in ("message", "type", "param", "code")}}

    def usage(self, reply: Reply, prompt: str, output: str) -> Json:
        return {
            f"{prompt}_tokens": self.request.tokens,
            f"{output}_tokens": reply.tokens,
            "total_tokens": self.request.tokens + reply.tokens,
            f"{prompt}_tokens_details": {
                "cached_tokens": self.exchange.cached_tokens,
                "cache_write_tokens": self.exchange.cache_write_tokens,
            },
            f"{output}_tokens_details": {"reasoning_tokens": count_tokens(reply.thinking)},
        }


class Chat(OpenAI):
    """Thinking is billed but never shown, as on OpenAI's own endpoint."""

    api = "chat"

    def read(self) -> Iterator[ApiError]:
        yield from self.check_basics()
        yield from self._check_settings()
        yield from self._read_tools()
        yield from self._read_messages()
        self.lift_system()

    def _check_settings(self) -> Iterator[ApiError]:
        body = self.body
        if not body.get("messages"):
            yield missing("messages")
        if body.get("max_tokens") is not None and REASONING_MODEL.match(self.request.model):
            yield ApiError(
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead.",
                code="unsupported_parameter",
                param="max_tokens",
            )
        version = gpt_version(self.request.model)
        effort = body.get("reasoning_effort") or ("medium" if version == 5.6 else "none")
        if 5.4 <= version <= 5.6 and body.get("tools") and effort != "none":
            yield ApiError(
                "Function tools with reasoning_effort are not supported for "
                f"{self.request.model} in /v1/chat/completions.",
                param="reasoning_effort",
            )
        if body.get("stream_options") and not body.get("stream"):
            yield invalid("stream_options", "only allowed when 'stream' is enabled")
        if body.get("tool_choice") and not body.get("tools"):
            yield invalid("tool_choice", "only allowed when 'tools' are specified")

    def _read_tools(self) -> Iterator[ApiError]:
        for i, tool in enumerate(self.body.get("tools") or []):
            self.segments.append(Segment(dumps(tool)))
            if "type" not in tool:
                yield missing(f"tools[{i}].type")
            elif tool["type"] in ("function", "custom"):
                kind = tool["type"]
                yield from self.read_function(f"tools[{i}].{kind}", tool.get(kind, {}))

    def _read_messages(self) -> Iterator[ApiError]:
        waiting: list[str] = []
        for i, message in enumerate(self.body["messages"]):
            if message["role"] != "tool":
                yield from self._unanswered(waiting)
                waiting = [call["id"] for call in message.get("tool_calls") or []]
                if len(set(waiting)) < len(waiting):
                    yield invalid(f"messages[{i}].tool_calls", "duplicate value for 'id'")
            elif message["tool_call_id"] in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                yield ApiError(
                    "Invalid parameter: messages with role 'tool' must be a response to a "
                    "preceeding message with 'tool_calls'.",  # The service's own spelling.
                    param=f"messages.[{i}].role",
                )
            yield from self._read_message(f"messages[{i}]", message)
        yield from self._unanswered(waiting)

    @staticmethod
    def _unanswered(calls: list[str]) -> Iterator[ApiError]:
        if calls:
            yield ApiError(
                "An assistant message with 'tool_calls' must be followed by tool messages "
                f"responding to each 'tool_call_id'. No response to: {', '.join(calls)}",
                param="messages",
            )

    def _read_message(self, path: str, message: Json) -> Iterator[ApiError]:
        role: str = message["role"]
        content, calls = message.get("content"), message.get("tool_calls")
        roles = ("system", "assistant", "user", "function", "tool", "developer")
        if role not in roles:
            yield unsupported(f"{path}.role", role, roles)
        yield from check_fields(path, message, ANTHROPIC_FIELDS)
        if content is None and not (calls or message.get("function_call")):
            yield invalid(f"{path}.content", "expected a string, got null")
        for key in ("content", "tool_calls"):
            if message.get(key) == []:
                yield invalid(f"{path}.{key}", "empty array", "empty_array")
        for j, part in enumerate(content if isinstance(content, list) else []):
            if part["type"] not in CHAT_PARTS:
                yield unsupported(f"{path}.content[{j}].type", part["type"], CHAT_PARTS)
            yield from check_fields(f"{path}.content[{j}]", part, ANTHROPIC_FIELDS)
        kind = {"developer": "system", "tool": "result", "function": "result"}.get(role, role)
        self.add(kind, text_of(content), call=message.get("tool_call_id") or "")
        for j, call in enumerate(calls or []):
            at, function = f"{path}.tool_calls[{j}]", call[call["type"]]
            arguments = function["input" if call["type"] == "custom" else "arguments"]
            yield from check_length(f"{at}.id", call["id"], 40)
            yield from check_name(f"{at}.function.name", function["name"])
            if not isinstance(arguments, str):
                yield invalid(f"{at}.function.arguments", "expected a string", "invalid_type")
            self.add("call", str(arguments), function["name"], call["id"])

    def overflow(self, limit: int) -> ApiError:
        return ApiError(
            f"This model's maximum context length is {limit} tokens. However, your messages "
            f"resulted in {self.request.tokens} tokens.",
            code="context_length_exceeded",
            param="messages",
        )

    @cached_property
    def _head(self) -> Json:
        return {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": self.request.model}

    @property
    def _wants_usage(self) -> bool:
        return bool((self.body.get("stream_options") or {}).get("include_usage"))

    @staticmethod
    def _finish_reason(reply: Reply) -> str:
        return "length" if reply.truncated else "tool_calls" if reply.calls else "stop"

    @staticmethod
    def _call(name: str, arguments: str) -> Json:
        function = {"name": name, "arguments": arguments}
        return {"id": new_id("call_"), "type": "function", "function": function}

    def whole(self, reply: Reply) -> Json:
        message: Json = {"role": "assistant", "content": reply.text, "refusal": None}
        if reply.calls:
            calls = [self._call(*call) for call in reply.wire_calls()]
            message |= {"content": reply.text or None, "tool_calls": calls}
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason(reply)}
        usage = self.usage(reply, "prompt", "completion")
        return self._head | {"object": "chat.completion", "choices": [choice], "usage": usage}

    def _chunk(self, choices: list[Json], usage: Json | None = None) -> Json:
        chunk = self._head | {"object": "chat.completion.chunk", "choices": choices}
        return chunk | {"usage": usage} if self._wants_usage else chunk

    def _delta(self, delta: Json, generated: str = "", finish: str | None = None) -> Frame:
        return sse(self._chunk([{"index": 0, "delta": delta, "finish_reason": finish}]), generated)

    def opening(self) -> list[Frame]:
        return [self._delta({"role": "assistant", "content": "", "refusal": None})]

    def events(self, reply: Reply) -> Iterator[Frame]:
        for piece in pieces(reply.text):
            yield self._delta({"content": piece}, piece)
        for index, (name, arguments) in enumerate(reply.wire_calls()):
            yield self._delta({"tool_calls": [{"index": index, **self._call(name, "")}]})
            for piece in pieces(arguments):
                call = {"index": index, "function": {"arguments": piece}}
                yield self._delta({"tool_calls": [call]}, piece)
        yield self._delta({}, finish=self._finish_reason(reply))
        if self._wants_usage:
            yield sse(self._chunk([], self.usage(reply, "prompt", "completion")))
        yield Frame(b"data: [DONE]\n\n")

    def ping(self) -> Frame:
        return Frame(b": ping\n\n")

    def error_events(self, error: ApiError) -> list[Frame]:
        return [sse(self.error_body(error))]
