"""Chat Completions, as OpenRouter, Ollama, llama.cpp, vLLM and DeepSeek each speak it."""

from dataclasses import dataclass, field

from pydantic_core import to_json

from actors.gateway import faults
from actors.gateway.answer import Answer, Json, Show
from actors.gateway.dialect import (
    CACHE_MARK,
    Dialect,
    Inline,
    Result,
    gpt_version,
    is_openai_reasoner,
    openai_tokens,
)
from actors.gateway.listing import Listed
from bus.messages.conversation import Block, EpochOpened
from bus.messages.settings import Provider

REASONING_FIELDS = ("reasoning_content", "reasoning")


class Chat(Dialect):
    path = "/chat/completions"

    def __init__(self, model: str, provider: Provider) -> None:
        super().__init__(model, provider)
        # DeepSeek wants the field beside every call, even empty. Some other servers refuse it.
        self._wants_reasoning = "deepseek" in f"{model} {provider.base_url}".lower()
        self._is_routed_claude = model.startswith("anthropic/")

    def learn(self, content: list[Block]) -> None:
        if not self._wants_reasoning and content[0].get("field") == "reasoning_content":
            self._wants_reasoning = True
            self.revision += 1

    def opening(self, epoch: EpochOpened, cache_key: str) -> tuple[Json, list[Json]]:
        fields: Json = {"stream_options": {"include_usage": True}}
        if epoch.tools:
            functions = [
                {"name": t.name, "description": t.description, "parameters": t.input_schema}
                for t in epoch.tools
            ]
            fields["tools"] = [{"type": "function", "function": f} for f in functions]
        system = {"role": "system", "content": epoch.system}
        return fields, [self._marked(system)] if epoch.system else []

    def settings(self, listed: Listed) -> Json:
        fields: Json = {}
        if self.provider.max_output:  # Never by default: vLLM counts it against the window.
            name = "max_completion_tokens" if is_openai_reasoner(self.model) else "max_tokens"
            fields[name] = self.provider.max_output
        if 5.4 <= gpt_version(self.model) <= 5.6:  # On this API, they reason or call tools.
            fields["reasoning_effort"] = "none"
        elif self.provider.effort:
            fields["reasoning_effort"] = self.provider.effort
        return fields

    def user(
        self, results: list[Result], texts: list[str], images: list[Inline], last: bool
    ) -> list[Json]:
        messages: list[Json] = [
            {"role": "tool", "tool_call_id": r.call, "content": r.text} for r in results
        ]
        parts: list[Json] = []
        for result in results:  # A tool's message takes only text.
            if result.images:
                parts += [_text(f"From call {result.call}:"), *map(_image, result.images)]
        if parts or images:
            parts += [*map(_image, images), _text("\n\n".join(texts) or "Go on.")]
            messages.append({"role": "user", "content": parts})
        elif texts:
            messages.append({"role": "user", "content": "\n\n".join(texts)})
        return [*messages[:-1], self._marked(messages[-1])] if last else messages

    def _marked(self, message: Json) -> Json:
        if not self._is_routed_claude:
            return message
        content = message["content"]
        *parts, last = [_text(content)] if isinstance(content, str) else content
        return message | {"content": [*parts, last | CACHE_MARK]}

    def assistant(self, content: list[Block]) -> list[Json]:
        text = "\n".join(block["text"] for block in content if block["type"] == "text")
        message: Json = {"role": "assistant", "content": text}
        if calls := [_call(block) for block in content if block["type"] == "tool_use"]:
            message |= {"content": text or None, "tool_calls": calls}
            if self._wants_reasoning:
                message["reasoning_content"] = ""
        if (thought := content[0])["type"] == "thinking":
            message |= thought.get("native") or {thought["field"]: thought["thinking"]}
        return [message]

    def answer(self, show: Show) -> Answer:
        return _Answer(show)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _image(image: Inline) -> Json:
    return {"type": "image_url", "image_url": {"url": image.url}}


