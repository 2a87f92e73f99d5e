"""Whether the user's hooks can start. None is run."""

import os
import re
import subprocess
from collections.abc import Iterator

from bus.messages.hooks import Hook
from persistence.errors import ConfigError
from persistence.layout import Project
from persistence.settings import claude_hooks, trust
from persistence.settings.hook_scripts import from_root
from persistence.settings.tuning import load_config
from tools.hooks import EXPOSED, label, uses_project
from ui.doctor.check import Check, fault

PROGRAM = re.compile(r"""\s*(["']?)([\w./~+-]+)\1(?:\s|$)""")  # If it begins plainly with one.
FIND = ["bash", "-c", 'type -t -- "$0" && [[ $0 != */* || -x $0 ]]']  # It knows its own words too.


def hooks(project: Project) -> Iterator[Check]:
    try:
        left_out = claude_hooks.imported(project.root, trust.config_of(project)).left_out
    except ConfigError as error:
        yield fault("hooks", "warn", str(error))
    else:
        cure = "To have it, write it as a hook in config.yaml."
        yield from (Check("hooks", "warn", text, cure) for text in left_out)
    for moment, listed in load_config(project).hooks.items():
        yield from (_check(f"hook {moment}", hook, project) for hook in listed)


def _check(name: str, hook: Hook, project: Project) -> Check:
    if hook.unsandboxed and uses_project(hook):
        return fault(name, "warn", f"{label(hook)} is refused: {EXPOSED}")
    first = PROGRAM.match(from_root(hook.run))
    if first and not _is_found(first[2], project):
        cure = f"Install {first[2]}, or make it executable."
        return Check(name, "warn", f"{label(hook)} cannot start", cure)
    return Check(name, "ok", f"{label(hook)} is in force (not run)")


def _is_found(program: str, project: Project) -> bool:
    command = [*FIND, os.path.expanduser(program)]
    return not subprocess.run(
        command, cwd=project.root, capture_output=True, check=False
    ).returncode
