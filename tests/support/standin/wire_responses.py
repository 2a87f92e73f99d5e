"""The OpenAI Responses dialect."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from tests.support.standin.wire import (
    ApiError,
    Exchange,
    Frame,
    Json,
    Memory,
    Reply,
    Segment,
    dumps,
    new_id,
    pieces,
    sign,
    sse,
    text_of,
)
from tests.support.standin.wire_openai import (
    ANTHROPIC_FIELDS,
    OpenAI,
    check_fields,
    check_length,
    check_name,
    invalid,
    missing,
    unsupported,
)

FOREIGN_FIELDS = ANTHROPIC_FIELDS | {"cache_control", "tool_calls", "tool_call_id"}
FOREIGN_ITEMS = ("text", "thinking", "redacted_thinking", "tool_use", "tool_result")
ROLES = ("assistant", "system", "developer", "user")
INPUT_PARTS = ("input_text", "input_image", "input_file", "input_audio", "input_video")
OUTPUT_PARTS = ("output_text", "refusal")
ID_PREFIXES = {"message": "msg", "function_call": "fc", "reasoning": "rs"}
ARGUMENTS = {"function_call": "arguments", "custom_tool_call": "input"}
# An item's fields as they stand when it is first announced.
UNSENT: Json = {"summary": [], "content": [], "arguments": "", "input": ""}
UNSENT |= {"status": "in_progress", "encrypted_content": None}
# Item type -> its list of parts, their events' name, their text events' name.
PARTS = {
    "message": ("content", "content_part", "output_text"),
    "reasoning": ("summary", "reasoning_summary_part", "reasoning_summary_text"),
}


class Responses(OpenAI):
    """A call to a free-form (`custom`) tool sends `raw`, or else `arguments["input"]`."""

    api = "responses"

    def __init__(self, exchange: Exchange, memory: Memory) -> None:
        super().__init__(exchange, memory)
        self._id, self._sequence = new_id("resp_"), count()
        self._stored = self.body.get("store") is not False
        self._items: list[Json] = []
        self._custom: set[str] = set()
        self._namespaces: dict[str, str] = {}

    def read(self) -> Iterator[ApiError]:
        yield from self.check_basics()
        yield from self._read_tools("tools", self.body.get("tools") or [])
        if instructions := self.body.get("instructions"):
            self.add("system", instructions)
        yield from self._resolve_input()
        for i, item in enumerate(self._items):
            yield from self._read_item(f"input[{i}]", item)
        yield from self._check_pairing()
        self.lift_system()

    def _read_tools(self, path: str, tools: list[Json], namespace: str = "") -> Iterator[ApiError]:
        for i, tool in enumerate(tools):
            kind = tool.get("type")
            if not namespace and not tool.get("defer_loading"):
                self.segments.append(Segment(dumps(tool)))
            if kind is None:
                yield missing(f"{path}[{i}].type")
            elif kind == "namespace":
                yield from self._read_tools(f"{path}[{i}].tools", tool["tools"], tool["name"])
            elif kind in ("function", "custom"):
                yield from self.read_function(f"{path}[{i}]", tool)
                if kind == "custom":
                    self._custom.add(tool["name"])
                if namespace:
                    self._namespaces[tool["name"]] = namespace

    def _resolve_input(self) -> Iterator[ApiError]:
        """Expand `previous_response_id` and item references from what was stored."""
        given, previous = self.body.get("input"), self.body.get("previous_response_id")
        if previous in self.memory.responses:
            self._items += self.memory.responses[previous]
        elif previous:
            yield ApiError(
                f"Previous response with id '{previous}' not found.",
                code="previous_response_not_found",
                param="previous_response_id",
            )
        elif not given:
            yield missing("input")
        for item in [{"role": "user", "content": given}] if isinstance(given, str) else given or []:
            kind = item.get("type") or ("message" if "role" in item else "item_reference")
            bare = kind == "reasoning" and item.get("id") and not item.get("encrypted_content")
            if kind != "item_reference" and not bare:
                self._items.append(item | {"type": kind})
            elif self._stored and item["id"] in self.memory.items:
                self._items.append(self.memory.items[item["id"]])
            else:
                hint = (
                    "" if self._stored else " Items are not persisted when `store` is set to false."
                )
                yield ApiError(f"Item with id '{item['id']}' not found.{hint}", 404, param="input")

    def _read_item(self, path: str, item: Json) -> Iterator[ApiError]:
        kind = item["type"]
        yield from check_fields(path, item, FOREIGN_FIELDS)
        if (prefix := ID_PREFIXES.get(kind)) and not (item.get("id") or prefix).startswith(prefix):
            yield invalid(
                f"{path}.id", f"'{item['id']}'. Expected an ID that begins with '{prefix}'"
            )
        if kind == "message":
            yield from self._read_message(path, item)
        elif kind in ARGUMENTS:
            arguments = item[ARGUMENTS[kind]]
            yield from check_length(f"{path}.call_id", item["call_id"], 64)
            yield from check_name(f"{path}.name", item["name"])
            if not isinstance(arguments, str):
                yield invalid(f"{path}.{ARGUMENTS[kind]}", "expected a string", "invalid_type")
            self.add("call", str(arguments), item["name"], item["call_id"])
        elif kind.removesuffix("_output") in ARGUMENTS:
            yield from self._check_parts(f"{path}.output", item["output"], INPUT_PARTS)
            self.add("result", text_of(item["output"]), call=item.get("call_id") or "")
        elif kind == "reasoning":
            if "summary" not in item:
                yield missing(f"{path}.summary")
            sealed = item.get("encrypted_content") or ""
            if sealed and sealed[:40] != sign(sealed[40:]):
                message = "The encrypted content could not be verified."
                yield ApiError(message, code="invalid_encrypted_content")
            self.add("assistant", "", call=sealed + text_of(item.get("summary")))
        elif kind == "additional_tools":
            yield from self._read_tools(f"{path}.tools", item["tools"])
        elif kind in FOREIGN_ITEMS:
            yield unsupported(path, kind, (*ID_PREFIXES, "function_call_output"))
        else:
            self.segments.append(Segment(dumps(item)))

    def _read_message(self, path: str, item: Json) -> Iterator[ApiError]:
        role, content = item["role"], item.get("content")
        if role not in ROLES:
            yield unsupported(path, role, ROLES)
        if content is None:
            yield missing(f"{path}.content")
        allowed = OUTPUT_PARTS if role == "assistant" else INPUT_PARTS
        yield from self._check_parts(f"{path}.content", content, allowed)
        self.add("system" if role == "developer" else role, text_of(content))

    @staticmethod
    def _check_parts(path: str, content: object, allowed: tuple[str, ...]) -> Iterator[ApiError]:
        for j, part in enumerate(content if isinstance(content, list) else []):
            if part["type"] not in allowed:
                yield unsupported(f"{path}[{j}]", part["type"], allowed)
            yield from check_fields(f"{path}[{j}]", part, FOREIGN_FIELDS)

    def _check_pairing(self) -> Iterator[ApiError]:
        ids: set[str] = set()
        calls: set[str] = set()
        waiting: list[str] = []
        for item in self._items:
            kind, call = item["type"], item.get("call_id") or ""
            if item.get("id") in ids:
                yield ApiError(f"Duplicate item found with id {item['id']}.", param="input")
            elif item.get("id"):
                ids.add(item["id"])
            if kind in ARGUMENTS:
                calls.add(call)
                waiting += [] if item.get("async") else [call]
            elif kind.removesuffix("_output") in ARGUMENTS:
                if call in waiting:
                    waiting.remove(call)
                elif call not in calls and (call or not item.get("name")):
                    message = f"No tool call found for function call output with call_id {call}."
                    yield ApiError(message, param="input")
        for call in waiting:
            yield ApiError(f"No tool output found for function call {call}.", param="input")

    def overflow(self, limit: int) -> ApiError:
        message = "Your input exceeds the context window of this model."
        return ApiError(message, code="context_length_exceeded", param="input")

    def _output(self, reply: Reply) -> list[Json]:
        output: list[Json] = []
        if reply.thinking:
            nonce = new_id("")
            summary = [{"type": "summary_text", "text": reply.thinking}]
            output.append(
                {
                    "id": new_id("rs_"),
                    "type": "reasoning",
                    "summary": summary if (self.body.get("reasoning") or {}).get("summary") else [],
                    "encrypted_content": sign(nonce) + nonce,
                }
            )
        if reply.text:
            part = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
            message = {"type": "message", "role": "assistant", "content": [part]}
            output.append({"id": new_id("msg_"), **message, "status": "completed"})
        output += [self._call(*call) for call in reply.wire_calls()]
        if reply.truncated and output and "status" in output[-1]:
            output[-1]["status"] = "incomplete"
        if self._stored:
            self.memory.responses[self._id] = self._items + output
            self.memory.items |= {item["id"]: item for item in output}
        return output

    def _call(self, name: str, arguments: str) -> Json:
        call = {"call_id": new_id("call_"), "name": name, "status": "completed"}
        if name in self._namespaces:
            call["namespace"] = self._namespaces[name]
        if name not in self._custom:
            return {"id": new_id("fc_"), "type": "function_call", **call, "arguments": arguments}
        with suppress(ValueError, KeyError, TypeError):  # It may be free-form text already.
            arguments = json.loads(arguments)["input"]
        return {"id": new_id("ctc_"), "type": "custom_tool_call", **call, "input": arguments}

    def _response(self, status: str, **fields: object) -> Json:
        return {
            "id": self._id,
            "object": "response",
            "created_at": int(time.time()),
            "status": status,
            "model": self.request.model,
            "output": [],
            "error": None,
            "incomplete_details": None,
            "usage": None,
            "parallel_tool_calls": self.body.get("parallel_tool_calls", True),
            "tool_choice": self.body.get("tool_choice", "auto"),
            "tools": self.body.get("tools") or [],
            **fields,
        }

    def whole(self, reply: Reply) -> Json:
        return self._response(
            "incomplete" if reply.truncated else "completed",
            output=self._output(reply),
            usage=self.usage(reply, "input", "output"),
            incomplete_details={"reason": "max_output_tokens"} if reply.truncated else None,
        )

    def _event(self, kind: str, **fields: object) -> Frame:
        event = {"type": kind, "sequence_number": next(self._sequence), **fields}
        return sse(event, str(fields.get("delta", "")))

    def opening(self) -> list[Frame]:
        return [
            self._event("response.created", response=self._response("in_progress")),
            self.ping(),
        ]

    def events(self, reply: Reply) -> Iterator[Frame]:
        response = self.whole(reply)
        for index, item in enumerate(response["output"]):
            blank = {key: empty for key, empty in UNSENT.items() if key in item}
            yield self._event("response.output_item.added", output_index=index, item=item | blank)
            yield from self._item_events(item, {"item_id": item["id"], "output_index": index})
            yield self._event("response.output_item.done", output_index=index, item=item)
        yield self._event(f"response.{response['status']}", response=response)

    def _item_events(self, item: Json, at: Json) -> Iterator[Frame]:
        if key := ARGUMENTS.get(item["type"]):
            yield from self._deltas(f"{item['type']}_{key}", key, item[key], at)
            return
        key, wrapper, stream = PARTS[item["type"]]
        extra: Json = {"logprobs": []} if item["type"] == "message" else {}
        for index, part in enumerate(item[key]):
            at = at | {f"{key}_index": index}
            yield self._event(f"response.{wrapper}.added", **at, part=part | {"text": ""})
            yield from self._deltas(stream, "text", part["text"], at | extra)
            yield self._event(f"response.{wrapper}.done", **at, part=part)

    def _deltas(self, stream: str, key: str, text: str, at: Json) -> Iterator[Frame]:
        for piece in pieces(text):
            yield self._event(f"response.{stream}.delta", **at, delta=piece)
        yield self._event(f"response.{stream}.done", **at, **{key: text})

    def ping(self) -> Frame:
        return self._event("response.in_progress", response=self._response("in_progress"))

    def error_events(self, error: ApiError) -> list[Frame]:
        """Clients read either the flat fields or the nested object, so both are sent."""
        detail = {"code": error.code or error.type, "message": error.message}
        return [
            self._event("error", **detail, param=error.param, **self.error_body(error)),
            self._event("response.failed", response=self._response("failed", error=detail)),
        ]
