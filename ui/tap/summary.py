"""The fields that matter of any message, in few words. The caller makes them inert."""

from collections.abc import Iterable
from itertools import islice

from pydantic import BaseModel

from bus.messages.base import Failure, Message
from bus.messages.builder import BuildFinished, BuildProgress, TestsFinished
from bus.messages.context import Summarised
from bus.messages.conversation import (
    Ask,
    Delta,
    EpochOpened,
    MessageAdded,
    ModelReplied,
    ToolFinished,
    ToolStarted,
    Turn,
)
from bus.messages.evidence import BuildResult
from bus.messages.job import (
    JobFinished,
    JobPaused,
    JobResumed,
    JobStarted,
    RaiseBudget,
    Submit,
    UserSpoke,
)
from bus.messages.nodes import AttemptMoved, NodeJoined, NodeLost
from bus.messages.store import Page, Record
from bus.messages.task import (
    AttemptFinished,
    AttemptStarted,
    TaskCancelled,
    TaskCreated,
    TaskPlaced,
    TimeExtended,
)
from ui.inert import one_line
from ui.words import allowance, count, machine, shrinking, spending

VALUE_CHARACTERS = 60  # So that one long field does not push the others off the line.
ITEMS = 4  # Of a list or a mapping, for the same reason.


def summary(message: Message) -> str:
    if isinstance(message, Turn | Ask | Delta):
        return f"{message.conversation}[{message.position}] {_gist(message)}"
    if isinstance(message, BuildProgress | BuildFinished | TestsFinished) and message.worktree:
        return f"worktree {message.worktree}: {_gist(message)}"
    return _gist(message)


def _gist(message: Message) -> str:
    match message:
        case Submit() | UserSpoke() | MessageAdded():
            return _quoted(message.text)
        case JobStarted():
            return f"{message.job} {_quoted(message.text)}"
        case JobFinished():
            return f"{message.job} {message.outcome} {_quoted(message.problem or message.summary)}"
        case TaskCreated():
            after = f" after {_listed(message.depends_on)}" if message.depends_on else ""
            return f"{message.task} {message.kind}{after} {_quoted(message.goal)}"
        case TaskPlaced():
            where = f"worktree {message.worktree}" if message.worktree else "the checkout"
            return f"{message.task} in {where}, from {message.base[:12]}"
        case TaskCancelled():
            return f"{message.task} {_quoted(message.reason)}"
        case AttemptStarted():
            name = message.specialist.name if message.specialist else ""
            traits = [name, message.purpose, "isolated" * message.isolated]
            traits += [f"on {message.node}"] * bool(message.node)
            return ", ".join(filter(None, [message.attempt, *traits]))
        case NodeJoined():
            return f"{message.node}: {machine(message)}"
        case NodeLost():
            return message.reason
        case AttemptMoved():
            return f"{message.attempt} to {message.node or 'this machine'}"
        case TimeExtended():
            return f"{message.attempt} {_quoted(message.reason)}"
        case JobPaused():
            return f"{message.job} {message.actor} {_quoted(message.reason)}"
        case JobResumed():
            return f"{message.job} may spend {allowance(message.budget)}"
        case RaiseBudget():
            return allowance(message.budget)
        case AttemptFinished():
            return f"{message.attempt} {message.result.status} {_quoted(message.result.summary)}"
        case EpochOpened(shrunk=shrunk) if shrunk:
            return f"{message.conversation} epoch {message.epoch}, {shrinking(shrunk)}"
        case Summarised():
            return f"{message.conversation}[{message.since}:{message.cut}] {_quoted(message.text)}"
        case EpochOpened():
            return f"{message.conversation} epoch {message.epoch}, {len(message.tools)} tools"
        case Ask():
            return f"with {_listed([news.type for news in message.news]) or 'no news'}"
        case ModelReplied():
            calls = _listed([call["name"] for call in message.calls])
            said = f"calls {calls}" if calls else _brief(message.text)
            return f"{said}; {spending(message.usage)}"
        case ToolStarted():
            return f"{message.conversation} {message.name} {message.subject}"
        case ToolFinished():
            failed = " failed" if message.output.is_error else ""
            return f"{message.name}{failed} {_quoted(message.output.text)}"
        case Delta():
            return f"{message.kind} {_quoted(message.text)}"
        case BuildProgress():
            return f"{message.stage} {message.done} of {message.total}"
        case BuildFinished():
            return _build(message.result)
        case TestsFinished(result=run) if run.cases:
            failed = _listed(run.cases_named("failed"))
            return f"{run.count('passed')} passed" + (f", failed: {failed}" if failed else "")
        case TestsFinished(result=run):
            return f"{_build(run.build)} {run.problem}"
        case Record():
            return _listed([event.type for event in message.events])
        case Page():
            return f"{len(message.events)} events, head {message.head}" + ", more" * message.more
        case Failure():
            return f"{message.kind}: {message.reason}"
    return _fields(message)


def _build(result: BuildResult) -> str:
    errors = (found.message for found in result.diagnostics if found.severity == "error")
    return f"build {result.status} in {result.seconds:.1f}s {next(errors, result.problem)}"


def _fields(data: BaseModel) -> str:
    """Those that differ from their defaults."""
    known = type(data).model_fields
    return " ".join(
        f"{name}={_brief(value)}" for name, value in data if value != known[name].default
    )


def _brief(value: object) -> str:
    match value:
        case bytes():
            return f"<{count(len(value))} bytes>"
        case str():
            line = one_line(value, VALUE_CHARACTERS)
            return f'"{line}"' if " " in line or not line else line
        case float():
            return f"{value:g}"
        case BaseModel():
            return f"({_fields(value)})"
        case list():
            return f"[{_some(map(_brief, value), len(value))}]"
        case dict():
            pairs = (f"{key}: {_brief(item)}" for key, item in value.items())
            return f"{{{_some(pairs, len(value))}}}"
    return str(value)


def _quoted(text: str) -> str:
    return f'"{one_line(text)}"'


def _listed(names: list[str]) -> str:
    return _some(names, len(names))


def _some(items: Iterable[str], total: int) -> str:
    shown = ", ".join(islice(items, ITEMS))
    return f"{shown} and {total - ITEMS} more" if total > ITEMS else shown
