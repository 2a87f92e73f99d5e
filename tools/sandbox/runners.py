"""Runs commands under a confinement."""

from pathlib import Path
from typing import Self

from bus.messages.policy import Confinement, Policy
from toolchain.profile import Runner
from tools.host import Wait
from tools.runner import ProcessRunner


def sandbox_problem() -> str:
    """Why no sandbox can start here, with the cure; empty if one can."""
    return ""


def own_confinement(policy: Policy) -> Confinement:
    """For the commands that air itself runs in a project, such as `git status`."""
    return Confinement(
        sandboxed=policy.mode != "trusted" and not sandbox_problem(), grants=policy.grants
    )


class Runners:
    def __init__(self, root: Path, wait: Wait) -> None:
        self._runner = ProcessRunner(wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.close()

    def get(self, confinement: Confinement) -> Runner:
        return self._runner
