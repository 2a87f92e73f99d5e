"""A job: one request of the user's, from their words to its outcome."""

from typing import Literal

from bus.messages.base import Command, Data, Event
from bus.messages.conversation import Budget, Usage
from bus.messages.evidence import Receipt
from bus.messages.policy import Amendment, Policy
from bus.messages.settings import Tuning

Outcome = Literal["answered", "verified", "failed", "blocked", "unverified", "interrupted"]
Choice = Literal["yes", "always", "no"]
TaskKind = Literal["change", "gate", "review"]  # The last two are one verifier or one reviewer.
WorkerRole = Literal["executor", "verifier", "debugger", "reviewer"]


class Terms(Data):
    """What a message of the user's sets for the job that it starts."""

    budget: Budget = Budget(dollars=20)
    attended: bool = False  # A person is there, so a question waits for an answer.
    plans_confirmed: bool = False
    policy: Policy = Policy()
    tuning: Tuning = Tuning()


class Submit(Command):
    """To Main. Starts a job, or joins the one that is running unless it is `queued`."""

    text: str
    terms: Terms = Terms()
    queued: bool = False
    review: bool = False  # Of the uncommitted changes; `text` says what to look at.


class AttendJob(Command):
    """To Main. A person has attached, so from now on the running job may ask."""


class AnswerQuestion(Command):
    """To Main. Of several answers to one question, the first counts."""

    question: str
    choice: Choice


class SetMode(Command):
    direct: bool


class Interrupt(Command):
    """To Main. Ends the running job and keeps what it has changed."""


class Rewind(Command):
    """To Main. Its conversation goes on from before this job."""

    job: str


class Rewound(Event):
    stream = "job"
    jobs: list[str]  # Those that the conversation leaves out from now on.
    text: str  # The request of the first.


class UndoNoticed(Event):
    """Main has found that the user took a job's changes back, or brought them back."""

    stream = "job"
    move: int
    job: str
    undone: bool


class UserSpoke(Event):
    stream = "job"
    id: str  # That of its `Submit`.
    text: str
    terms: Terms
    queued: bool
    review: bool


class ModeChanged(Event):
    stream = "job"
    direct: bool


class JobStarted(Event):
    stream = "job"
    job: str
    text: str
    terms: Terms


class UserHeard(Event):
    """The user's message has entered Main's conversation."""

    stream = "job"
    id: str
    job: str


class StartTreeTaken(Event):
    """Comes again when an ignored file is added to that tree."""

    stream = "job"
    job: str
    tree: str


class JobAttended(Event):
    stream = "job"
    job: str


class QuestionAsked(Event):
    stream = "job"
    question: str
    job: str
    role: str
    kind: Literal["permission", "design"]
    title: str
    detail: str
    choices: dict[Choice, str]  # With their labels.
    amendment: Amendment = Amendment()  # What `always` means.


class QuestionAnswered(Event):
    stream = "job"
    question: str
    choice: Choice
    by_person: bool = True  # Or else nobody was there, which is a no.


class JobInterrupted(Event):
    stream = "job"
    job: str


class JobFinished(Event):
    stream = "job"
    job: str
    outcome: Outcome
    summary: str
    problem: str = ""  # What stopped it, in the runtime's words.
    changed: list[str]
    receipt: Receipt | None
    usage: dict[str, Usage]  # By role.


class TaskCreated(Event):
    stream = "job"
    job: str
    task: str
    kind: TaskKind
    goal: str
    words: list[str]  # The user's own, verbatim.
    depends_on: list[str] = []


class TaskSteered(Event):
    stream = "job"
    task: str
    guidance: str
    words: list[str]  # What the user has said since the task last heard.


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


class VerifierResult(Data):
    role: Literal["verifier"] = "verifier"
    status: Literal["verified", "rejected"]
    summary: str
    receipt: Receipt


class DebuggerResult(Data):
    role: Literal["debugger"] = "debugger"
    status: Literal["fixed", "escalated"]
    summary: str
    root_cause: str = ""


class ReviewerResult(Data):
    role: Literal["reviewer"] = "reviewer"
    status: Literal["approved", "changes_requested", "blocked"]
    summary: str
    findings: list[Finding] = []


class Aborted(Data):
    """The runtime ended the attempt before the worker had a result."""

    role: Literal["runtime"] = "runtime"
    status: Literal["failed", "blocked", "interrupted"]
    summary: str


Result = ExecutorResult | VerifierResult | DebuggerResult | ReviewerResult | Aborted


class AttemptStarted(Event):
    stream = "job"
    task: str
    attempt: str  # Also the name of its worker.
    role: WorkerRole
    conversation: str


class AttemptFinished(Event):
    stream = "job"
    task: str
    attempt: str
    result: Result


class TaskFinished(Event):
    stream = "job"
    task: str
    status: Literal["completed", "blocked", "failed", "interrupted"]
    problem: str = ""  # Why it is not `completed`.
