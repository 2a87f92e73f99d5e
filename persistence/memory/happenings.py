"""What a journal's events leave in memory: decisions, and the words that were said and run."""

from collections.abc import Iterator
from typing import NamedTuple

from bus.messages.base import Envelope, Message
from bus.messages.builder import CommandStarted
from bus.messages.cluster import AgentExited
from bus.messages.conversation import ModelChosen, ToolStarted
from bus.messages.job import JobFinished, JobPaused, JobStarted, ModeChanged, UserSpoke
from bus.messages.task import (
    Aborted,
    ArchitectResult,
    AttemptFinished,
    DebuggerResult,
    ExecutorResult,
    PlannerResult,
    TaskCancelled,
    TaskCreated,
    TaskSteered,
)
from persistence.memory.shelf import Entry, id_for
from persistence.text import brief

SOURCES = (
    *(UserSpoke, JobStarted, JobFinished, ModeChanged, ModelChosen, AgentExited, CommandStarted),
    *(ToolStarted, TaskCreated, TaskSteered, TaskCancelled, AttemptFinished, JobPaused),
)
TEXT_CHARACTERS = 4000  # The session has the rest.


class Decision(NamedTuple):
    domain: str
    decision: str
    rationale: str = ""
    impact: str = ""
    confidence: str = "medium"  # `high` for the user's and the runtime's; a model's is `medium`.


def entries_of(entry: Envelope, session: str, job: str, direct: bool) -> Iterator[Entry]:
    def made(kind: str, text: str, **detail: str) -> Entry:
        id = id_for(kind, session, entry.seq)
        return Entry(id, kind, session, job, entry.time, text[:TEXT_CHARACTERS], detail)

    match event := entry.message:
        case UserSpoke() if event.text:
            yield made("request", event.text)
        case JobFinished() if event.summary:
            yield made("answer", event.summary, outcome=event.outcome)
        case ToolStarted(name="shell"):
            yield made("command", event.subject, by=event.conversation)
        case CommandStarted(tool="shell"):
            yield made("command", event.command, by="user")
        case AttemptFinished(result=ExecutorResult() | DebuggerResult() as work) if work.correction:
            yield made("correction", work.correction, by=event.attempt)
    if decided := _decision(event):
        detail = {name: brief(text, 600) for name, text in decided._asdict().items()}
        text = detail.pop("decision")
        yield made("decision", text, **detail, mode="direct" if direct else "team")


def _decision(event: Message) -> Decision | None:
    match event:
        case TaskCreated(kind="change" | "plan" | "part"):
            area = ", ".join(event.write_area)
            return Decision("dispatch", event.goal, " ".join(event.words[-1:]), area)
        case TaskSteered():
            return Decision("dispatch", event.guidance, " ".join(event.words), event.task)
        case TaskCancelled():
            return Decision("dispatch", f"Cancelled {event.task}", event.reason)
        case AttemptFinished(result=ArchitectResult() as design):
            why = "; ".join(finding.problem for finding in design.findings)
            return Decision("design", design.summary, why, f"{event.task}: {design.status}")
        case AttemptFinished(result=PlannerResult() as plan):
            return Decision("design", plan.summary, impact=event.task)
        case AttemptFinished(result=DebuggerResult() as found):
            return Decision("error", found.summary, found.root_cause, found.status)
        case AttemptFinished(result=Aborted(status="failed" | "blocked") as end):
            return Decision("error", end.summary, "", f"{event.attempt} {end.status}", "high")
        case AttemptFinished(result=ExecutorResult() as work) if work.status != "completed":
            return Decision("error", work.summary, work.evidence, f"{event.attempt} {work.status}")
        case JobPaused():
            return Decision("error", "The job was paused", event.reason, event.actor, "high")
        case AgentExited(restarting=False) if event.error:
            return Decision("error", f"Gave up on {event.name}", event.error, confidence="high")
        case ModelChosen():
            return Decision("model", f"Use {event.model}", "", "that session", "high")
        case JobFinished() if event.changed or event.outcome in ("failed", "blocked"):
            text, files = f"The job ended {event.outcome}", ", ".join(event.changed)
            return Decision("outcome", text, event.problem or event.summary, files, "high")
    return None
