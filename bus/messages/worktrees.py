"""The builder's commands that give a part its place, and bring its changes home."""

from bus.messages.base import Command, Message
from bus.messages.task import MergerResult


class Survey(Command):
    pass


class Surveyed(Message):
    fresh_build_seconds: float  # What a new worktree is known to need; 0 if nothing is known.


class PlaceTask(Command):
    """Records `TaskPlaced`, and is answered with `Recorded`. Safe to repeat."""

    task: str
    isolated: bool
    # After a conflict: the part's worktree is to hold `tree`, and to count its changes from `base`.
    base: str = ""
    tree: str = ""


class MergeTask(Command):
    """Three-way, into the user's checkout: all of it, or on a conflict nothing. Safe to repeat."""

    job: str
    task: str
    worktree: int
    base: str


class ReleaseWorktree(Command):
    """Frees it, unless it holds changes. Safe to repeat."""

    task: str
    worktree: int
    base: str


class Settled(Message):
    """The answer to the last two."""

    result: MergerResult
