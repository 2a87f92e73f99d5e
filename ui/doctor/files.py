"""Whether air can read its settings and write its state."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from actors.specialists.roster import load_roster
from persistence import developer_log, log_keys, logs
from persistence.errors import ConfigError, StorageError
from persistence.layout import PROJECT_FILE, Project, home
from persistence.settings.mcp_servers import configured
from persistence.settings.permissions import Permissions, trust_notice
from persistence.settings.project_file import build_settings, ignored_keys
from persistence.settings.skills import find_skills
from persistence.settings.tuning import ConfigFile
from persistence.settings.validation import read_yaml
from tools.guard.paths import is_private
from ui.doctor.check import Check, attempt, fault
from ui.tui.preferences import Preferences
from ui.words import gigabytes

LITTLE_BYTES = 2**30  # A build tree soon takes as much.


def settings(project: Project) -> Iterator[Check]:
    """models.yaml and keys.yaml are examined with the models."""
    kinds: dict[str, type[BaseModel]] = {"config.yaml": ConfigFile, "permissions.yaml": Permissions}
    for folder in (home(), project.shared):
        for name, kind in kinds.items():
            if (folder / name).exists():
                yield from attempt(name, partial(_yaml, folder / name, kind))
    if (project.root / PROJECT_FILE).exists():
        yield from attempt("project.json", partial(_project_file, project))
    lesser = {
        "ui.json": Preferences.load().problems,
        "specialist": [
            problem.removeprefix("A specialist is left out. ")
            for problem in load_roster(project).problems
        ],
        "skill": list(find_skills(project, partial(is_private, project.root)).problems.values()),
        "trust": list(filter(None, [trust_notice(project)])),
    }
    yield from (fault(name, "warn", text) for name, texts in lesser.items() for text in texts)


def mcp_servers(project: Project) -> Iterator[Check]:
    """Their entries only: starting one may download and run a package."""
    for server in configured(project):
        try:
            server.entry(os.environ)
        except ConfigError as error:
            yield fault(f"mcp {server.name}", "warn", str(error))
        else:
            yield Check(f"mcp {server.name}", "ok", "Its entry is sound (not started)")


def _yaml(path: Path, kind: type[BaseModel]) -> Iterator[Check]:
    read_yaml(path, kind)
    yield Check(path.name, "ok", str(path))


def _project_file(project: Project) -> Iterator[Check]:
    build_settings(project)
    if not (notices := ignored_keys(project)):
        yield Check("project.json", "ok", str(project.root / PROJECT_FILE))
    yield from (fault("project.json", "warn", notice) for notice in notices)


def storage(project: Project) -> Iterator[Check]:
    yield _folder("home", home(), "Make it writable, or set AIR_HOME.")
    yield _folder("project", project.local, "Make it writable, or work in a copy.")
    try:
        logs.make_folder(developer_log.folder())
        tempfile.TemporaryFile(dir=developer_log.folder()).close()
        log_keys.own_recipient()
        added, problems = log_keys.added_recipients()
    except (ConfigError, StorageError) as error:
        yield fault("logs", "warn", str(error))
    except OSError as error:
        yield Check("logs", "warn", f"None are kept: {error}", f"Make {logs.folder()} writable.")
    else:
        others = f" and {len(added)} more" if added else ""
        yield Check("logs", "ok", f"{logs.folder()}; the developer log is for you{others}")
        yield from (fault("logs", "warn", problem) for problem in problems)


def _folder(name: str, path: Path, cure: str) -> Check:
    """It leaves nothing there."""
    folder = next(each for each in (path, *path.parents) if each.exists())
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
            trial.write(b"air")
    except OSError as error:
        return Check(name, "fail", f"Cannot write in {folder}: {error.strerror}", cure)
    free = shutil.disk_usage(folder).free
    found = f"{folder}, {gigabytes(free)} free"
    if free < LITTLE_BYTES:
        return Check(name, "warn", found, "Free some space; .air/build is safe to delete.")
    return Check(name, "ok", found)
