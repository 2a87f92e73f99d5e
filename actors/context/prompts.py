"""Prompts are Markdown files beside their roles, with $name where a value goes."""

from functools import cache
from importlib.resources import files
from string import Template


@cache
def _template(name: str) -> Template:
    return Template(files("actors").joinpath(f"{name}.md").read_text(encoding="utf-8"))


def prompt(name: str, **values: object) -> str:
    """`name` is like `executor/system`. A missing value is an error."""
    return _template(name).substitute(values).strip()


def tagged(tag: str, text: str) -> str:
    return f"<{tag}>\n{text}\n</{tag}>" if text else ""


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
