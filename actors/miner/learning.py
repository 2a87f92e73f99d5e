"""Puts the material to the model, and keeps of its answer only what the material bears out."""

import json
import time
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field, ValidationError

from actors.context.prompts import joined, tagged
from persistence.memory import lessons
from persistence.memory.memory import LEARNT, Memory
from persistence.memory.shelf import IN_FORCE, Entry, id_for
from persistence.memory.wording import gist
from persistence.memory.words import words
from persistence.text import brief

MOST_LESSONS, MOST_KNOWN = 3, 40
MESSAGE_CHARACTERS = 1000
SHORTEST_QUOTE = 8  # Bytes. Anything contains a shorter one.


class Citation(BaseModel):
    id: str
    quote: str | None = None


class Procedure(BaseModel):
    name: str
    body: str = Field(min_length=1, max_length=6000)


class Proposal(BaseModel):
    text: str = Field(min_length=1, max_length=500)
    evidence: list[Citation]
    same_as: str | None = None
    replaces: str | None = None
    skill: Procedure | None = None


def question(memory: Memory, material: Sequence[Entry]) -> str:
    known = (
        f"{entry.id}: {gist(entry, 600)}\n{brief(entry.detail.get('body', ''), 1000)}".strip()
        for entry in memory.latest(LEARNT, MOST_KNOWN)
    )
    return joined(tagged("known", "\n".join(known)), *map(_shown, material))


def _shown(entry: Entry) -> str:
    if entry.kind != "repair":
        tag = "user_said" if entry.kind == "request" else entry.kind
        return tagged(tag, f"id: {entry.id}\n{brief(entry.text, MESSAGE_CHARACTERS)}")
    cause, diff = entry.detail["root_cause"], entry.detail["diff"]
    return tagged("repair", f"id: {entry.id}\n{entry.text}\nCause: {cause}\n{diff}")


def learn(memory: Memory, material: Sequence[Entry], reply: str) -> list[str]:
    """Returns what the user should hear. The material is read from then on, whatever it gave."""
    news = []
    with memory.learned.writing():
        for proposal in list(_proposals(reply))[:MOST_LESSONS]:
            citable = [e for e in material if e.kind != "correction" or _corrects(memory, proposal)]
            if evidence := _evidence(proposal, citable):
                news.append(_keep(memory, proposal, evidence))
        for entry in material:
            memory.learned.mark(entry.id)
    return list(filter(None, news))


def _proposals(reply: str) -> Iterator[Proposal]:
    """A model that has nothing to say may say so in any way."""
    try:
        listed = json.loads(reply[reply.find("{") : reply.rfind("}") + 1]).get("lessons")
    except (ValueError, RecursionError):
        return
    for item in listed if isinstance(listed, list) else []:
        try:
            yield Proposal.model_validate(item)
        except ValidationError:
            continue


def _corrects(memory: Memory, proposal: Proposal) -> bool:
    """A worker's word can mend a lesson, but not start one, nor overrule one of the user's."""
    name = proposal.skill and proposal.skill.name  # A skill also replaces the one of its name.
    return not proposal.same_as and any(
        (old.id, old.detail.get("name")) == (proposal.replaces, name)
        and all(source["kind"] != "request" for source in old.detail["evidence"])
        for old in memory.learned.latest(LEARNT)
    )


def _evidence(proposal: Proposal, material: Sequence[Entry]) -> list[dict[str, str]]:
    found = {}
    for cited in proposal.evidence:
        for entry in (entry for entry in material if entry.id == cited.id):
            said = " ".join(entry.text.split())
            quote = " ".join((cited.quote or "").split()) if entry.kind == "request" else said
            if quote in said and len(quote.encode(errors="ignore")) >= SHORTEST_QUOTE:
                origin = {"kind": entry.kind, "session": entry.session, "job": entry.job}
                found[entry.id] = {"id": entry.id, **origin, "quote": brief(quote, 300)}
    return list(found.values())


def _keep(memory: Memory, proposal: Proposal, evidence: list[dict[str, str]]) -> str:
    known = {entry.id: entry for entry in memory.learned.latest(LEARNT, every=True)}
    text, skill = " ".join(proposal.text.split()), proposal.skill
    kind, detail = ("skill", skill.model_dump()) if skill else ("lesson", {})
    id = id_for(kind, words(text), detail)
    if same := known.get(proposal.same_as or id) or known.get(id):
        return _again(memory, same, evidence)
    if memory.learned.has_erased(id):
        return ""
    live = [entry for entry in known.values() if entry.state in IN_FORCE]
    wrong = [
        entry
        for entry in live
        if entry.id == proposal.replaces or (skill and entry.detail.get("name") == skill.name)
    ]
    origin = evidence[0]["session"], evidence[0]["job"]
    new = Entry(id, kind, *origin, time.time(), text, detail | {"evidence": evidence})
    if not words(text) or any(lessons.is_the_users(memory, entry) for entry in wrong):
        return ""
    if skill:
        if not lessons.SKILL_NAME.fullmatch(skill.name) or {"<", ">"} & set(text):
            return ""
        ours = any(entry.detail.get("name") == skill.name for entry in wrong)
        if not ours and lessons.is_the_users(memory, new):
            return ""
    for entry in wrong:
        lessons.move(memory, entry, "archived", f"replaced by {id}")
    memory.learned.add(new)
    if skill:
        lessons.write_skill(memory, new)
    return f"{'Corrected a' if wrong else 'New'} {kind}, {id}: {gist(new, 160)}"


def _again(memory: Memory, lesson: Entry, evidence: list[dict[str, str]]) -> str:
    """What the user has forgotten stays so."""
    now = lessons.confirm(memory, lesson, evidence, time.time())
    return proposal_for(lesson, now)


def proposal_for(before: Entry, now: Entry) -> str:
    times = lessons.occurrences(now)
    if now.state not in IN_FORCE or not lessons.occurrences(before) < lessons.PROMOTE_AT <= times:
        return ""
    return f"Seen {times} times: {gist(now, 160)} `air memory promote {now.id}` makes it last."
