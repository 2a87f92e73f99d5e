"""The project's memory, and the two actors that tend it."""

from bus.messages.base import Command, Message

# The miner and the curator spend from an account of their own, and say what they have spent.
MEMORY_JOB = "memory"


class Recall(Command):
    """To the store, for the past repairs of errors with these signatures."""

    signatures: list[str]


class Recalled(Message):
    text: str  # Empty if there are none.


class Mine(Command):
    """To the miner: learn from whatever is due."""

    every: int  # Messages of the user's.


class Curate(Command):
    """To the curator."""
