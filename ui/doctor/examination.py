"""All of the doctor's checks."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.settings.models import load_models
from ui.doctor import files, hooks, programs, services
from ui.doctor.check import Check, attempt
from ui.launch import known_secrets
from ui.logbook import learn_keys


def examine(project: Project, model: str | None = None) -> Iterator[Check]:
    """In a fixed order, each part as soon as it is known."""
    learn_keys()
    known_secrets(project)
    with suppress(ConfigError):  # It has its own line.
        known_secrets(project, load_models())
    parts: dict[str, Callable[[], Iterable[Check]]] = {
        "settings": partial(files.settings, project),
        "mcp": partial(files.mcp_servers, project),
        "hooks": partial(hooks.hooks, project),
        "tools": partial(programs.tools, project),
        "languages": partial(programs.languages, project),
        "compiler": partial(programs.compiler, project),
        "sandbox": partial(programs.sandbox, project),
        "models": partial(services.models, model),
        "nodes": partial(services.nodes, project),
    }
    # First, as it makes the home that the sandbox must then hide.
    yield from map(Check.shown, attempt("storage", partial(files.storage, project)))
    told = set()  # A broken file stops every part that reads it.
    with ThreadPoolExecutor(len(parts)) as pool:
        for checks in pool.map(attempt, parts, parts.values()):
            for check in checks:
                if check.status != "fail" or check.name not in parts or check.found not in told:
                    yield check.shown()
                told.add(check.found)


def as_json(checks: Iterable[Check]) -> str:
    return json.dumps([check._asdict() for check in checks])


def answer(fd: int) -> None:
    """For the TUI, which should not grow by the SDKs: it runs this in the project's root."""
    with os.fdopen(fd, "w") as sink:
        sink.write(as_json(examine(Project(Path.cwd()))))
