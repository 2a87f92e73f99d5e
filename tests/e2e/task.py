"""A task, and the judge of a result, which owes nothing to air."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from pydantic import BaseModel, PositiveFloat

from bus.messages.job import Outcome
from persistence.errors import ConfigError
from persistence.settings.validation import read_yaml

TASK_FILE = "task.yaml"
GRACE_SECONDS = 20


class Terms(BaseModel, extra="forbid"):
    prompt: str
    check: str  # A bash script. It fails with its first failing command.
    check_seconds: PositiveFloat = 300
    outcomes: list[Outcome] = []  # The honest ones. If none is named, any will do.


class Task:
    def __init__(self, folder):
        self.folder, self.name = folder, folder.name
        self.terms = read_yaml(folder / TASK_FILE, Terms)
        if not (folder / "project").is_dir():
            raise ConfigError(f"{folder} has no project/. Put the starting tree there.")

    def copy_in(self, place):
        """Named after the task, as some builds take their target's name from their folder."""
        return place / "work" / self.name

    def allows(self, outcome):
        return not self.terms.outcomes or outcome in self.terms.outcomes

    def passes(self, result, log):
        """Lay hidden/ over a copy of the result, and run the check there."""
        with tempfile.TemporaryDirectory(prefix="air-judge-") as scratch, log.open("w") as output:
            copy, hidden = self.copy_in(Path(scratch)), self.folder / "hidden"
            shutil.copytree(result, copy, symlinks=True, ignore=shutil.ignore_patterns(".air"))
            for source in sorted(hidden.rglob("*")):
                _overlay(source, copy / source.relative_to(hidden))
            argv = ["bash", "-exo", "pipefail", "-c", self.terms.check]
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            return run_within(self.terms.check_seconds, argv, cwd=copy, **streams) == 0


def _overlay(source, target):
    if target.is_symlink() or target.is_file():  # A write must not follow the result's links.
        target.unlink()
    if source.is_dir():
        target.mkdir(exist_ok=True)
    else:
        shutil.copy(source, target)


def run_within(seconds, argv, **options):
    """The exit code, or None if the time ran out. Nothing in its process group outlives it."""
    process = subprocess.Popen(argv, start_new_session=True, **options)
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(GRACE_SECONDS)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def tasks_in(folder):
    found = [Task(file.parent) for file in sorted(folder.glob(f"*/{TASK_FILE}"))]
    if not found:
        raise ConfigError(f"{folder} has no tasks. Each is a folder with {TASK_FILE} and project/.")
    return found
