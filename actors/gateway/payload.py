"""One epoch of a conversation, as the bytes that one model is sent. A step only appends."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Sequence

from pydantic_core import to_json

from actors.context.history import TRIMMED_CHARACTERS, clipped, on_this_branch
from actors.gateway.answer import Json
from actors.gateway.dialect import Dialect, Inline, Result
from bus.messages.base import Message
from bus.messages.conversation import (
    Block,
    EpochOpened,
    Image,
    MessageAdded,
    ModelReplied,
    ToolFinished,
    Turn,
)

PORTABLE_FIELDS = {"text": ("type", "text"), "tool_use": ("type", "id", "name", "input")}
NO_RESULT = "This call was interrupted, and its outcome is unknown."
GO_ON = "Continue."  # No model takes a conversation that ends with its own words.
UNSEEN = "\n[You are not shown the image itself. If it matters, say that you cannot see it.]"


class Payload:
    def __init__(
        self,
        model: str,
        dialect: Dialect,
        history: Sequence[Message],
        load: Callable[[str], bytes | None],
        unseen: Sequence[int] = (),
    ) -> None:
        """`history` is the conversation from its cut on, and has at least one `EpochOpened`.

        `load` gives an artifact by its hash. The images at the positions `unseen` are left out.
        """
        history = on_this_branch(history)
        start, epoch = [(i, e) for i, e in enumerate(history) if isinstance(e, EpochOpened)][-1]
        self._load, self._unseen = load, set(unseen)
        self.untried: list[int] = []  # The positions of images that this model has yet to take.
        self._images: list[Inline] = []
        for event in history:
            if isinstance(event, ModelReplied) and event.model == model:
                dialect.learn(event.content)
                self._unseen.update(event.unseen)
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
            self.untried = [] if own else self.untried
        elif isinstance(turn, ToolFinished):
            text, trimmed = turn.output.text, turn.position < self._trimmed_to
            text = clipped(text, TRIMMED_CHARACTERS) if trimmed else text
            images = [] if trimmed else self._inline(turn.output.images, turn.position)
            text += UNSEEN * (len(images) < len(turn.output.images))
            self.characters += len(text)
            if turn.call in self._unanswered:
                self._unanswered.remove(turn.call)
                self._results.append(Result(turn.call, text, turn.output.is_error, images))
            else:
                self._texts.append(f"Result of an earlier {turn.name} call:\n{text}")
                self._images += images
        elif isinstance(turn, MessageAdded) and turn.text.strip():
            self.characters += len(turn.text)
            images = self._inline(turn.images, turn.position)
            self._texts.append(turn.text + UNSEEN * (len(images) < len(turn.images)))
            self._images += images

    def _inline(self, images: list[Image], position: int) -> list[Inline]:
        if not images or position in self._unseen:
            return []
        self.untried.append(position)
        found = ((image.media_type, self._load(image.hash)) for image in images)
        return [Inline(kind, base64.b64encode(raw).decode()) for kind, raw in found if raw]

    def request(self, settings: Json) -> bytes:
        news = to_json(self._user_side(last=True))[1:]
        rest = b"," + to_json(settings)[1:] if settings else b"}"
        return b"".join((self._encoded, news, rest))

    def _add_reply(self, reply: ModelReplied, content: list[Block]) -> None:
        self._append(self._user_side(last=False) + self._dialect.assistant(content))
        calls = reply.calls
        self._unanswered, self._results, self._texts = [call["id"] for call in calls], [], []
        self._images = []
        self.call_ids.update(self._unanswered)
        self.characters += len(reply.text) + len(to_json(calls))
        self.replies += 1

    def _user_side(self, last: bool) -> list[Json]:
        results = self._results + [Result(call, NO_RESULT, True) for call in self._unanswered]
        texts = self._texts or ([] if results else [GO_ON])
        return self._dialect.user(results, texts, self._images, last)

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
