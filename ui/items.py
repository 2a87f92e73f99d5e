"""The entries of a transcript, as every front end shows them."""

from dataclasses import dataclass
from typing import Literal

from actors.context.results import judgements
from bus.messages.conversation import ToolOutput
from bus.messages.job import JobFinished
from bus.messages.task import (
    ArchitectResult,
    Claim,
    Finding,
    ResearcherResult,
    Result,
    ReviewerResult,
    VerifierResult,
)

CLOSING_CALLS = ("finish", "plan")  # Their verdict follows.


@dataclass(eq=False, kw_only=True)
class Item:
    conversation: str = "main"
    role: str = "main"
    seq: int = 0  # Of the event that began it; 0 if that is not in the journal.
    tag: str = ""  # Whose it is, where several workers interleave.


@dataclass(eq=False, kw_only=True)
class UserWords(Item):
    text: str


@dataclass(eq=False, kw_only=True)
class Briefing(Item):
    """What the runtime told a worker."""

    text: str


@dataclass(eq=False, kw_only=True)
class Speech(Item):
    text: str = ""
    thinking: str = ""
    done: bool = False


@dataclass(eq=False, kw_only=True)
class Call(Item):
    name: str
    subject: str = ""
    live: str = ""  # The end of a running command's output.
    output: ToolOutput | None = None


@dataclass(eq=False, kw_only=True)
class Note(Item):
    text: str
    level: Literal["info", "news", "warning"] = "info"  # `air run` leaves out the first.


@dataclass(eq=False, kw_only=True)
class Handover(Item):
    """A worker takes over the task; with no task, Main is back."""

    task: str
    specialist: str = ""
    purpose: str = ""
    node: str = ""

    @property
    def name(self) -> str:
        return self.specialist or self.role

    @property
    def about(self) -> str:
        return ", ".join(filter(None, [self.task, self.purpose, self.node and f"on {self.node}"]))


@dataclass(eq=False, kw_only=True)
class Verdict(Item):
    result: Result
    purpose: str = ""

    @property
    def status(self) -> str:
        if isinstance(self.result, VerifierResult):
            judged = self.result.criteria is not None
            return self.result.status if judged else self.result.receipt.verdict
        designed = self.purpose == "design" and self.result.status == "approved"
        return "designed" if designed else self.result.status

    @property
    def is_document(self) -> bool:
        """A plan or a design, which is never cut short."""
        return self.result.role == "planner" or self.purpose in ("design", "impact")

    @property
    def points(self) -> list[str]:
        """Its findings, or its claims with their sources."""
        match self.result:
            case ReviewerResult() | ArchitectResult():
                return [_placed(finding) for finding in self.result.findings]
            case VerifierResult():
                return judgements(self.result)
            case ResearcherResult():
                return [_sourced(claim) for claim in self.result.claims]
        return []


@dataclass(eq=False, kw_only=True)
class Ending(Item):
    finished: JobFinished
    seconds: float


@dataclass(eq=False, kw_only=True)
class Listing(Item):
    """A command's answer, which only this front end shows."""

    title: str
    rows: list[tuple[str, ...]]


def _placed(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{place} {finding.problem}" if finding.path else finding.problem


def _sourced(claim: Claim) -> str:
    basis = [claim.level, claim.source, "speculative" * claim.speculative]
    return f"{claim.text} ({', '.join(filter(None, basis))})"
