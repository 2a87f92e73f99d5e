"""The Anthropic Messages API."""

from pydantic_core import to_json

from actors.gateway import faults
from actors.gateway.answer import Answer, Json, Show, Tokens
from actors.gateway.dialect import CACHE_MARK, Dialect, Inline, Result
from actors.gateway.listing import Listed, least
from bus.messages.conversation import Block, EpochOpened

USUAL_OUTPUT = 32_000  # The API demands a limit, and every current model allows this one.
GROWING_FIELD = {"text": "text", "thinking": "thinking", "tool_use": "input"}


class Messages(Dialect):
    path = "/v1/messages"
    needs_listing = True

    def opening(self, epoch: EpochOpened, cache_key: str) -> tuple[Json, list[Json]]:
        fields: Json = {}
        if epoch.tools:
            fields["tools"] = [tool.model_dump() for tool in epoch.tools]
        if epoch.system.strip():  # This mark is shared by the conversations of a role.
            fields["system"] = [{"type": "text", "text": epoch.system, **CACHE_MARK}]
        return fields, []

    def settings(self, listed: Listed) -> Json:
        window = least(listed.window, self.provider.context)
        usual = least(USUAL_OUTPUT, window // 4)  # Some servers count it against the window.
        fields: Json = {"max_tokens": least(listed.max_output, self.provider.max_output) or usual}
        if listed.adaptive_thinking:  # Left out, it means each model's own default.
            fields["thinking"] = {"type": "adaptive", "display": "summarized"}
        if self.provider.effort and listed.takes_effort:
            fields["output_config"] = {"effort": self.provider.effort}
        return fields

    def user(
        self, results: list[Result], texts: list[str], images: list[Inline], last: bool
    ) -> list[Json]:
        content: list[Block] = [
            {"type": "tool_result", "tool_use_id": result.call, "content": _content(result)}
            | ({"is_error": True} if result.is_error else {})
            for result in results
        ]
        content += [{"type": "text", "text": text} for text in texts] + [*map(_image, images)]
        if last:
            content[-1] |= CACHE_MARK
        return [{"role": "user", "content": content}]

    def assistant(self, content: list[Block]) -> list[Json]:
        return [{"role": "assistant", "content": content}]

    def answer(self, show: Show) -> Answer:
        return _Answer(show)


def _content(result: Result) -> str | list[Block]:
    if not result.images:
        return result.text
    return [{"type": "text", "text": result.text}, *map(_image, result.images)]


def _image(image: Inline) -> Block:
    source = {"type": "base64", "media_type": image.media_type, "data": image.base64}
    return {"type": "image", "source": source}


class _Answer(Answer):
    def __init__(self, show: Show) -> None:
        super().__init__(show)
        self._blocks: dict[int, tuple[Block, list[str]]] = {}
        self._usage: Json = {}

    def take(self, event: Json) -> None:
        match event["type"]:
            case "content_block_delta":
                self._extend(*self._blocks[event["index"]], event["delta"])
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"], []
                if event["content_block"]["type"] == "tool_use":
                    self.hear_call()
            case "message_start":
                self._count(event["message"].get("usage") or {})
            case "message_delta":
                self._count(event.get("usage") or {})
                self._stop(event["delta"])
            case "message_stop":
                self.ended = True

    def _extend(self, block: Block, pieces: list[str], delta: Json) -> None:
        match delta["type"]:
            case "text_delta":
                pieces.append(delta["text"])
                self.hear("text", pieces[-1])
            case "thinking_delta":
                pieces.append(delta["thinking"])
                self.hear("thinking", pieces[-1])
            case "input_json_delta":
                pieces.append(delta["partial_json"])
                self.hear("arguments", pieces[-1])
            case "signature_delta":
                block["signature"] = delta["signature"]

    def _count(self, news: Json) -> None:
        usage = self._usage = self._usage | {key: value for key, value in news.items() if value}
        read = int(usage.get("cache_read_input_tokens", 0))
        written = int(usage.get("cache_creation_input_tokens", 0))
        self.tokens = Tokens(
            input=int(usage.get("input_tokens", 0)) + read + written,
            cache_read=read,
            cache_write=written,
            cache_write_1h=usage.get("cache_creation", {}).get(
                "ephemeral_1h_input_tokens", written
            ),
            output=int(usage.get("output_tokens", 0)),
        )

    def _stop(self, delta: Json) -> None:
        match delta.get("stop_reason"):
            case "max_tokens" | "pause_turn":  # Either way, the model has more to say.
                self.truncated = True
            case "refusal":
                raise faults.refusal((delta.get("stop_details") or {}).get("explanation"))
            case "model_context_window_exceeded":
                raise faults.overflow("the reply filled the window")
            case "schema_enforcement_failed":
                raise faults.passing("The service withdrew a malformed reply", faults.COSTLY_TRIES)

    def blocks(self) -> list[Block]:
        for block, pieces in self._blocks.values():
            if field := GROWING_FIELD.get(block["type"]):
                start = block.get(field) or ""
                if field == "input":  # Some compatible servers send a call whole.
                    block[field] = "".join(pieces) or to_json(start or {}).decode()
                else:
                    block[field] = start + "".join(pieces)
        return [block for block, _ in self._blocks.values()]
