"""The OpenAI Responses API, used without server-side state."""

from collections.abc import Sequence

from pydantic_core import to_json

from actors.gateway import faults
from actors.gateway.answer import Answer, Json, Show
from actors.gateway.dialect import (
    Dialect,
    Inline,
    Result,
    gpt_version,
    is_openai_reasoner,
    openai_tokens,
)
from actors.gateway.listing import Listed
from bus.messages.conversation import Block, EpochOpened

BREAKPOINTS_SINCE = 5.6  # From this version on, a cache entry is found only at a breakpoint.


class Responses(Dialect):
    path = "/responses"
    history_field = "input"
    _summaries = True

    def opening(self, epoch: EpochOpened, cache_key: str) -> tuple[Json, list[Json]]:
        fields: Json = {"store": False, "prompt_cache_key": cache_key}
        if epoch.tools:
            fields["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.input_schema,
                    "strict": False,  # Left out, it could make optional arguments required.
                }
                for tool in epoch.tools
            ]
        if not epoch.system:
            return fields, []
        if gpt_version(self.model) < BREAKPOINTS_SINCE:
            return fields | {"instructions": epoch.system}, []
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
        return fields, [_message("developer", {"type": "input_text", "text": epoch.system, **mark})]

    def settings(self, listed: Listed) -> Json:
        fields: Json = {}
        reasoning = {"effort": self.provider.effort} if self.provider.effort else {}
        if is_openai_reasoner(self.model):
            fields["include"] = ["reasoning.encrypted_content"]
            reasoning |= {"summary": "auto"} if self._summaries else {}
        if reasoning:
            fields["reasoning"] = reasoning
        if self.provider.max_output:
            fields["max_output_tokens"] = self.provider.max_output
        return fields

    def give_way(self, fault: faults.Fault) -> bool:
        """Not every organization may see summaries of the reasoning."""
        if self._summaries and "summar" in fault.reason:
            self._summaries = False
            return True
        return False

    def user(
        self, results: list[Result], texts: list[str], images: list[Inline], last: bool
    ) -> list[Json]:
        items: list[Json] = [
            {"type": "function_call_output", "call_id": result.call, "output": _output(result)}
            for result in results
        ]
        if texts:
            items.append(_message("user", *_parts("\n\n".join(texts), images)))
        return items

    def assistant(self, content: list[Block]) -> list[Json]:
        # Reasoning that is not sealed cannot come back.
        return [_item(b) for b in content if b["type"] != "thinking" or "native" in b]

    def answer(self, show: Show) -> Answer:
        return _Answer(show)


def _message(role: str, *parts: Json) -> Json:
    return {"type": "message", "role": role, "content": list(parts)}


def _output(result: Result) -> str | list[Json]:
    return _parts(result.text, result.images) if result.images else result.text


def _parts(text: str, images: Sequence[Inline]) -> list[Json]:
    shown = ({"type": "input_image", "image_url": i.url, "detail": "auto"} for i in images)
    return [{"type": "input_text", "text": text}, *shown]


def _item(block: Block) -> Json:
    native: Json = block.get("native", {})
    if block["type"] == "text":
        part = {"type": "output_text", "text": block["text"], "annotations": []}
        return _message("assistant", part) | {"status": "completed"} | native
    if block["type"] == "tool_use":
        call = {"type": "function_call", "call_id": block["id"], "name": block["name"]}
        return call | {"arguments": to_json(block["input"]).decode()} | native
    return native


class _Answer(Answer):
    def __init__(self, show: Show) -> None:
        super().__init__(show)
        self._items: list[Json] = []

    def take(self, event: Json) -> None:
        match event["type"]:
            case "response.output_text.delta":
                self.hear("text", event["delta"])
            case "response.function_call_arguments.delta":
                self.hear("arguments", event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.hear("thinking", event["delta"])
            case "response.output_item.added" if event["item"]["type"] == "function_call":
                self.hear_call()
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self._end(event["response"], event["type"])

    def _end(self, response: Json, how: str) -> None:
        self.tokens = openai_tokens(response.get("usage") or {}, "input", "output")
        if how == "response.failed":
            raise faults.diagnose(response.get("error") or "The response failed")
        if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
            raise faults.refusal("a content filter stopped it")
        self._items = self._items or response.get("output") or []
        self.truncated, self.ended = how == "response.incomplete", True

    def blocks(self) -> list[Block]:
        # An item's id ties it to the reasoning before it, so it is kept only along with that.
        sealed = any(item.get("encrypted_content") for item in self._items)
        kept = ("id", "phase") if sealed else ("phase",)
        blocks = []
        for item in self._items:
            if block := _block(item):
                native = {key: item[key] for key in kept if item.get(key)}
                if block["type"] == "thinking":
                    native = _sealed_reasoning(item)
                blocks.append(block | {"native": native} if native else block)
        return blocks


def _sealed_reasoning(item: Json) -> Json:
    if not item.get("encrypted_content"):
        return {}
    return {key: value for key, value in item.items() if key != "status" and value is not None}


def _block(item: Json) -> Block | None:
    match item["type"]:
        case "message":
            if refusals := [part["refusal"] for part in item["content"] if part.get("refusal")]:
                raise faults.refusal(refusals[0])
            return {"type": "text", "text": "".join(part["text"] for part in item["content"])}
        case "function_call":
            call = {"type": "tool_use", "id": item.get("call_id") or "", "name": item["name"]}
            return call | {"input": item["arguments"]}
        case "reasoning":
            parts = item.get("summary") or item.get("content") or []
            return {"type": "thinking", "thinking": "\n\n".join(part["text"] for part in parts)}
    return None
