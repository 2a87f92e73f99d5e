"""How long a fresh worktree is known to need for its first build."""

import os
from pathlib import Path

from bus.messages.evidence import BuildResult
from persistence.atomic import put
from persistence.layout import Project
from persistence.settings.project_file import build_settings

COLD, LONGEST = "cold-worktree-seconds", "longest-build-seconds"


def note_build(project: Project, build: BuildResult, cold: bool) -> None:
    """`build` was of every target."""
    checkout = project.origin
    if build.status != "passed":
        return
    if project == checkout:
        _note(checkout, LONGEST, max(build.seconds, _noted(checkout, LONGEST)))
    elif cold:
        _note(checkout, COLD, build.seconds)


def fresh_build_seconds(checkout: Project) -> float:
    return _noted(checkout, COLD) or max(_noted(checkout, LONGEST), _by_ninja(checkout))


def _by_ninja(checkout: Project) -> float:
    from persistence.text import read_text
    from toolchain.cpp.cmake.trees import settings_for_copy

    if not (tree := settings_for_copy(checkout.root, build_settings(checkout)).tree):
        return 0
    rows = (line.split("\t") for line in read_text(Path(tree, ".ninja_log")).splitlines())
    # The start and end in ms, a time and the output. A step with several outputs counts once.
    latest = {r[3]: r[:2] for r in rows if len(r) == 5 and r[0].isdecimal() and r[1].isdecimal()}
    steps = [(int(end) - int(start)) / 1000 for start, end in set(map(tuple, latest.values()))]
    return max([sum(steps) / (os.cpu_count() or 1), *steps])


def _note(checkout: Project, name: str, seconds: float) -> None:
    (checkout.local / "state").mkdir(exist_ok=True)
    put(checkout.local / "state" / name, str(seconds))


def _noted(checkout: Project, name: str) -> float:
    try:
        return float((checkout.local / "state" / name).read_text())
    except (FileNotFoundError, ValueError):  # It is only a cache.
        return 0
