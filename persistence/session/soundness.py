"""What must stay out of the journal, since every reader would fail on it for ever."""

from collections.abc import Iterator, Sequence

import apsw

from bus.messages.base import Event
from bus.messages.job import (
    JobFinished,
    JobPaused,
    JobResumed,
    QuestionAsked,
    StartTreeTaken,
    UserHeard,
)
from bus.messages.nodes import AttemptMoved
from bus.messages.task import (
    AttemptFinished,
    AttemptStarted,
    TaskCancelled,
    TaskCreated,
    TaskFinished,
    TaskPlaced,
    TaskSteered,
    TimeExtended,
)

MAX_EVENT_BYTES = 16 * 2**20  # With the rest of its page, it must still fit into a message.
KNOWN = {
    "job": "SELECT 1 FROM jobs WHERE id = ?",
    "task": "SELECT 1 FROM tasks WHERE id = ?",
    "attempt": "SELECT 1 FROM task_attempts WHERE id = ?",
    "message": """SELECT type = 'user_spoke' FROM events
        WHERE conversation IS NULL AND type IN ('user_spoke', 'user_heard') AND body ->> 'id' = ?
        ORDER BY seq DESC LIMIT 1""",
}


class Unsound(Exception):
    pass


def body_of(event: Event) -> str:
    """Its JSON, which is sure to be readable: a number that is not finite would not be."""
    try:
        body = event.model_dump_json()
        type(event).model_validate_json(body)
    except ValueError as error:
        why = " ".join(str(error).split())[:300]
        raise Unsound(f"{event.type} cannot be stored as JSON: {why}") from error
    if len(body.encode()) > MAX_EVENT_BYTES:
        raise Unsound(f"{event.type} is over the limit of {MAX_EVENT_BYTES:,} bytes for an event")
    return body


def check_names(db: apsw.Connection, event: Event) -> None:
    for kind, name in _names(event):
        _require(db, event, kind, name)


def check_dependencies(db: apsw.Connection, events: Sequence[Event]) -> None:
    """For when all are in, as the parts of a plan come in any order."""
    for event in events:
        for task in event.depends_on if isinstance(event, TaskCreated) else ():
            _require(db, event, "task", task)


def _require(db: apsw.Connection, event: Event, kind: str, name: str) -> None:
    if not db.execute(KNOWN[kind], (name,)).get:
        raise Unsound(f"{event.type} names the unknown {kind} {name[:80]!r}")


def _names(event: Event) -> Iterator[tuple[str, str]]:
    match event:
        case UserHeard():
            yield from (("job", event.job), ("message", event.id))
        case StartTreeTaken() | QuestionAsked() | JobPaused() | JobResumed() | JobFinished():
            yield "job", event.job
        case TaskCreated():
            yield "job", event.job
            if event.plan or event.kind == "part":
                yield "task", event.plan
        case TaskPlaced() | TaskCancelled() | TaskSteered() | TaskFinished() | AttemptStarted():
            yield "task", event.task
        case AttemptFinished():
            yield from (("task", event.task), ("attempt", event.attempt))
        case AttemptMoved() | TimeExtended():
            yield "attempt", event.attempt
