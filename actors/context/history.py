"""A conversation's stored steps: which of them count, and how they read as plain text."""

import json
from collections.abc import Iterable, Iterator

from bus.messages.base import Message
from bus.messages.conversation import EpochOpened, MessageAdded, ModelReplied, ToolFinished, Turn

HISTORY_TYPES = ["epoch_opened", "message_added", "model_replied", "tool_finished"]
TRIMMED_CHARACTERS = 1500  # What is left of a tool's output when nothing else makes room.


def on_this_branch(history: Iterable[Message]) -> list[Message]:
    kept: list[Message] = []
    for event in history:
        if isinstance(event, EpochOpened) and (cut := event.rewound_to) is not None:
            kept = [step for step in kept if not isinstance(step, Turn) or step.position < cut]
        kept.append(event)
    return kept


def as_text(steps: Iterable[Message]) -> Iterator[str]:
    """One piece for each message, call and result. Assembled context is left out."""
    for step in steps:
        match step:
            case MessageAdded(told=None):
                yield f"[{'user' if step.pinned else 'runtime'}] {step.text}"
            case ModelReplied():
                yield from [f"[assistant] {step.text}"] if step.text else []
                for call in step.calls:
                    yield f"[call] {call['name']} {json.dumps(call['input'], ensure_ascii=False)}"
            case ToolFinished():
                yield f"[{'error' if step.output.is_error else 'result'}] {step.output.text}"


def clipped(text: str, room: int, whole: str = "history:") -> str:
    """Both ends stay. `whole` is where a model can read the rest."""
    note = f"\n[{len(text) - room:,} characters are left out here. Read or grep `{whole}`.]\n"
    if len(text) <= room + len(note):
        return text
    return text[: room * 2 // 3] + note + text[len(text) - room // 3 :]
