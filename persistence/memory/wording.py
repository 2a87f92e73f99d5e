"""Entries in words, for models and for people."""

import time
from collections.abc import Sequence

from persistence.memory.lessons import PROMOTE_AT, occurrences
from persistence.memory.memory import LEARNT, Memory
from persistence.memory.shelf import IN_FORCE, Entry
from persistence.text import brief

ERASED = "Erased from memory. The session that it came from, {}, still has the original."
PAST_REPAIRS = 2  # Shown with one failure; only the latest with its diff.


def day(entry: Entry) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(entry.time))


def gist(entry: Entry, room: int = 240) -> str:
    detail = entry.detail
    match entry.kind:
        case "decision":
            text = f"{detail['domain']}: {brief(entry.text, room * 2 // 3)}"
            return brief(text + f" ({detail['rationale']})" * bool(detail["rationale"]), room)
        case "repair":
            return brief(f"{brief(entry.text, room // 2)} Cause: {detail['root_cause']}", room)
        case "skill":
            return brief(f"{detail['name']}: {entry.text}", room)
    return brief(entry.text, room)


def standing(entry: Entry) -> str:
    if entry.kind in LEARNT and entry.state in IN_FORCE and occurrences(entry) >= PROMOTE_AT:
        return f"{entry.kind}, seen {occurrences(entry)} times: promote?"
    return entry.kind if entry.state == "active" else f"{entry.kind}, {entry.state}"


def row(entry: Entry, room: int = 120) -> tuple[str, ...]:
    return entry.id, day(entry), standing(entry), gist(entry, room)


def facts(entry: Entry) -> list[tuple[str, str]]:
    """All of it, with where it came from."""
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.time))
    rows = [
        (standing(entry), entry.text),
        ("origin", " ".join(filter(None, ["session", entry.session, entry.job])) + f", {when}"),
    ]
    for name, value in entry.detail.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                item = "{kind} {id} of session {session}: {quote}".format(**item)
            rows += [(name.replace("_", " "), str(item))] if item else []
    return rows


def past_repairs(memory: Memory, signatures: Sequence[str]) -> str:
    """What a failing build or test run carries; empty if its errors are new."""
    if not (found := memory.repairs_of(signatures, PAST_REPAIRS)):
        return ""
    latest, *others = found
    lines = [
        f"Past repair {latest.id} ({day(latest)}) of an error like this. It is a lead, not a "
        "fact: the cause may differ now.",
        f"Then: {brief(latest.text, 160)}",
        f"Cause, as a model saw it: {latest.detail['root_cause']}",
        f"Fix, which passed the gate, in {', '.join(latest.detail['files'])}:",
        latest.detail["diff"],
        *(f"Earlier: {entry.id} {gist(entry)}" for entry in others),
    ]
    return "\n".join(filter(None, lines))
