"""Which rows to show: any one value of each filter that is given."""

import re
from collections import OrderedDict
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import get_args

from bus.client import actor_of
from bus.messages.store import Record
from bus.messages.task import WorkerRole
from ui.tap.row import Row

REMEMBERED_COMMANDS = 10_000  # Of the wanted tasks, to know their answers; it bounds memory.
WORKER = re.compile(r".+-([a-z]+)-\d+")  # TASK-ROLE-NUMBER
NAMING_FIELDS = ("task", "conversation", "attempt", "name")


def role_of(name: str) -> str:
    """A service is named after its role, and a front end is KIND-RANDOM."""
    worker = WORKER.fullmatch(actor := actor_of(name))
    return worker[1] if worker else actor.partition("-")[0]


def _names_within(task: str) -> re.Pattern[str]:
    """A plan takes in its parts, but the part `t1.io` does not take in `t1.io-tests`."""
    roles = "|".join(get_args(WorkerRole))
    rest = rf"$|-({roles})-\d" if "." in task else r"$|[-.]"
    return re.compile(f"{re.escape(task)}({rest})", re.IGNORECASE)


class Filter:
    def __init__(
        self,
        topics: Sequence[str] = (),
        actors: Sequence[str] = (),
        tasks: Sequence[str] = (),
        issuer: Callable[[str], str] = lambda command: "",
    ) -> None:
        """`issuer` names who sent a command that the tap did not hear."""
        self._topics, self._actors = (
            {value.strip().lower() for value in values} for values in (topics, actors)
        )
        self._tasks = [_names_within(task.strip()) for task in tasks]
        self._issuer = issuer
        self._commands: OrderedDict[str, None] = OrderedDict()

    def passes(self, row: Row) -> bool:
        # The task comes first, as it must learn from the commands that the other filters hide.
        return self._has_task(row) and self._has_topic(row) and self._has_actor(row)

    def _has_topic(self, row: Row) -> bool:
        return not self._topics or any(
            wanted in row.topic or fnmatchcase(row.topic, wanted) or fnmatchcase(row.type, wanted)
            for wanted in self._topics
        )

    def _has_actor(self, row: Row) -> bool:
        return not self._actors or any(
            self._actors & {name.lower(), actor_of(name).lower(), role_of(name)}
            for name in (row.sender, row.to)
            if name
        )

    def _has_task(self, row: Row) -> bool:
        if not self._tasks:
            return True
        events = row.message.events if isinstance(row.message, Record) else [row.message]
        named = [getattr(event, field, "") for event in events for field in NAMING_FIELDS]
        belongs = (
            row.cause in self._commands
            or any(map(self._is_wanted, [row.sender, row.to, row.cause, *named]))
            or (row.seq > 0 and self._is_wanted(self._issuer(row.cause)))
        )
        if belongs and row.kind == "command":
            self._commands[row.id] = None
            if len(self._commands) > REMEMBERED_COMMANDS:
                self._commands.popitem(last=False)
        return belongs

    def _is_wanted(self, name: object) -> bool:
        """A task's workers and conversations, and the ids that they choose, begin with its id."""
        return isinstance(name, str) and any(own.match(name) for own in self._tasks)
