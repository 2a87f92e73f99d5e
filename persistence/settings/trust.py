"""Which projects the user trusts. Trust is of a project's path and of its config as it was."""

import hashlib
from pathlib import Path
from typing import Literal

from persistence.atomic import put
from persistence.errors import ConfigError
from persistence.layout import Project, home
from persistence.settings import claude_hooks
from persistence.settings.hook_scripts import scripts_named
from persistence.text import text_of

CONFIG_FILES = (
    ".air/shared/permissions.yaml",
    ".air/shared/config.yaml",
    ".mcp.json",
)
CONFIG_BYTES = 2**20  # Keeps a stranger's file from filling memory.

Standing = Literal["trusted", "changed", "unknown"]


def records(project: Project) -> Path:
    """What the user has decided about the project, where the project cannot write."""
    return home() / "projects" / hashlib.sha256(bytes(project.root)).hexdigest()[:24]


def record(project: Project, name: str, text: str) -> None:
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    records(project).mkdir(parents=True, exist_ok=True)
    put(records(project) / name, text)


def config_of(project: Project) -> dict[str, bytes]:
    config = _contents(project, CONFIG_FILES)
    text = text_of(config.get(".air/shared/config.yaml"))
    commands = [text] if "hooks" in text else []
    for name, raw in _contents(project, claude_hooks.FILES).items():
        try:
            settings = claude_hooks.settings_in(project.root / name, raw)
        except ConfigError:  # `air trust` names the fault. Until then it stops no job.
            config |= {name: raw} if b"hooks" in raw.replace(b"\0", b"") else {}
            continue
        if settings.hooks or settings.disabled is not None:  # Its other keys change all the time.
            config[name] = settings.model_dump_json(by_alias=True).encode()
            groups = (group for groups in settings.hooks.values() for group in groups)
            commands += [handler.command for group in groups for handler in group.hooks]
    for command in commands:  # A hook is its script as much as its command.
        config |= scripts_named(command, project.root)
    return config


def _contents(project: Project, names: tuple[str, ...]) -> dict[str, bytes]:
    contents = {}
    for name in names:
        if (file := project.root / name).exists():
            if not file.is_file() or file.stat().st_size > CONFIG_BYTES:
                raise ConfigError(f"{file} is not a file of at most 1 MiB. Mend or remove it.")
            contents[name] = file.read_bytes()
    return contents


def standing(project: Project) -> Standing:
    if is_granted(project, config_of(project)):
        return "trusted"
    return "changed" if (records(project) / "trust").exists() else "unknown"


def is_granted(project: Project, config: dict[str, bytes]) -> bool:
    file = records(project) / "trust"
    return file.exists() and file.read_bytes() == _fingerprint(config).encode()


def grant(project: Project, config: dict[str, bytes]) -> None:
    """`config` is what the user was shown."""
    record(project, "trust", _fingerprint(config))


def revoke(project: Project) -> None:
    (records(project) / "trust").unlink(missing_ok=True)


def _fingerprint(config: dict[str, bytes]) -> str:
    return "".join(f"{hashlib.sha256(raw).hexdigest()} {name}\n" for name, raw in config.items())
