"""Checks one specialist's file, and turns it into a `Specialist`."""

import re
from collections.abc import Callable, Collection

from actors.context.prompts import joined, tagged
from bus.messages.task import Specialist
from persistence.settings.frontmatter import Document
from persistence.settings.skills import Library
from tools.catalog import RESEARCHING, REVIEWING, WORKING

KEYS = ("name", "description", "role", "tools", "skills", "tier", "panel")
ROLE_TOOLS = {"researcher": RESEARCHING, "reviewer": REVIEWING, "executor": WORKING}
YES, NO = ("true", "yes"), ("false", "no")
NAME = re.compile(r"\w[\w.-]{0,63}")
DESCRIPTION_CHARACTERS = 300  # Every request of Main's carries it.
PROMPT_CHARACTERS = 100_000  # With its skills; more would crowd the work out of the context.


def specialist_from(document: Document, library: Callable[[], Library]) -> Specialist:
    """Raises `ConfigError`."""
    for key in document.fields:
        if key not in KEYS:
            raise document.fault(key, f"unknown key `{key}`. Use {', '.join(KEYS)}.")
    name = "-".join((_text(document, "name") or document.path.stem).lower().split())
    if not NAME.fullmatch(name):
        raise document.fault("name", "give it a `name` of up to 64 letters, digits and hyphens.")
    description = _text(document, "description")
    if not 0 < len(description) <= DESCRIPTION_CHARACTERS:
        cure = (
            f"say what it is for in a `description` of up to {DESCRIPTION_CHARACTERS} characters."
        )
        raise document.fault("description", cure)
    role = _choice(document, "role", ROLE_TOOLS) or "researcher"
    panel = _choice(document, "panel", (*YES, *NO)) in YES
    if panel and role != "reviewer":
        raise document.fault("panel", "only a reviewer sits on the panel. Set `role: reviewer`.")
    return Specialist.model_validate(
        {
            "name": name,
            "description": description,
            "role": role,
            "prompt": _prompt(document, library),
            "tools": _tools(document, role),
            "tier": _choice(document, "tier", ("fast", "deep")),
            "panel": panel,
        }
    )


def _tools(document: Document, role: str) -> list[str]:
    wanted, offered = _names(document, "tools"), [tool.name for tool in ROLE_TOOLS[role]]
    for name in wanted:
        if name not in (*offered, "finish", "mcp"):
            cure = f"Choose from {', '.join(offered)}, or set another `role`."
            raise document.fault("tools", f"the {role} has no tool `{name}`. {cure}")
    return wanted


def _prompt(document: Document, library: Callable[[], Library]) -> str:
    if not document.body:
        raise document.fault("", "it has no prompt. Write one below the second `---`.")
    parts = [document.body]
    for name in _names(document, "skills"):
        if not (skill := library().skills.get(name)):
            cure = library().problems.get(name) or f"Add .air/shared/skills/{name}/SKILL.md."
            raise document.fault("skills", f"there is no usable skill `{name}`. {cure}")
        parts.append(tagged("skill", f"{skill.name}, from {skill.folder}\n\n{skill.body}"))
    if sum(map(len, parts)) > PROMPT_CHARACTERS:
        advice = f"its prompt and skills are over {PROMPT_CHARACTERS:,} characters. Shorten them."
        raise document.fault("skills", advice)
    return joined(*parts)


def _text(document: Document, key: str) -> str:
    if not isinstance(value := document.fields.get(key, ""), str):
        raise document.fault(key, f"`{key}` takes one value. Write it as `{key}: text`.")
    return " ".join(value.split())


def _choice(document: Document, key: str, choices: Collection[str]) -> str:
    if (value := _text(document, key).lower()) and value not in choices:
        raise document.fault(key, f"`{key}` cannot be `{value}`. Use {' or '.join(choices)}.")
    return value


def _names(document: Document, key: str) -> list[str]:
    """From a list, or from one string with commas or spaces."""
    value = document.fields.get(key, [])
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise document.fault(key, f"`{key}` takes names. Write it as `{key}: one, another`.")
    return list(dict.fromkeys(re.findall(r"[^\s,;，、]+", " ".join(items).lower())))
