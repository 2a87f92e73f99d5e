"""A job: one request of the user's, from their words to its outcome."""

from typing import Literal

from bus.messages.base import Command, Data, Event
from bus.messages.conversation import Budget, Image, Usage
from bus.messages.evidence import Receipt
from bus.messages.goal import GoalTerms
from bus.messages.policy import Amendment, Policy
from bus.messages.settings import Tuning
from bus.messages.stage import StageName

Outcome = Literal[
    "answered", "documented", "verified", "failed", "blocked", "unverified", "interrupted"
]
Choice = Literal["yes", "always", "no"]


class Terms(Data):
    """What a message of the user's sets for the job that it starts."""

    budget: Budget = Budget(dollars=20)
    attended: bool = False  # A person is there, so a question waits for an answer.
    plans_confirmed: bool = False
    policy: Policy = Policy()
    tuning: Tuning = Tuning()
    nodes: list[str] = []  # Where its workers run; none for here.


class Submit(Command):
    """To Main. Starts a job, or joins the one that is running unless it is `queued`."""

    text: str
    terms: Terms = Terms()
    queued: bool = False
    review: bool = False  # Of the uncommitted changes; `text` says what to look at.
    # With terms, `text` is a new goal's objective.
    goal: GoalTerms | Literal["resume"] | None = None
    images: list[Image] = []  # The store has them already.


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


class RaiseBudget(Command):
    """To Main. The running job may spend this much more, and goes on if it was paused."""

    budget: Budget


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
    goal: GoalTerms | Literal["resume"] | None = None
    images: list[Image] = []


class ModeChanged(Event):
    stream = "job"
    direct: bool


class JobStarted(Event):
    stream = "job"
    job: str
    text: str
    terms: Terms
    stage: StageName = ""
    methods: dict[str, str] = {}  # By role: its stage's skill, and what earlier stages settled.
    servers: list[str] = []  # The MCP servers that its models are told of.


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
    conversation: str = ""  # With `call`, the tool call that waits for the answer, if one does.
    call: str = ""


class QuestionAnswered(Event):
    stream = "job"
    question: str
    choice: Choice
    by_person: bool = True  # Or else nobody was there, which is a no.


class JobPaused(Event):
    """An actor waits, as the job's budget is spent."""

    stream = "job"
    job: str
    actor: str
    reason: str
    resumes: int  # How often the job had been resumed when it was refused.


class JobResumed(Event):
    stream = "job"
    job: str
    budget: Budget  # On top of what it has spent.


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
