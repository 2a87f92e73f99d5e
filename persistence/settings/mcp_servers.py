"""Which MCP servers a session has: the user's, the project's, and those of its front end."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from persistence.errors import ConfigError
from persistence.layout import Project, Session, home
from persistence.settings import trust
from persistence.settings.parsing import content_of, parse_json

PROJECT_FILE = ".mcp.json"
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
UNTRUSTED = "Not started, as this project is not trusted. See `air trust --show`."


class Entry(BaseModel):
    """One of `mcpServers`. Other programs read the same file, so unknown keys are theirs."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    timeout: float = Field(300_000, gt=0)  # Milliseconds, for one call.
    startup_timeout: float = Field(60_000, gt=0, alias="startupTimeout")
    read_only_tools: list[str] = Field([], alias="readOnlyTools")

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a `command` or a `url`")
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise ValueError("its `url` must begin with http:// or https://")
        return self


@dataclass(frozen=True)
class Configured:
    name: str
    source: Literal["user", "project", "session"]
    written: Any
    held: str = ""  # Why it may not start.

    def entry(self, variables: Mapping[str, str]) -> Entry:
        """Raises `ConfigError`, which is this server's trouble alone."""
        if self.held:
            raise ConfigError(self.held)
        # A front end gives values, and a `${` in one of them is no variable.
        fields = self.written if self.source == "session" else _expanded(self.written, variables)
        try:
            return Entry.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            where = "".join(f"`{key}`: " for key in fault["loc"][:1])
            what = fault["msg"].removeprefix("Value error, ")
            raise ConfigError(f"Its entry is wrong ({where}{what}). Correct it.") from None


def configured(project: Project, session: Session | None = None) -> list[Configured]:
    """Of two with one name, the session's outranks the project's, and that the user's."""
    project, found = project.origin, _from_file(home() / "mcp.json", "user")
    if (file := project.root / PROJECT_FILE).exists():
        config = trust.config_of(project)  # Read once, so that what is trusted is what runs.
        if trust.is_granted(project, config):
            found |= _parsed(config[PROJECT_FILE], file, "project")
        else:
            found = _parsed(config[PROJECT_FILE], file, "project", UNTRUSTED) | found
    if session:
        found |= _from_file(trust.records(project) / _session_file(session), "session")
    return list(found.values())


def set_session_servers(project: Project, session: Session, servers: Mapping[str, Any]) -> None:
    """For a front end: `servers` is like `mcpServers`, and holds from the session's next job on.

    It may hold keys, so it is kept with the user's own files and not in the project.
    """
    if servers:
        trust.record(project.origin, _session_file(session), json.dumps({"mcpServers": servers}))
    else:
        (trust.records(project.origin) / _session_file(session)).unlink(missing_ok=True)


def entries_in(raw: bytes, file: Path) -> dict[str, Any]:
    match parse_json(file, raw) or {}:
        case {"mcpServers": dict(servers)}:
            return {name: each for name, each in servers.items() if not _is_disabled(each)}
        case dict(whole) if not whole:
            return {}
    raise ConfigError(f'{file} names no servers. Write it as {{"mcpServers": {{"NAME": ...}}}}.')


def _is_disabled(written: object) -> bool:
    return isinstance(written, dict) and written.get("disabled") is True


def _session_file(session: Session) -> str:
    return f"mcp-{session.id}.json"


def _from_file(file: Path, source: Literal["user", "session"]) -> dict[str, Configured]:
    return _parsed(content_of(file), file, source)


def _parsed(
    raw: bytes, file: Path, source: Literal["user", "project", "session"], held: str = ""
) -> dict[str, Configured]:
    """A file that cannot be read stands as one server that cannot start, and stops no other."""
    try:
        return {n: Configured(n, source, each, held) for n, each in entries_in(raw, file).items()}
    except ConfigError as error:
        return {str(file): Configured(file.name, source, None, str(error))}


def _expanded(written: Any, variables: Mapping[str, str]) -> Any:
    def value_of(found: re.Match[str]) -> str:
        name, default = found.groups()
        if default is None and name not in variables:
            raise ConfigError(f"It needs the variable {name}. Set that, and start air again.")
        return variables.get(name) or default or ""

    match written:
        case str():
            return VARIABLE.sub(value_of, written)
        case list():
            return [_expanded(item, variables) for item in written]
        case dict():
            return {k: _expanded(v, variables) for k, v in written.items() if v is not None}
    return written
