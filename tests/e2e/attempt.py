"""One run of the installed `air` on one task, in a project and a home that are thrown away."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bus.messages.conversation import Usage
from tests.e2e.task import run_within
from tests.support.projects import lay_out
from tests.support.rig import AIR

# bubblewrap would die of the SIGTERM that tells air to stop, before air has said what it spent.
SURVIVOR = ("env", "--ignore-signal=TERM", "bwrap", "--dev-bind", "/", "/")


@dataclass(frozen=True)
class Setup:
    settings: dict  # A file of the home -> its content.
    keys: dict  # They travel in the environment, so that no kept home has them.
    options: list  # For `air run`.
    hidden: list  # Folders that air and all that it starts see as empty.
    seconds: float
    keep: Path | None


def attempt(task, mode, setup):
    with tempfile.TemporaryDirectory(prefix="air-e2e-") as scratch:
        place = Path(scratch)
        _prepare(task, place, setup)
        began = time.monotonic()
        code = _run_air(task, mode, place, setup)
        seconds = time.monotonic() - began
        result = _result(place)
        passed = task.passes(task.copy_in(place), place / "check.log")
        if setup.keep:
            kept = setup.keep / f"{task.name}-{mode}"
            shutil.rmtree(kept, ignore_errors=True)
            shutil.move(place, kept)
    outcome = "timeout" if code is None else result["outcome"]
    usage = Usage(**{k: v for k, v in result["usage"].items() if k in Usage.model_fields})
    return {
        "task": task.name,
        "mode": mode,
        "solved": passed and task.allows(outcome),
        "false_verified": outcome == "verified" and not (passed and task.allows(outcome)),
        "check_passed": passed,
        "outcome": outcome,
        "problem": result["problem"],
        "steps": usage.requests,
        "tokens": usage.tokens,
        "seconds": round(seconds, 1),
        "usage": result["usage"],
    }


def _prepare(task, place, setup):
    root = shutil.copytree(task.folder / "project", task.copy_in(place), symlinks=True)
    lay_out(root, {}, git=not (root / ".git").exists())
    (place / "home").mkdir()
    for name, content in setup.settings.items():
        (place / "home" / name).write_text(json.dumps(content))


def _run_air(task, mode, place, setup):
    kept = [log.parent for log in setup.keep.glob("*/check.log")] if setup.keep else []
    covers = [word for folder in [*setup.hidden, *kept] for word in ("--tmpfs", folder)]
    wrapper = [*SURVIVOR, *covers, "env", "--default-signal=TERM"] if setup.hidden else []
    flag = "--direct" if mode == "direct" else "--no-direct"
    argv = [*wrapper, AIR, "run", "--json", "--yes", flag, *setup.options, "--", task.terms.prompt]
    env = {name: value for name, value in os.environ.items() if name not in ("PWD", "OLDPWD")}
    env |= setup.keys | {"AIR_HOME": str(place / "home")}
    with (place / "events.jsonl").open("w") as out, (place / "stderr.log").open("w") as err:
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
        return run_within(setup.seconds, argv, cwd=task.copy_in(place), env=env, **streams)


def _result(place):
    for line in (place / "events.jsonl").read_text().splitlines()[-1:]:
        if line.endswith("}") and (event := json.loads(line))["type"] == "result":
            return event
    return {"outcome": "crashed", "problem": (place / "stderr.log").read_text(), "usage": {}}
