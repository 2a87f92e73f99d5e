"""Runs commands under a confinement."""

import os
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Self

from bus.messages.policy import Confinement, Policy
from persistence.layout import Project
from persistence.settings.permissions import load_policy
from tools.host import Wait
from tools.runner import CannotStart, ProcessRunner
from tools.sandbox import bubblewrap, seatbelt
from tools.sandbox.view import real, secret_places, view_of

MACOS = sys.platform == "darwin"


def sandbox_problem(root: Path | None = None) -> str:
    """Why no sandbox can start here, with the cure; empty if one can."""
    if MACOS:
        return "" if os.path.exists(seatbelt.PROGRAM) else f"{seatbelt.PROGRAM} is missing."
    return _bubblewrap_problem(root or os.getcwd(), os.environ.get("PATH"))


@cache
def _bubblewrap_problem(place: Path | str, _path: str | None) -> str:
    """It is asked at every step, and the answer depends only on these."""
    root = place if isinstance(place, Path) else Project.around(Path(place), lambda _: False).root
    return bubblewrap.problem(bubblewrap.find(root))


def no_sandbox_notice(root: Path) -> str:
    problem = sandbox_problem(root)
    needless = not problem or load_policy(Project(root)).mode == "trusted"
    return "" if needless else f"Running with no sandbox: {problem}"


def own_confinement(policy: Policy) -> Confinement:
    """For the commands that air itself runs in a project, such as `git status`."""
    return Confinement(
        sandboxed=policy.mode != "trusted" and not sandbox_problem(), grants=policy.grants
    )


def build_confinement(policy: Policy) -> Confinement:
    return own_confinement(policy).model_copy(
        update={"grants": policy.grants + policy.build_grants}
    )


class Runners:
    """One runner for each confinement. `copy` is another tree that commands may write to."""

    def __init__(self, root: Path, wait: Wait, copy: Path | None = None) -> None:
        self._root, self._wait, self._copy = root, wait, copy
        self._runners: dict[str, ProcessRunner] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    def get(self, confinement: Confinement) -> ProcessRunner:
        if (key := confinement.model_dump_json()) not in self._runners:
            self._runners[key] = (
                _Sandbox(self._root, self._wait, confinement, self._copy)
                if confinement.sandboxed
                else ProcessRunner(self._wait, confinement.grants.env)
            )
        return self._runners[key]


class _Sandbox(ProcessRunner):
    def __init__(self, root: Path, wait: Wait, confinement: Confinement, copy: Path | None) -> None:
        super().__init__(wait, confinement.grants.env)
        self._root, self._confinement, self._copy = root, confinement, copy
        self._held = ExitStack()
        self._watched: dict[str, int] = {}

    def _is_stale(self) -> bool:
        # A mount covers what was there at the start, not what has come or been replaced since.
        return any(_inode(path) != inode for path, inode in self._watched.items())

    def close(self) -> None:
        super().close()
        self._held.close()

    def _wrapper(self) -> list[str]:
        root, network = real(self._root), self._confinement.grants.network
        if problem := sandbox_problem(root):
            raise CannotStart(problem)
        view = view_of(root, self._confinement, self._copy)
        if MACOS:
            folder = real(self._held.enter_context(tempfile.TemporaryDirectory(prefix="air-")))
            self._added["TMPDIR"] = str(folder)
            return [seatbelt.PROGRAM, "-p", seatbelt.profile(view, network, root, folder)]
        own = (root / name for name in (".git", ".gitmodules", ".air"))
        self._watch([*view, *own, *secret_places(root)])
        return [str(bubblewrap.find(root)), *bubblewrap.arguments(view, network)]

    def _watch(self, paths: list[Path]) -> None:
        self._watched = {str(path): _inode(str(path)) for path in paths}
        for path, inode in self._watched.items():
            if inode:  # Held open, so that its number cannot pass to what replaces it.
                self._held.callback(os.close, os.open(path, os.O_PATH))


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0
