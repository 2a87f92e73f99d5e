"""One epoch of a conversation, as the bytes that one model is sent. A step only appends."""

import hashlib
from collections.abc import Iterable, Sequence

from pydantic_core import to_json

from actors.context.history import TRIMMED_CHARACTERS, clipped, on_this_branch
from actors.gateway.answer import Json
from actors.gateway.dialect import Dialect, Result
from bus.messages.base import Message
from bus.messages.conversation import (
    Block,
    EpochOpened,
    MessageAdded,
    ModelReplied,
    ToolFinished,
    Turn,
)

PORTABLE_FIELDS = {"text": ("type", "text"), "tool_use": ("type", "id", "name", "input")}
NO_RESULT = "This call was interrupted, and its outcome is unknown."
GO_ON = "Continue."  # No model takes a conversation that ends with its own words.


class Transcript:
    def __init__(self, model: str, dialect: Dialect, history: Sequence[Message]) -> None:
        """`history` is the conversation from its cut on, and has at least one `EpochOpened`."""
        history = on_this_branch(history)
        start, epoch = [(i, e) for i, e in enumerate(history) if isinstance(e, EpochOpened)][-1]
        for event in history:
            if isinstance(event, ModelReplied) and event.model == model:
                dialect.learn(event.content)
        self.model, self.epoch = model, epoch.epoch
        self._trimmed_to = epoch.trimmed_to
        self.position = epoch.cut  # Of the next turn.
        self.replies = 0
        self.call_ids: set[str] = set()
        self._dialect, self._revision = dialect, dialect.revision
        self._unanswered: list[str] = []
        self._results: list[Result] = []
        self._texts = [epoch.condensed.preface] if epoch.condensed else []
        prompt = to_json([epoch.system, epoch.tools])
        # Of what the model reads, leaving out its reasoning.
        self.characters = len(prompt) + sum(map(len, self._texts))
        self.cache_key = hashlib.sha256(prompt).hexdigest()[:32]
        fields, first = dialect.opening(epoch, self.cache_key)
        fields = {"model": dialect.model, "stream": True, **fields, dialect.history_field: []}
        self._encoded = bytearray(to_json(fields).removesuffix(b"]}"))
        self._append(first)
        for i, event in enumerate(history):
            if isinstance(event, Turn) and event.position >= epoch.cut:
                self.add(event, in_epoch=i > start)

    @property
    def size(self) -> int:
        return len(self._encoded)

    def catch_up(self, model: str, epoch: int, position: int, news: Iterable[Message]) -> bool:
        """Add what is new, and say whether that gives the history before `position`."""
        if (model, epoch, self._dialect.revision) != (self.model, self.epoch, self._revision):
            return False
        for event in news:
            if isinstance(event, Turn) and event.position == self.position:
                self.add(event)
        return self.position == position

    def add(self, turn: Turn, in_epoch: bool = True) -> None:
        self.position = turn.position + 1
        if isinstance(turn, ModelReplied):
            own = in_epoch and turn.model == self.model
            self._add_reply(turn, turn.content if own else _portable(turn.content))
        elif isinstance(turn, ToolFinished):
            text = turn.output.text
            text = clipped(text, TRIMMED_CHARACTERS) if turn.position < self._trimmed_to else text
            self.characters += len(text)
            if turn.call in self._unanswered:
                self._unanswered.remove(turn.call)
                self._results.append(Result(turn.call, text, turn.output.is_error))
            else:
                self._texts.append(f"Result of an earlier {turn.name} call:\n{text}")
        elif isinstance(turn, MessageAdded) and turn.text.strip():
            self.characters += len(turn.text)
            self._texts.append(turn.text)

    def request(self, settings: Json) -> bytes:
        news = to_json(self._user_side(last=True))[1:]
        rest = b"," + to_json(settings)[1:] if settings else b"}"
        return b"".join((self._encoded, news, rest))

    def _add_reply(self, reply: ModelReplied, content: list[Block]) -> None:
        self._append(self._user_side(last=False) + self._dialect.assistant(content))
        calls = reply.calls
        self._unanswered, self._results, self._texts = [call["id"] for call in calls], [], []
        self.call_ids.update(self._unanswered)
        self.characters += len(reply.text) + len(to_json(calls))
        self.replies += 1

    def _user_side(self, last: bool) -> list[Json]:
        results = self._results + [Result(call, NO_RESULT, True) for call in self._unanswered]
        return self._dialect.user(results, self._texts or ([] if results else [GO_ON]), last)

    def _append(self, entries: list[Json]) -> None:
        if entries:
            self._encoded += to_json(entries)[1:-1] + b","


def _portable(content: list[Block]) -> list[Block]:
    """Without the reasoning and signatures, which hold only for one model and one epoch."""
    return [
        {field: block[field] for field in PORTABLE_FIELDS[block["type"]]}
        for block in content
        if block["type"] in PORTABLE_FIELDS
    ]
