"""What a model reads at `history:`: a conversation's whole past, as text."""

from actors.context.history import HISTORY_TYPES, as_text, on_this_branch
from bus.messages.store import Fetch
from persistence.session.journal import Journal

HISTORY_BYTES = 16 * 2**20  # The latest; far below the bus's limit.


def history_of(conversation: str, journal: Journal) -> bytes | None:
    entries = journal.read(Fetch(conversation=conversation, types=HISTORY_TYPES))
    text = "\n".join(as_text(on_this_branch(entry.message for entry in entries)))
    return text.encode()[-HISTORY_BYTES:] or None
