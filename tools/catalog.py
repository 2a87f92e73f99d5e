"""The tools, and the sets that roles are given."""

import re
from inspect import isabstract
from typing import get_args

from toolchain.plugins import OWN, Entry, loaded
from tools.plugin import Effect, PluginTool
from tools.tool import Tool

# Calls that only some roles or projects have.
RESERVED = (
    "ask_for",
    "delegate",
    "end_stage",
    "finish",
    "goal",
    "mcp",
    "plan",
    "prd",
    "profile",
    "steer",
    "term",
)
NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")  # What every model service takes.


def _tool(entry: Entry) -> type[Tool]:
    tool, base = entry.load(), Tool if entry.package == OWN else PluginTool
    if not (isinstance(tool, type) and issubclass(tool, base)) or isabstract(tool):
        raise entry.fault(f"is no complete subclass of {base.__module__}.{base.__name__}")
    if getattr(tool, "name", "") != entry.name:
        raise entry.fault(f"names a tool whose `name` is not {entry.name}")
    if issubclass(tool, PluginTool):
        if entry.name in RESERVED or not NAME.fullmatch(entry.name):
            raise entry.fault("needs a name in lower case that air does not use")
        if tool.effect not in get_args(Effect) or not tool.__doc__:
            raise entry.fault(
                f"needs a docstring, and an `effect` of {' or '.join(get_args(Effect))}"
            )
        try:
            tool.spec()
        except Exception as error:
            raise entry.fault(f"has arguments that JSON cannot carry ({error!r})") from error
    return tool


def _named(*names: str) -> tuple[type[Tool], ...]:
    return tuple(TOOLS[name] for name in names)


def _added(*effects: Effect) -> tuple[type[Tool], ...]:
    return tuple(t for t in TOOLS.values() if issubclass(t, PluginTool) and t.effect in effects)


TOOLS = loaded("tools", _tool)
READING = (*_named("read", "glob", "grep", "code"), *_added("reads"))
REVIEWING = (*READING, *_named("analyze"))
RESEARCHING = (*READING, *_named("shell", "fetch", "edit", "write"))
WORKING = (
    *REVIEWING,
    *_named("edit", "write", "shell", "build", "test", "debug"),
    *_added("changes", "unknown"),
)
