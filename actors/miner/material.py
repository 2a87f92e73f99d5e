"""What the miner has not read yet, and whether that is worth a model call."""

import re
import time
from collections import defaultdict

from persistence.memory.memory import Memory
from persistence.memory.shelf import Entry

LOOKED_AT = 200  # The latest of each kind.
OLDEST_SECONDS = 30 * 86400
MOST_REPAIRS, MOST_CORRECTIONS, MOST_MESSAGES = 6, 3, 30  # For one call.
SHORT_SESSION = 3  # With no more messages than this, one must sound as if it were meant to last.
LASTING = re.compile(
    r"\b(always|from now on|remember (to|that)|in (the )?future|i prefer|(we|never) (never|use))\b"
    r"|记住|以后|总是|一律|永远|\b(всегда|никогда|запомни)",
    re.IGNORECASE,
)


def due(memory: Memory, session: str, every: int) -> list[Entry]:
    """`session` is the caller's own, which has not ended."""
    repairs = _unread(memory, "repair")[:MOST_REPAIRS]
    said = defaultdict[str, list[Entry]](list)
    for message in _unread(memory, "request"):
        said[message.session].append(message)
    messages = []
    for name, own in said.items():
        ended = name != session and not memory.project.session_named(name).is_running
        telling = len(own) > SHORT_SESSION or any(LASTING.search(each.text) for each in own)
        if len(own) >= every or (ended and telling) or any(r.session == name for r in repairs):
            messages += own
    return [*repairs, *_unread(memory, "correction")[:MOST_CORRECTIONS], *messages[:MOST_MESSAGES]]


def _unread(memory: Memory, kind: str) -> list[Entry]:
    since = time.time() - OLDEST_SECONDS
    recent = (e for e in reversed(memory.latest([kind], LOOKED_AT)) if e.time > since)
    return [entry for entry in recent if not memory.learned.marked(entry.id)]
