"""Skills in stages: their descriptions at first, a body when it is read, and then its files."""

import re
from functools import partial
from pathlib import Path

from actors.context.assembly import BUDGETS
from actors.context.prompts import joined, prompt
from actors.store.skill_files import file_text, files_of, runnable_folder
from bus.messages.context import Remembered
from bus.messages.policy import Policy
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.settings.permissions import load_policy
from persistence.settings.skills import Skill, find_skills
from persistence.text import printable
from tools.guard.paths import is_private, rules_allow_reading
from tools.masking import mask

USUAL_ROLES = ("main", "architect", "executor", "debugger", "reviewer", "researcher")
ROLES = (*USUAL_ROLES, "scheduler", "verifier")
DESCRIPTION_CHARACTERS = (1024, 400, 200, 100)  # The longest with which all skills fit.
MORE = "[{} more: read `skill:`.]"


class Skills:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._reported: set[str] = set()
        self._policy = Policy()  # As of the latest look for skills.

    def added_to(self, remembered: Remembered, role: str) -> Remembered:
        if role not in ROLES:
            return remembered
        skills, problems = self._for(role)
        news = [problem for problem in problems if problem not in self._reported]
        self._reported.update(news)
        notices = [printable(f"A skill is left out. {problem}") for problem in news]
        layers = remembered.layers | {"skills": _layer(list(skills.values()))}
        return remembered.model_copy(update={"layers": layers, "notices": notices})

    def open(self, address: str, role: str) -> bytes | None:
        """`address` is NAME, NAME/FILE, or empty for the whole list."""
        name, _, file = address.partition("/")
        skills, text = self._for(role)[0], None
        if not address:
            text = "\n".join(_lines(list(skills.values()), DESCRIPTION_CHARACTERS[0]))
        elif skill := skills.get(name.lower()):
            if not file:
                text = self._body(skill)
            elif "\0" not in file and self._is_readable(skill.folder / file):
                text = file_text(self._project, skill, file)
        return None if text is None else printable(mask(text)).encode()

    def _for(self, role: str) -> tuple[dict[str, Skill], list[str]]:
        library = find_skills(self._project, partial(is_private, self._project.root))
        skills, problems = {}, list(library.problems.values())
        try:
            self._policy = load_policy(self._project) if library.skills else Policy()
        except ConfigError as error:
            return {}, [*problems, str(error)]
        for name, skill in sorted(library.skills.items()):
            if not (skill.for_models and self._is_readable(skill.file)):
                continue
            if fault := _fault(skill):
                problems.append(f"{skill.folder}: {fault}")
            elif role in _roles(skill):
                skills[name] = skill
        return skills, problems

    def _is_readable(self, file: Path) -> bool:
        return rules_allow_reading(self._policy, self._project.root, str(file))

    def _body(self, skill: Skill) -> str:
        files = [n for n in files_of(self._project, skill) if self._is_readable(skill.folder / n)]
        if not files:
            return skill.body
        try:
            running = f"Commands find them in {runnable_folder(self._project, skill, files)}."
        except OSError as error:
            running = f"Commands cannot reach them ({error}). To run a script, read and retype it."
        listed = "\n".join(f"- {file}" for file in files)
        note = prompt("context/skill_files", skill=skill.name, files=listed, running=running)
        return joined(skill.body, note)


def _roles(skill: Skill) -> list[str]:
    named = re.findall(r"\w+", skill.metadata.get("roles", "").lower())
    return ["scheduler" if role == "planner" else role for role in named] or list(USUAL_ROLES)


def _fault(skill: Skill) -> str:
    if not re.fullmatch(r"\w[\w .:-]{0,63}", skill.name):
        return "give it a `name` of up to 64 letters, digits and hyphens."
    if not skill.description:
        return "say in a `description` what it does and when to use it."
    if unknown := [role for role in _roles(skill) if role not in ROLES]:
        return f"there is no role `{unknown[0]}`. In `roles`, use {', '.join(ROLES)}."
    return ""


def _layer(skills: list[Skill]) -> str:
    if not skills:
        return ""
    advice = prompt("context/skills")
    room = BUDGETS["skills"] - len(advice) - 2 * len(MORE)
    for width in DESCRIPTION_CHARACTERS:
        lines = _lines(skills, width)
        if len("\n".join(lines)) <= room:
            break
    shown = [line for line in lines if (room := room - len(line) - 1) >= -1]
    more = [MORE.format(len(lines) - len(shown))] if len(shown) < len(lines) else []
    return printable("\n".join([advice, *shown, *more]))


def _lines(skills: list[Skill], width: int) -> list[str]:
    texts = ((skill.name, mask(skill.description)) for skill in skills)
    return [f"- {name}: {text[:width]}{'…' * (len(text) > width)}" for name, text in texts]
