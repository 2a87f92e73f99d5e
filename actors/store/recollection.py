"""What each role is told of the project's memory."""

from persistence.memory.lessons import occurrences
from persistence.memory.memory import Memory
from persistence.memory.shelf import Entry
from persistence.memory.wording import day, facts, gist, row
from persistence.memory.words import shared_words, words

# By the role of the model's requests. A reviewer is to judge with a fresh view, and gets none.
READERS = {
    "decisions": ("main", "architect", "scheduler", "compactor"),
    "lessons": ("main", "architect", "scheduler", "executor", "debugger"),
    "debug_knowledge": ("main", "executor", "debugger"),
}
HEADINGS = {
    "decisions": "The project's latest decisions, the last first.",
    "lessons": "Tentative lessons from earlier work. Rules and the code outrank them.",
    "debug_knowledge": "Past repairs that may bear on this. They are leads, not facts.",
}
MORE = "Read `memory:WORDS` to search past sessions, or `memory:ID` for one entry."
CORRECTORS = ("executor", "debugger")
CORRECT = "If your work shows one to be wrong, give `finish` a `correction`: which, and what holds."
DECISIONS, LESSONS, REPAIRS = 7, 12, 2
CANDIDATES = 100
RELATED_WORDS = 2


def layers(memory: Memory, role: str, about: str) -> dict[str, str]:
    sources = {"decisions": _decisions, "lessons": _lessons, "debug_knowledge": _repairs}
    found: dict[str, str] = {}
    for name, source in sources.items():
        if role in READERS[name] and (lines := source(memory, about)):
            more = "" if found or role == "compactor" else f" {MORE}"
            found[name] = "\n".join([HEADINGS[name] + more, *lines])
    if "lessons" in found and role in CORRECTORS:
        found["lessons"] = f"{CORRECT}\n{found['lessons']}"
    return found


def look_up(memory: Memory, query: str) -> str:
    """What is at `memory:QUERY`."""
    if len(named := memory.starting(query.strip())) == 1 and named[0].state != "forgotten":
        return "\n".join(f"{label}: {text}" for label, text in facts(named[0]))
    found = memory.search(query) if query.strip() else memory.latest(["lesson", "repair"], 20)
    lines = [" ".join(row(entry, 240)) for entry in found]
    return "\n".join(lines or ["Nothing in memory has all of those words."])


def _decisions(memory: Memory, _: str) -> list[str]:
    return [f"- {day(e)} {gist(e, 220)}" for e in memory.learned.latest(["decision"], DECISIONS)]


def _lessons(memory: Memory, about: str) -> list[str]:
    known = memory.learned.latest(["lesson"], CANDIDATES)
    near, wanted = dict[str, int](), " ".join(dict.fromkeys(words(about))) if known else ""
    for lesson in known:
        near[lesson.id] = shared_words(lesson.text, wanted)
    fit = (e for e in known if e.state == "active" or near[e.id] >= RELATED_WORDS)
    best = sorted(fit, key=lambda lesson: (-near[lesson.id], -occurrences(lesson)))
    return [f"- {lesson.text}" for lesson in best[:LESSONS]]


def _repairs(memory: Memory, about: str) -> list[str]:
    telling = [word for word in words(about) if len(word) > 3 or not word.isascii()]
    wanted = " ".join(dict.fromkeys(telling))

    def nearness(record: Entry) -> int:
        return shared_words(f"{record.text} {record.detail['root_cause']}", wanted)

    found = memory.debug.matching("words", telling, "OR", ["repair"], CANDIDATES // 4)
    best = sorted(found, key=nearness, reverse=True)[:REPAIRS]
    return [f"- {e.id} {gist(e, 400)}" for e in best if nearness(e) >= RELATED_WORDS]
