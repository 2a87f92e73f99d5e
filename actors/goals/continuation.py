"""Whether a goal goes on, waits or pauses, once Main has fallen silent."""

from typing import NamedTuple

from actors.goals.state import Goal

MAX_CONTINUATIONS = 50  # Without a word from the user.


class Wait(NamedTuple):
    pass


class Continue(NamedTuple):
    number: int


class Pause(NamedTuple):
    reason: str


def next_move(goal: Goal, *, busy: bool, quiet: bool) -> Wait | Continue | Pause:
    """`quiet`: no message is unheard and no call unanswered. A report of done keeps it `busy`."""
    if busy or not quiet:
        return Wait()
    if goal.blocked:
        return Pause(f"{goal.blocked} Answer with `air goal resume MESSAGE`.")
    if goal.overdrawn:
        return Pause(overdraft(goal))
    if goal.continuations >= MAX_CONTINUATIONS:
        return Pause(
            f"It has continued {MAX_CONTINUATIONS} times without a word from you. "
            "Look at the work, then run `air goal resume`."
        )
    return Continue(goal.continuations + 1)


def overdraft(goal: Goal) -> str:
    return (
        f"Its budget is spent ({goal.spent.tokens:,} tokens, ${goal.spent.cost:.2f}). "
        "Give it more with `air goal resume --budget MORE`."
    )
