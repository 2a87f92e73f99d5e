"""The hooks in a project's settings for Claude Code, as air's own."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from bus.messages.hooks import EVENTS, LONGEST_SECONDS, Hook, Hooks, Pattern
from persistence.settings.parsing import parse_json
from persistence.settings.validation import validated

FILES = (".claude/settings.json", ".claude/settings.local.json")
MOMENTS = {event: moment for moment, event in EVENTS.items()}
UNSUPPORTED = ("if", "args", "async", "asyncRewake")  # Each changes when or how a command runs.


class _Handler(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    type: str = "command"
    command: str = ""
    timeout: float = Field(600, gt=0)

    @property
    def obstacle(self) -> str:
        if self.type != "command" or not self.command:
            return "it is no command"
        keys = (key for key in UNSUPPORTED if (self.model_extra or {}).get(key))
        return next((f"air has no `{key}`" for key in keys), "")


class _Group(BaseModel, defer_build=True):
    matcher: Pattern = ".*"
    hooks: list[_Handler]

    @property
    def match(self) -> str:
        """Plain names are whole ones. A regular expression is searched for."""
        plain = re.fullmatch(r"[\w|-]+|\.\*", self.matcher)
        return self.matcher if plain else f".*(?:{self.matcher.removeprefix('(?i)')}).*"


class Settings(BaseModel, defer_build=True):
    """All of the file that air reads."""

    hooks: dict[str, list[_Group]] = {}
    disabled: bool | None = Field(None, alias="disableAllHooks")


@dataclass
class Imported:
    hooks: Hooks = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def settings_in(file: Path, content: bytes) -> Settings:
    return validated(Settings, parse_json(file, content), file, content)


def imported(root: Path, contents: dict[str, bytes]) -> Imported:
    """`contents` are by their paths in the project."""
    files = {name: settings_in(root / name, contents[name]) for name in FILES if name in contents}
    found = Imported()
    switches = [each.disabled for each in files.values() if each.disabled is not None]
    if switches and switches[-1]:  # The local file outranks the shared one.
        return found
    for name, settings in files.items():
        for event, groups in settings.hooks.items():
            for group, handler in ((g, handler) for g in groups for handler in g.hooks):
                if why := handler.obstacle if event in MOMENTS else "air has no such event":
                    found.left_out.append(f"A {event} hook in {name} does not run, as {why}")
                    continue
                timeout = min(handler.timeout, LONGEST_SECONDS)
                hook = Hook(run=handler.command, match=group.match, timeout=timeout)
                if hook not in (listed := found.hooks.setdefault(MOMENTS[event], [])):
                    listed.append(hook)
    return found
