"""A job's tasks, the attempts that workers make at them, and their results."""

from typing import Literal

from bus.messages.base import Data, Event
from bus.messages.evidence import Receipt

TaskKind = Literal[
    "change",  # One writer, in the user's checkout.
    "plan",  # A graph of parts, with its design, its full gate and its final review.
    "part",
    "consult",  # One specialist that changes no code.
    "gate",
    "verify",  # The gate, and then a judgement of the goal against `acceptance`.
    "review",
]
TaskStatus = Literal["completed", "blocked", "failed", "interrupted", "cancelled"]
WorkerRole = Literal[
    "executor", "verifier", "debugger", "reviewer", "architect", "planner", "merger", "researcher"
]
Level = Literal["execution", "possible_design", "design"]  # How deep a change of mind goes.
Purpose = Literal[
    "",
    "fresh look",  # An executor's, on the deep tier, before the task is given up.
    "panel",  # A reviewer's, as one of several.
    "design",  # These four are the architect's.
    "impact",
    "phase",
    "final",
    "release",  # A merger's, when the task has ended without a merge.
]


class Specialist(Data):
    """A prompt, tools and a tier for one of the kinds of worker."""

    name: str
    description: str
    role: Literal["executor", "reviewer", "researcher"]
    prompt: str  # With its skills.
    tools: list[str] = []  # Empty for all of its role's.
    tier: Literal["", "fast", "deep"] = ""
    panel: bool = False  # It reviews every risky change.


class TaskCreated(Event):
    """Comes again for a part that a revised plan has changed."""

    stream = "job"
    job: str
    task: str
    kind: TaskKind
    goal: str
    words: list[str]  # The user's own, verbatim.
    depends_on: list[str] = []
    specialist: Specialist | None = None
    level: Level = "execution"  # Of a plan: whether the architect comes first.
    until: Literal["", "design", "tasks"] = ""  # The step after which a plan ends early.
    design: str = ""  # These two come from earlier jobs, and spare a plan those steps.
    graph: str = ""
    since: str = ""  # Of a feature's review: the tree that its diff starts from.
    # The rest is a part's.
    plan: str = ""
    write_area: list[str] = []
    acceptance: list[str] = []
    tests: str = ""  # A filter for its gate.
    alone: bool = False  # No other part may run meanwhile.
    minutes: float = 0  # Its soft time limit; 0 for the user's setting.
    max_turns: int = 0


class TaskSteered(Event):
    stream = "job"
    task: str
    guidance: str
    words: list[str]  # What the user has said since the task last heard.
    level: Level = "execution"


class TaskCancelled(Event):
    """Its workers stop, and whatever it has come to no longer counts against its plan."""

    stream = "job"
    task: str
    reason: str


class TaskPlaced(Event):
    """Where a part works, and from which tree. Comes again when that tree is replaced."""

    stream = "job"
    task: str
    worktree: int  # 0 is the user's checkout.
    base: str


class Finding(Data):
    path: str = ""
    line: int = 0
    problem: str


class ExecutorResult(Data):
    role: Literal["executor"] = "executor"
    status: Literal["completed", "blocked", "failed", "stuck"]  # The runtime gives the last.
    summary: str
    evidence: str = ""
    steering_heard: int = 0  # How many of the task's `TaskSteered` it had been shown.
    correction: str = ""  # Of a lesson that the work has shown to be wrong.


class Judged(Data):
    criterion: str
    met: bool
    evidence: str = ""


class VerifierResult(Data):
    role: Literal["verifier"] = "verifier"
    status: Literal["verified", "rejected"]
    summary: str
    receipt: Receipt
    criteria: list[Judged] | None = None  # None unless a model has judged a goal.


class DebuggerResult(Data):
    role: Literal["debugger"] = "debugger"
    status: Literal["fixed", "escalated"]
    summary: str
    root_cause: str = ""
    correction: str = ""


class ReviewerResult(Data):
    role: Literal["reviewer"] = "reviewer"
    status: Literal["approved", "changes_requested", "blocked"]
    summary: str
    findings: list[Finding] = []


class ArchitectResult(Data):
    role: Literal["architect"] = "architect"
    status: Literal["approved", "changes_requested", "blocked"]
    summary: str
    findings: list[Finding] = []


class PlannerResult(Data):
    role: Literal["planner"] = "planner"
    status: Literal["planned"] = "planned"
    summary: str
    graph: str = ""  # Its `plan` call, as JSON.


class MergerResult(Data):
    role: Literal["merger"] = "merger"
    status: Literal["merged", "conflict", "red", "kept", "released"]  # The last two: its worktree.
    summary: str
    evidence: str = ""  # Of red checks on GitHub.
    # After a conflict: the checkout's tree, and that with the task's changes and the markers.
    conflicts: list[str] = []
    base: str = ""
    tree: str = ""


class Claim(Data):
    text: str
    source: str = ""
    level: Literal["L1", "L2", "L3", "L4"] = "L4"  # Its source's, on the Source Ladder.
    speculative: bool = False


class ResearcherResult(Data):
    role: Literal["researcher"] = "researcher"
    status: Literal["completed", "blocked"]
    summary: str
    claims: list[Claim] = []


class Aborted(Data):
    """The runtime ended the attempt before the worker had a result."""

    role: Literal["runtime"] = "runtime"
    status: Literal["failed", "blocked", "interrupted", "cancelled"]
    summary: str
    stalled: bool = False  # Its model got nowhere, which another might not.


Result = (
    ExecutorResult
    | VerifierResult
    | DebuggerResult
    | ReviewerResult
    | ArchitectResult
    | PlannerResult
    | MergerResult
    | ResearcherResult
    | Aborted
)


class AttemptStarted(Event):
    stream = "job"
    task: str
    attempt: str  # Also the name of its worker.
    role: WorkerRole
    conversation: str
    purpose: Purpose = ""
    specialist: Specialist | None = None
    isolated: bool = False  # The part that it begins needs a worktree.
    node: str = ""  # Empty for home.


class TimeExtended(Event):
    stream = "job"
    attempt: str
    reason: str


class AttemptFinished(Event):
    stream = "job"
    task: str
    attempt: str
    result: Result


class TaskFinished(Event):
    stream = "job"
    task: str
    status: TaskStatus
    problem: str = ""  # Why it is not `completed`.
