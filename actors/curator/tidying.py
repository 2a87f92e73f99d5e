"""Merges, ages and archives what was mined. `air memory restore` takes any of it back."""

import re
import time
from itertools import combinations

from actors.context.prompts import prompt
from actors.miner.chore import AskModel
from actors.miner.learning import proposal_for
from persistence.memory import lessons
from persistence.memory.memory import LEARNT, Memory
from persistence.memory.shelf import IN_FORCE, Entry
from persistence.memory.words import likeness, words

DAY = 86400
STALE_DAYS, ARCHIVE_DAYS, ROUND_DAYS = 30, 90, 7
ALIKE = 0.5  # Of their words. Only a model can tell "use tabs here" from "never use tabs here".
MOST_COMPARED, MOST_PAIRS = 100, 10
GRAMMAR = {"a", "an", "the", "please"}
LAST_ROUND = "curated"


def is_due(memory: Memory) -> bool:
    """Weekly, and when a lesson has joined others."""
    latest, last = memory.latest(LEARNT, 2), memory.learned.marked(LAST_ROUND)
    if len(latest) == 2 and latest[0].time > last:
        return True
    return bool(latest) and time.time() - (last or latest[0].time) > ROUND_DAYS * DAY


def tidy(memory: Memory, ask: AskModel) -> list[str]:
    news = _age(memory) + _merge_all(memory, ask)
    memory.learned.mark(LAST_ROUND)
    return list(filter(None, news))


def _age(memory: Memory) -> list[str]:
    archived = 0
    with memory.learned.writing():
        for entry in memory.learned.latest(LEARNT):
            days = int(time.time() - entry.time) // DAY
            proven = lessons.occurrences(entry) >= lessons.PROMOTE_AT
            if proven or lessons.is_the_users(memory, entry):
                continue
            if days >= ARCHIVE_DAYS:
                lessons.move(memory, entry, "archived", f"not borne out for {days} days")
                archived += 1
            elif days >= STALE_DAYS and entry.state == "active":
                lessons.move(memory, entry, "stale", f"not borne out for {days} days")
    return [f"Old lessons archived: {archived}. See `air memory --all`."] if archived else []


def _merge_all(memory: Memory, ask: AskModel) -> list[str]:
    """Each pair is judged once, so a lesson that the user restores stays."""
    pairs = [
        pair
        for pair in combinations(memory.learned.latest(["lesson"], MOST_COMPARED), 2)
        if likeness(pair[0].text, pair[1].text) >= ALIKE and not memory.learned.marked(_name(pair))
    ][:MOST_PAIRS]
    same = [pair for pair in pairs if _content(pair[0]) == _content(pair[1])]
    if doubtful := [pair for pair in pairs if pair not in same]:
        listed = (f"{n}:\n- {a.text}\n- {b.text}" for n, (a, b) in enumerate(doubtful, 1))
        reply = ask(prompt("curator/system"), "\n".join(listed))
        chosen = re.findall(r"(?im)^\W*(\d+)\W+same\b", reply)
        same += [pair for n, pair in enumerate(doubtful, 1) if str(n) in chosen]
    with memory.learned.writing():
        for pair in pairs:
            memory.learned.mark(_name(pair))
        return [_merge(memory, memory.entry(a.id), memory.entry(b.id)) for a, b in same]


def _merge(memory: Memory, kept: Entry, other: Entry) -> str:
    if kept.state not in IN_FORCE or other.state not in IN_FORCE:
        return ""
    lessons.move(memory, other, "archived", f"merged into {kept.id}")
    return proposal_for(kept, lessons.confirm(memory, kept, other.detail["evidence"], other.time))


def _content(lesson: Entry) -> list[str]:
    return [word for word in words(lesson.text) if word not in GRAMMAR]


def _name(pair: tuple[Entry, Entry]) -> str:
    return " ".join(sorted(entry.id for entry in pair))
