"""What takes the room in Main's context, from the journal."""

from collections import Counter

from actors.context.assembly import BUDGETS
from actors.context.history import HISTORY_TYPES, TRIMMED_CHARACTERS, on_this_branch
from actors.step.compaction import BEGIN_AT, MOST_TOKENS
from actors.step.room import Room
from bus.messages.base import Message
from bus.messages.conversation import (
    EpochOpened,
    MessageAdded,
    ModelReplied,
    ToolFinished,
    Turn,
)
from bus.messages.store import Fetch
from persistence.layout import Session
from ui.items import Item, Listing, Note
from ui.journal import stored
from ui.words import count

PARTS = (*BUDGETS, "prompt", "tools", "summary", "messages", "tool results")


def context_listing(session: Session) -> Item:
    with stored(session) as journal:
        entries = journal.read(Fetch(conversation="main", types=HISTORY_TYPES))
        history = [entry.message for entry in entries]
    if not any(isinstance(step, ModelReplied) for step in history):
        return Note(text="Main's context is empty until it has replied.")
    room = Room()
    for step in history:
        if isinstance(step, EpochOpened):
            room.open(epoch := step)
        elif isinstance(step, Turn):
            room.add(step)
    sizes, total = _characters(epoch, history), round(room.tokens)

    def row(name: str, tokens: float) -> tuple[str, ...]:
        share = f"{tokens / (room.window or total):4.0%}"
        return name.replace("_", " "), f"{count(round(tokens)):>6}", share

    rows = [row(name, sizes[name] * room.tokens_per_character) for name in PARTS if sizes[name] > 0]
    title = f"Main's context: about {total:,} tokens"
    if not room.window:
        return Listing(title=title, rows=[*rows, ("compaction at", count(MOST_TOKENS), "")])
    rows.append(row("free", max(0, room.window - total)))
    rows.append(row("compaction at", min(BEGIN_AT * room.window, MOST_TOKENS)))
    return Listing(title=f"{title} of {room.window:,}", rows=rows)


def _characters(epoch: EpochOpened, history: list[Message]) -> Counter[str]:
    sizes = Counter(epoch.condensed.told.sizes if epoch.condensed else {})
    sizes["prompt"] = len(epoch.system)
    sizes["tools"] = sum(len(tool.model_dump_json()) for tool in epoch.tools)
    for step in on_this_branch(history):
        if not isinstance(step, Turn) or step.position < epoch.cut:
            continue
        match step:
            case MessageAdded(told=told) if told:
                sizes.update(told.sizes)
            case MessageAdded():
                sizes["messages"] += len(step.text)
            case ModelReplied():
                sizes["messages"] += len(step.text) + len(str(step.calls))
            case ToolFinished():
                size, trimmed = len(step.output.text), step.position < epoch.trimmed_to
                sizes["tool results"] += min(size, TRIMMED_CHARACTERS) if trimmed else size
    return sizes
