"""Lessons and mined skills: their states, their files, and their promotion to rules."""

import json
import re
import shutil
import time
from dataclasses import replace
from pathlib import Path

from persistence.atomic import put
from persistence.errors import ConfigError
from persistence.memory.memory import LEARNT, Memory
from persistence.memory.shelf import IN_FORCE, Entry, State

PROMOTE_AT = 3
SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")


def occurrences(lesson: Entry) -> int:
    """The repairs of one job are one occurrence; each message of the user's is one."""
    sources = lesson.detail["evidence"]
    return len({(s["session"], s["job"]) if s["kind"] == "repair" else s["id"] for s in sources})


def confirm(memory: Memory, lesson: Entry, evidence: list[dict[str, str]], when: float) -> Entry:
    sources = {source["id"]: source for source in (*evidence, *lesson.detail["evidence"])}
    detail = lesson.detail | {"evidence": list(sources.values())}
    state = "active" if lesson.state == "stale" else lesson.state
    lesson = replace(lesson, time=max(when, lesson.time), detail=detail, state=state)
    memory.learned.update(lesson)
    return lesson


def note_use(memory: Memory, address: str, when: float) -> None:
    for skill in memory.learned.latest(["skill"]):
        if skill.detail["name"] == address.partition("/")[0]:
            confirm(memory, skill, [], when)


def move(memory: Memory, entry: Entry, state: State, why: str) -> Entry:
    """Nothing is deleted: a skill's folder goes to the archive, and comes back from there."""
    if entry.kind == "skill" and (state in IN_FORCE) != (entry.state in IN_FORCE):
        live, kept = skill_file(memory, entry).parent, _archive(memory) / _plain(entry.id)
        source, target = (kept, live) if state in IN_FORCE else (live, kept)
        if source.exists():
            if target.exists():
                raise ConfigError(f"{target} is in the way. Forget that skill, or move it.")
            target.parent.mkdir(exist_ok=True)
            source.rename(target)
    history = [*entry.detail.get("history", []), f"{time.strftime('%Y-%m-%d')} {state}: {why}"]
    entry = replace(entry, state=state, detail=entry.detail | {"history": history})
    memory.shelf_of(entry.kind).update(entry)
    return entry


def forget(memory: Memory, entry: Entry) -> Entry:
    return move(memory, entry, "forgotten", "by the user")


def erase(memory: Memory, entry: Entry) -> None:
    """For good, with a skill's folder and with what lessons quote of it."""
    forget(memory, entry)
    if entry.kind == "skill" and (folder := _archive(memory) / _plain(entry.id)).exists():
        shutil.rmtree(folder)
    for lesson in memory.learned.latest(LEARNT, every=True):
        for source in lesson.detail["evidence"]:
            if source["id"] == entry.id:
                source["quote"] = "[erased]"
                memory.learned.update(lesson)
                if lesson.state == "undone":  # Or it would count as redone.
                    move(memory, lesson, "archived", "its undone repair was erased")
    memory.shelf_of(entry.kind).erase(entry)
    memory.learned.scrub()
    memory.debug.scrub()


def restore(memory: Memory, entry: Entry) -> Entry:
    if entry.state == "undone":
        raise ConfigError(f"{entry.id} is of a request that was undone. `air redo` restores both.")
    fresh = replace(entry, time=time.time()) if entry.kind in LEARNT else entry
    return move(memory, fresh, "active", "restored by the user")


def promote(memory: Memory, entry: Entry) -> Path:
    """A lesson becomes a rule, and a skill one of the project's own."""
    if entry.kind not in LEARNT or entry.state not in IN_FORCE:
        raise ConfigError(
            f"{entry.id} is a {entry.kind}, {entry.state}. Only a lesson or a skill that is in "
            "force can be promoted."
        )
    shared = memory.project.shared
    if entry.kind == "skill":
        target = shared / "skills" / _plain(entry.detail["name"]) / "SKILL.md"
        mined = skill_file(memory, entry)
        text = mined.read_text(encoding="utf-8") if mined.exists() else skill_text(entry)
    else:
        target, text = shared / "rules" / f"learned-{_plain(entry.id)}.md", f"{entry.text}\n"
    if target.exists() and target.read_bytes() != text.encode():
        raise ConfigError(f"{target} is there already. Move it away first.")
    target.parent.mkdir(parents=True, exist_ok=True)
    put(target, text)
    move(memory, entry, "promoted", str(target.relative_to(memory.project.root)))
    return target


def skill_file(memory: Memory, skill: Entry) -> Path:
    return memory.project.local / "skills" / _plain(skill.detail["name"]) / "SKILL.md"


def skill_text(skill: Entry) -> str:
    description = json.dumps(skill.text, ensure_ascii=False)  # JSON's strings are YAML's too.
    return (
        f'---\nname: "{skill.detail["name"]}"\ndescription: {description}\n'
        f'metadata:\n  status: tentative\n  memory: "{skill.id}"\n---\n\n{skill.detail["body"]}\n'
    )


def write_skill(memory: Memory, skill: Entry) -> None:
    file = skill_file(memory, skill)
    file.parent.mkdir(parents=True, exist_ok=True)
    put(file, skill_text(skill))


def is_the_users(memory: Memory, entry: Entry) -> bool:
    """A mined skill is theirs from their first edit of it."""
    if entry.kind != "skill" or not (file := skill_file(memory, entry)).exists():
        return False
    return file.read_bytes() != skill_text(entry).encode()


def _archive(memory: Memory) -> Path:
    return memory.project.local / "skills-archive"


def _plain(name: str) -> str:
    """A database may have come with the project, so its names must not lead out of a folder."""
    if not SKILL_NAME.fullmatch(name):
        raise ConfigError(f"learned-memory.db holds the bad name {name!r}. Delete that file.")
    return name
