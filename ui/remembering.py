"""What `air memory` and /memory do to one entry."""

from persistence.memory import lessons, wording
from persistence.memory.memory import Memory


def change(memory: Memory, verb: str, id: str, command: str) -> str:
    """Return what to tell the user, who knows all this as `command`."""
    entry = memory.entry(id)
    match verb:
        case "promote":
            return f"Wrote {lessons.promote(memory, entry)}. It is yours to edit and commit."
        case "forget":
            return (
                f"Forgotten. `{command} restore {lessons.forget(memory, entry).id}` brings it back."
            )
        case "erase":
            lessons.erase(memory, entry)
            return wording.ERASED.format(entry.session)
    assert verb == "restore"
    return f"Restored {lessons.restore(memory, entry).id}."
