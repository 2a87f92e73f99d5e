"""The text of the documents that the stages write. What lies around their part stays as it is."""

import re
from collections.abc import Mapping, Sequence

from actors.context.prompts import joined
from tools.tool import ToolError

BEGIN, END = "<!-- air:profile -->", "<!-- /air:profile -->"
SLUG_CHARACTERS = 50


def entry(name: str, value: str) -> str:
    """One line, which can neither end the section nor begin another entry."""
    return " ".join(f"- **{name.strip()}**: {value}".split()).replace("<!--", "&lt;!--")


def with_profile(text: str, items: Mapping[str, str]) -> str:
    """AGENTS.md with these items in its profile."""
    newline = _newline(text)
    if BEGIN not in text and END not in text:
        gap = newline if text.strip("\ufeff") else ""
        section = newline.join([BEGIN, "## Project profile", "", END, ""])
        text = _ended(text, newline) + gap + section
    start, end = text.find(BEGIN), text.find(END)
    if (text.count(BEGIN), text.count(END)) != (1, 1) or end < start:
        raise ToolError(f"AGENTS.md needs one `{BEGIN}`, then one `{END}`. Tell the user.")
    return text[:start] + _with_entries(text[start:end], items, newline) + text[end:]


def with_term(text: str, term: str, meaning: str) -> str:
    """CONTEXT.md with this term."""
    return _with_entries(text or "# Terms\n\n", {term: meaning}, _newline(text))


def prd(title: str, objective: str, criteria: Sequence[str], details: str) -> str:
    listed = "\n".join(f"{number}. {each}" for number, each in enumerate(criteria, 1))
    return joined(f"# {title}", objective, "## Acceptance criteria", listed, details.strip())


def slug(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())[:SLUG_CHARACTERS].strip("-") or "feature"


def _with_entries(text: str, items: Mapping[str, str], newline: str) -> str:
    for name, value in items.items():
        line = entry(name, value)
        old = re.search(rf"^{re.escape(entry(name, ''))}[^\r\n]*", text, re.M | re.I)
        if old:
            text = text[: old.start()] + line + text[old.end() :]
        else:
            text = _ended(text, newline) + line + newline
    return text


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _ended(text: str, newline: str) -> str:
    return text + newline if text.strip("\ufeff") and not text.endswith("\n") else text
