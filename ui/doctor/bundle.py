"""What goes into a report of a fault: no conversation, no source file and no key."""

import io
import json
import os
import platform
import re
import tarfile
import time
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, get_args

from bus.messages.policy import Action
from persistence import developer_log, logs
from persistence.errors import ConfigError
from persistence.layout import Project, home
from persistence.secrets import is_secret_name
from persistence.settings.parsing import content_of, parse_json, parse_yaml
from ui.doctor.check import HIDDEN, Check, redact
from ui.doctor.examination import as_json

SESSIONS = 5
LOG_BYTES = 2 * 2**20  # The end of each plain log.
SETTINGS = ("config.yaml", "models.yaml", "permissions.yaml", "project.json", "ui.json")
# Anything may be written under these, so only their shape is kept.
FREE_FORM = ("env", "headers", "args", "command", "test", "options", "launch", "hooks", "run")
VARIABLES = ("PATH", "CC", "CXX", "LANG", "LC_ALL", "TERM", "COLORTERM", "NO_COLOR", "SHELL")
RULES = get_args(Action)  # Of a rule, only the tool is kept: its pattern may be a whole command.


def contents(project: Project, checks: list[Check]) -> dict[str, bytes]:
    """Name -> redacted content. `examine` has taught this process the secrets."""
    texts = {"doctor.json": _json(json.loads(as_json(checks))), "system.json": _json(_system())}
    for place, folder in (("home", home()), ("project", project.shared)):
        for name in SETTINGS:
            if (folder / name).exists():
                texts[f"settings/{place}/{name}"] = _settings(folder / name)
    plain = {f"logs/{file.name}": file for file in logs.files()}
    plain |= {f"logs/{each.id}.log": each.log for each in project.sessions()[:SESSIONS]}
    # A link could lead to anything that the user can read.
    texts |= {name: _redact(_tail(file)) for name, file in plain.items() if not file.is_symlink()}
    texts["logs/developer.jsonl"] = "".join(_developer_log())
    return {name: text.encode(errors="replace") for name, text in texts.items() if text}


def write_archive(path: Path, files: dict[str, bytes]) -> None:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"air-doctor/{name}")
            entry.size, entry.mtime = len(content), int(time.time())
            archive.addfile(entry, io.BytesIO(content))
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(packed.getvalue())


def _system() -> dict[str, Any]:
    return {
        "platform": platform.platform(),
        "python": platform.python_version(),
        "cores": os.cpu_count(),
        "environment": {name: os.environ[name] for name in VARIABLES if name in os.environ},
        "packages": dict(sorted((each.name or "", each.version) for each in distributions())),
    }


def _settings(file: Path) -> str:
    """Parsed, so that a key in a comment stays behind."""
    if file.is_symlink() and file.parent != home():
        return "Left out: it is a link.\n"
    try:
        parse = parse_json if file.suffix == ".json" else parse_yaml
        return _json(parse(file, content_of(file)))
    except (ConfigError, RecursionError):
        return "Left out: what cannot be parsed cannot be redacted. doctor.json has the fault.\n"


def _developer_log() -> Iterator[str]:
    try:
        for record in developer_log.read():
            yield json.dumps(_redacted(record), ensure_ascii=False) + "\n"
    except (ConfigError, OSError) as error:
        yield json.dumps({"text": _redact(f"Left out. {error}")}) + "\n"


def _tail(file: Path) -> str:
    try:
        with file.open("rb") as source:
            if file.stat().st_size > LOG_BYTES:
                source.seek(-LOG_BYTES, os.SEEK_END)
                source.readline()  # Half a secret would not be known for one.
            return source.read().decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _json(value: object) -> str:
    return json.dumps(_redacted(value), indent=2, ensure_ascii=False) + "\n"


def _redacted(value: object, hide: bool = False) -> object:
    if isinstance(value, dict):
        return {
            _redact(str(key)): _redacted(
                _without_pattern(inner) if key in RULES else inner,
                hide or _is_sensitive(str(key), inner),
            )
            for key, inner in value.items()
        }
    if isinstance(value, list):
        return [_redacted(inner, hide) for inner in value]
    if hide:
        return HIDDEN
    return value if isinstance(value, int | float | None) else _redact(str(value))


def _without_pattern(rule: object) -> str:
    return re.sub(r"(?s)\s+\S.*", f" {HIDDEN}", str(rule).strip())


def _is_sensitive(key: str, value: object) -> bool:
    if key == "key_env":  # People put the key itself there.
        return not re.fullmatch(r"[A-Z][A-Z_]*\d?[A-Z_]*", str(value))
    return key in FREE_FORM or is_secret_name(f"_{key}".replace("-", "_"))


def _redact(text: str) -> str:
    text, user = redact(text), str(Path.home())
    return re.sub(rf"{re.escape(user)}(?![\w.-])", "~", text) if user != "/" else text