def _call(block: Block) -> Json:
    function = {"name": block["name"], "arguments": to_json(block["input"]).decode()}
    return {"id": block["id"], "type": "function", "function": function, **block.get("native", {})}


@dataclass
class _Call:
    id: str
    index: int | None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    native: Json = field(default_factory=dict)


class _Answer(Answer):
    def __init__(self, show: Show) -> None:
        super().__init__(show)
        self._text: list[str] = []
        self._refusal: list[str] = []
        self._thinking: list[str] = []
        self._thinking_field = ""
        self._details: list[Json] = []
        self._open_calls: list[_Call] = []

    def take(self, event: Json) -> None:
        if usage := event.get("usage"):
            self.tokens = openai_tokens(usage, "prompt", "completion")
        self.ended |= event.get("type") == "done"
        for choice in event.get("choices") or []:
            self._extend(choice.get("delta") or {})
            if reason := choice.get("finish_reason"):
                if reason == "content_filter":
                    raise faults.refusal("a content filter stopped it")
                if reason in ("error", "insufficient_system_resource"):
                    raise faults.diagnose(choice.get("error") or "The service gave up midway")
                self.truncated, self.ended = reason == "length", True

    def _extend(self, delta: Json) -> None:
        for name in REASONING_FIELDS:
            if isinstance(thought := delta.get(name), str):
                self._thinking_field = self._thinking_field or name
                if thought and name == self._thinking_field:  # vLLM can send both.
                    self._thinking.append(thought)
                    self.hear("thinking", thought)
        for detail in delta.get("reasoning_details") or []:
            self._extend_details(detail)
        if text := delta.get("content"):
            self._text.append(text)
            self.hear("text", text)
        if refusal := delta.get("refusal"):
            self._refusal.append(refusal)
        for piece in delta.get("tool_calls") or []:
            self._extend_call(piece)

    def _extend_details(self, piece: Json) -> None:
        """OpenRouter streams each entry in pieces, and wants it back whole."""
        last = self._details[-1] if self._details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece["type"])
        if key and all(last.get(name) == piece.get(name) for name in ("type", "index")):
            whole = (last.get(key) or "") + (piece.get(key) or "")
            last |= {name: value for name, value in piece.items() if value} | {key: whole}
        else:
            self._details.append(piece)

    def _extend_call(self, piece: Json) -> None:
        function = piece.get("function") or {}
        id, index, name = piece.get("id") or "", piece.get("index"), function.get("name") or ""
        call = self._continued(id, index, name)
        if call is None:
            self.hear_call()
            self._open_calls.append(call := _Call(id, index))
        call.name = call.name or name
        arguments = function.get("arguments") or ""
        call.pieces.append(arguments if isinstance(arguments, str) else to_json(arguments).decode())
        self.hear("arguments", call.pieces[-1])
        if signature := piece.get("extra_content"):  # Gemini's signed reasoning.
            call.native = {"extra_content": signature}

    def _continued(self, id: str, index: int | None, name: str) -> _Call | None:
        """Servers leave out ids, leave out indexes, or give every call the same one."""
        for call in reversed(self._open_calls):
            if index in (None, call.index) and id in ("", call.id):
                starts_anew = name and call.name and not id
                return None if starts_anew else call
        return None

    def blocks(self) -> list[Block]:
        if self._refusal:
            raise faults.refusal("".join(self._refusal))
        blocks: list[Block] = []
        if self._thinking or self._details or self._thinking_field == "reasoning_content":
            thought: Block = {"type": "thinking", "thinking": "".join(self._thinking)}
            if self._details:
                blocks.append(thought | {"native": {"reasoning_details": self._details}})
            else:
                blocks.append(thought | {"field": self._thinking_field})
        blocks.append({"type": "text", "text": "".join(self._text)})
        for call in self._open_calls:
            block: Block = {"type": "tool_use", "id": call.id, "name": call.name}
            block["input"] = "".join(call.pieces)
            blocks.append(block | {"native": call.native} if call.native else block)
        return blocks
