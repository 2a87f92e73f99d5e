"""The one place that assembles context: its layers, in order, each within its budget."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from actors.context.facts import project_facts
from actors.context.history import clipped
from actors.context.prompts import joined, prompt, tagged
from actors.context.rules import TERMS_FILE
from bus.messages.conversation import Told
from tools.tool import Workspace

BUDGETS = {  # In characters, of which about four make a token.
    "rules": 60_000,
    "terms": 8000,  # CONTEXT.md
    "project": 5000,  # With its profile.
    "session": 8000,  # What the user has said in earlier requests.
    "decisions": 2000,
    "lessons": 2200,
    "debug_knowledge": 1500,
    "skills": 4000,
    "preferences": 4000,
}
SHORTEST_CUT = 400  # A message of the user's that is no longer than this is never shortened.


class Context(NamedTuple):
    text: str
    told: Told


def assemble(
    workspace: Workspace,
    rules: Mapping[str, str],
    remembered: Mapping[str, str],
    session: Sequence[str],
) -> Context:
    texts = {"terms": rules.get(TERMS_FILE, ""), "project": project_facts(workspace)}
    layers = {
        name: tagged(name, _bounded(text, BUDGETS[name]))
        for name, text in (texts | dict(remembered)).items()
    }
    layers["rules"] = _rules({n: t for n, t in rules.items() if n != TERMS_FILE}, "Follow them.")
    if session:
        words = users_words(session, BUDGETS["session"], "history:main")
        layers["session"] = tagged("session", joined(prompt("context/session"), words))
    sizes = {name: len(layers[name]) for name in BUDGETS if layers.get(name)}
    return Context(joined(*map(layers.__getitem__, sizes)), Told(rules=_hashes(rules), sizes=sizes))


def rule_news(rules: Mapping[str, str], known: Mapping[str, str]) -> Context | None:
    """What to tell an agent that knows the files with these hashes."""
    now = _hashes(rules)
    if now == known:
        return None
    changed = {name: rules[name] for name in now if now[name] != known.get(name)}
    if TERMS_FILE in changed:
        changed[TERMS_FILE] = _bounded(changed[TERMS_FILE], BUDGETS["terms"])
    gone = [name for name in known if name not in now]
    text = joined(
        _rules(changed, "They hold from now on, in place of any earlier version."),
        *(tagged("rules", f"Those from {name} no longer hold.") for name in gone),
    )
    return Context(text, Told(rules=now, sizes={"rules": len(text)}))


def users_words(texts: Sequence[str], budget: int, whole: str) -> str:
    """Long pastes give way first. Only far beyond the budget do the oldest messages go."""
    room = max(SHORTEST_CUT, _share([len(text) for text in texts], budget))
    kept = [tagged("user_said", clipped(text, room, whole)) for text in texts]
    total, first = sum(map(len, kept)), 0
    while total > 3 * budget and first < len(kept) - 1:
        total, first = total - len(kept[first]), first + 1
    note = [f"[{first} earlier messages are in `{whole}`.]"] if first else []
    return "\n".join([*note, *kept[first:]])


def _rules(rules: Mapping[str, str], advice: str) -> str:
    room = _share([len(text) for text in rules.values()], BUDGETS["rules"])
    return joined(
        *(
            tagged("rules", f"From {n}. {advice}\n{clipped(text, room, n)}")
            for n, text in rules.items()
        )
    )


def _hashes(rules: Mapping[str, str]) -> dict[str, str]:
    return {name: hashlib.sha1(text.encode()).hexdigest()[:12] for name, text in rules.items()}


def _share(lengths: list[int], budget: int) -> int:
    """The length that the longest texts must be cut to, so that all of them fit."""
    for count, length in zip(range(len(lengths), 0, -1), sorted(lengths), strict=True):
        if length * count > budget:
            return budget // count
        budget -= length
    return max(lengths, default=0)


def _bounded(text: str, budget: int) -> str:
    if len(text) <= budget:
        return text
    lines = text[:budget].rpartition("\n")[0] or text[:budget]
    return f"{lines}\n[The rest is left out.]"
