"""A task and its attempts, as the ledger knows them."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar

from bus.messages.evidence import Receipt
from bus.messages.task import (
    Aborted,
    AttemptStarted,
    ExecutorResult,
    Finding,
    Purpose,
    Result,
    ReviewerResult,
    TaskCreated,
    TaskFinished,
    TaskPlaced,
    TaskSteered,
    VerifierResult,
    WorkerRole,
)

VERDICTS = ("approved", "changes_requested", "blocked")  # The gravest comes last.

Kind = TypeVar("Kind", bound=Result)


@dataclass
class Attempt:
    started: AttemptStarted
    steering: int = 0  # How often its task had been steered when it began.
    plan_steering: int = 0  # The same, of a part's plan.
    parts_done: frozenset[str] = frozenset()  # Those of its task that were complete by then.
    result: Result | None = None
    lost: str = ""  # Why the supervisor gave up on its worker.
    extensions: int = 0
    moves: list[str] = field(default_factory=list)  # The machines after its first.

    @property
    def node(self) -> str:
        return self.moves[-1] if self.moves else self.started.node

    @property
    def title(self) -> str:
        return self.started.specialist.name if self.started.specialist else self.started.role


@dataclass
class Task:
    created: TaskCreated
    attempts: list[Attempt] = field(default_factory=list)
    steering: list[TaskSteered] = field(default_factory=list)
    parts: list["Task"] = field(default_factory=list)
    placed: TaskPlaced | None = None
    placed_after: int = 0  # How many attempts it had had by then.
    cancelled: str = ""  # Why.
    finished: TaskFinished | None = None

    @property
    def id(self) -> str:
        return self.created.task

    @property
    def status(self) -> str:
        return self.finished.status if self.finished else "running" if self.attempts else "waiting"

    @property
    def running(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.result is None]

    @property
    def isolated(self) -> bool:
        return bool(self.attempts) and self.attempts[0].started.isolated

    @property
    def live_parts(self) -> list["Task"]:
        return [part for part in self.parts if not part.cancelled]

    def made_by(self, role: WorkerRole) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.started.role == role]

    def made_for(self, *purposes: Purpose) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.started.purpose in purposes]

    @property
    def outcomes(self) -> list[Result]:
        """A panel's verdicts count as one. Releasing a worktree is no part of the work."""
        results: list[Result] = []
        for purpose, attempts in groupby(self.attempts, lambda attempt: attempt.started.purpose):
            ended = [(each.title, each.result) for each in attempts if each.result]
            if purpose == "panel" and ended:
                results.append(_joint_verdict(ended))
            elif purpose != "release":
                results += [result for _, result in ended]
        return results

    def results(self, kind: type[Kind]) -> list[Kind]:
        return [result for result in self.outcomes if isinstance(result, kind)]

    @property
    def receipt(self) -> Receipt | None:
        return next((result.receipt for result in reversed(self.results(VerifierResult))), None)

    @property
    def unheard_steering(self) -> list[TaskSteered]:
        """A plan's is for its planner, and any other for its executor."""
        if self.created.kind == "plan":
            heard = [attempt.steering for attempt in self.made_by("planner")]
        else:
            heard = [result.steering_heard for result in self.results(ExecutorResult)]
        return self.steering[max(heard, default=0) :]

    @property
    def words(self) -> list[str]:
        return [*self.created.words, *(text for more in self.steering for text in more.words)]


def _joint_verdict(verdicts: list[tuple[str, Result]]) -> Result:
    if aborted := next((result for _, result in verdicts if isinstance(result, Aborted)), None):
        return aborted
    reviews = [(name, result) for name, result in verdicts if isinstance(result, ReviewerResult)]
    places: dict[tuple[str, int], dict[str, list[str]]] = {}  # Problem -> who sees it.
    for name, review in reviews:
        for found in review.findings:
            problems = places.setdefault((found.path.removeprefix("./"), found.line), {})
            problems.setdefault(found.problem, []).append(name)
    return ReviewerResult(
        status=max((review.status for _, review in reviews), key=VERDICTS.index),
        summary=" ".join(f"[{name}] {review.summary}" for name, review in reviews),
        findings=[
            Finding(
                path=path,
                line=line,
                problem=" ".join(f"[{', '.join(who)}] {what}" for what, who in problems.items()),
            )
            for (path, line), problems in sorted(places.items())
        ],
    )
