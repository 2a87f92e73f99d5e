"""Recorded replies in place of a model, for `air demo`."""

import re
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from actors.gateway import faults
from actors.gateway.answer import Answer, Json
from actors.gateway.model import Model
from actors.gateway.payload import Payload
from actors.gateway.port import Port
from bus.messages.base import Data
from bus.messages.conversation import Ask

WORD_SECONDS = 0.012
LONGEST_SECONDS = 1.5  # A long reply speeds up to fit.
CURE = "Record the run again, or use a real model."


class _Call(Data):
    name: str
    arguments: Json


class _Reply(Data):
    text: str = ""
    calls: tuple[_Call, ...] = ()


class RecordedModel(Model):
    """Feeds its answers the events of the Messages API."""

    @cached_property
    def _recording(self) -> dict[str, list[_Reply]]:
        path = Path(self.dialect.provider.base_url or "").expanduser()
        try:
            return TypeAdapter(dict[str, list[_Reply]]).validate_json(path.read_bytes())
        except (OSError, ValidationError) as error:
            reason = f"Cannot read the recording {path} ({faults.one_line(str(error))})"
            raise faults.Fault(reason, CURE, "config") from error

    def stream(self, ask: Ask, payload: Payload, answer: Answer, port: Port) -> None:
        replies = self._recording.get(ask.role, [])
        if payload.replies >= len(replies):
            reason = f"The recording has no reply {payload.replies + 1} for the {ask.role}"
            raise faults.Fault(reason, CURE)
        reply = replies[payload.replies]
        answer.take(_start(0, {"type": "text", "text": ""}))
        words = re.findall(r"\S+\s*|\s+", reply.text)
        for word in words:
            if port.cancelled.wait(min(WORD_SECONDS, LONGEST_SECONDS / len(words))):
                raise faults.interrupted()
            answer.take(_delta(0, {"type": "text_delta", "text": word}))
        for index, call in enumerate(reply.calls, 1):
            arguments = to_json(call.arguments).decode()
            answer.take(_start(index, {"type": "tool_use", "id": "", "name": call.name}))
            answer.take(_delta(index, {"type": "input_json_delta", "partial_json": arguments}))
        answer.take({"type": "message_stop"})


def _start(index: int, block: Json) -> Json:
    return {"type": "content_block_start", "index": index, "content_block": block}


def _delta(index: int, delta: Json) -> Json:
    return {"type": "content_block_delta", "index": index, "delta": delta}
