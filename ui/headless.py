"""Follows one job to its end with no TUI."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NoReturn

from actors.goals.state import Goal
from actors.runtime.cluster import Cluster, ClusterGone
from bus.client import Refused
from bus.messages.base import Done, Envelope
from bus.messages.conversation import Budget, ChooseModel
from bus.messages.goal import EditGoal, GoalChange, GoalTerms
from bus.messages.job import JobFinished, Outcome, RaiseBudget, SetMode, Submit, Terms, UserHeard
from bus.messages.store import Recorded
from persistence.errors import ConfigError, StorageError
from persistence.images import Picture
from persistence.layout import Project, Session
from tools.guard.notices import protection_notices
from ui.images import attach
from ui.launch import cluster_for
from ui.link import Link
from ui.printer import JsonPrinter, LinePrinter
from ui.projection import Projection

EXIT_CODES: dict[Outcome, int] = {
    "answered": 0,
    "documented": 0,
    "verified": 0,
    "failed": 1,
    "blocked": 3,
    "unverified": 4,
    "interrupted": 130,
}
CARRY_ON = "Carry on with the goal."


class Paused(Exception):
    """The job waits for more budget, and stays open."""


@dataclass(frozen=True)
class Request:
    text: str
    terms: Terms = field(default_factory=Terms)
    direct: bool | None = None  # None leaves the session's mode as it is.
    model: str | None = None
    goal: GoalTerms | Literal["resume"] | None = None
    more: Budget | None = None  # For a goal that is resumed.
    pictures: Sequence[Picture] = ()


def submit(link: Link, request: Request) -> str:
    """Return the message's id, once it is in the journal."""
    if request.model:
        link.bus.call("gateway", ChooseModel(model=request.model), Done)
    if request.direct is not None:
        link.bus.call("main", SetMode(direct=request.direct), Recorded)
    id = f"{link.bus.name}-prompt"
    images = attach(link.bus, request.pictures)
    message = Submit(text=request.text, terms=request.terms, goal=request.goal, images=images)
    link.bus.call("main", message, Recorded, id)
    return id


@contextmanager
def refusals_explained() -> Iterator[None]:
    try:
        yield
    except (Refused, ClusterGone) as error:
        raise ConfigError(str(error)) from error


def carry(
    project: Project, session: Session | None, request: Request | Budget | None, as_json: bool
) -> NoReturn:
    """In the session's cluster, or in one of its own. It exits with the outcome's code."""
    model = request.model if isinstance(request, Request) else None
    with refusals_explained():
        cluster, owned = cluster_for(project, session, model, tied=True)
        sys.exit(Run(project.root, cluster, as_json, owned).carry(request))


class Run:
    def __init__(self, root: Path, cluster: Cluster, as_json: bool, owned: bool) -> None:
        """An `owned` cluster stops with the run."""
        self._root, self._cluster, self._owned = root, cluster, owned
        self._printer = JsonPrinter() if as_json else LinePrinter()
        self._view = Projection()
        self._jobs: dict[str, str] = {}  # By the id of each message of the user's.
        self._began = time.monotonic()

    def carry(self, request: Request | Budget | None) -> int:
        """Without a `Request`, the session's job, maybe with more budget. Returns the exit code."""
        try:
            try:
                finished = self._follow(request)
            finally:
                self._cluster.stop() if self._owned else self._cluster.leave()
        except Paused as paused:
            finished = self._cut_short("blocked", str(paused))
        except KeyboardInterrupt:
            finished = self._cut_short("interrupted", "")
        except ClusterGone as gone:
            finished = self._cut_short("failed" if str(gone) else "interrupted", str(gone))
        seconds = time.monotonic() - self._began
        self._printer.end(finished, self._cluster.session.id, seconds)
        from ui.logbook import log_timings  # After the result, which should not wait for it.

        log_timings(self._cluster.session.id)
        return EXIT_CODES[finished.outcome]

    def _follow(self, request: Request | Budget | None) -> JobFinished:
        link, ledger = Link(self._cluster, "ui"), self._view.ledger
        self._cluster.attend()
        history, head = link.history()
        for entry in history:
            self._view.apply(entry)
        link.follow(head, self._observe, live=["build_progress"])
        goal = ledger.goal
        if goal and not isinstance(request, Request):
            request = self._resumption(goal, request) or request
        if goal and isinstance(request, Request) and request.more:
            change = GoalChange(budget=goal.budget_with(request.more))
            link.bus.call("main", EditGoal(change=change), Recorded)
            while goal.budget != change.budget:
                link.bus.poll()
        if isinstance(request, Budget):
            if job := ledger.open_job:
                resumes = job.resumes
                link.bus.send("main", RaiseBudget(budget=request))
                while job.resumes == resumes and job.finished is None:
                    link.bus.poll()
            request = None
        if request:
            for notice in protection_notices(Project(self._root), request.terms.policy):
                self._printer.note(notice)
        if request and ledger.open_job and not request.goal:
            self._printer.note(
                "This session's last job is unfinished, and goes on with your message."
            )
        message = submit(link, request) if request else next(reversed(ledger.unheard), None)
        if message is None and not ledger.jobs:
            raise ConfigError("That session has no job to resume. Start one with `air run`.")
        while message and message not in self._jobs:
            queued = message in ledger.unheard and ledger.unheard[message].queued
            if queued and ledger.open_job and ledger.open_job.paused:  # Its turn will not come.
                raise Paused(ledger.open_job.paused)
            link.bus.poll()
        job = ledger.jobs[self._jobs[message] if message else next(reversed(ledger.jobs))]
        while True:
            goal = ledger.goal if ledger.goal and job.id in ledger.goal.jobs else None
            if goal is None or goal.tracked == goal.revision:  # Its files are written.
                if job.finished:
                    return job.finished
                if job.paused and goal is None:
                    raise Paused(job.paused)
                if job.paused and goal and goal.status == "paused":
                    raise Paused(f"The goal is paused. {goal.reason}")
            link.bus.poll()

    def _resumption(self, goal: Goal, more: Budget | None) -> Request | None:
        """If the session's last job ended with its goal paused."""
        ledger = self._view.ledger
        last = ledger.jobs[goal.jobs[-1]]
        stopped = last.finished and EXIT_CODES[last.finished.outcome]
        ended = stopped and last.id == next(reversed(ledger.jobs)) and not ledger.unheard
        if goal.status != "paused" or not ended or (goal.overdrawn and not more):
            return None
        terms = last.started.terms.model_copy(update={"attended": False})
        return Request(CARRY_ON, terms, goal="resume", more=more)

    def _observe(self, entry: Envelope) -> None:
        if isinstance(entry.message, UserHeard):
            self._jobs[entry.message.id] = entry.message.job
        items = self._view.apply(entry)
        if not self._view.is_aside(entry.message):
            self._printer.show(entry, items)

    def _cut_short(self, outcome: Outcome, problem: str) -> JobFinished:
        """What to report of a job that the journal still has open."""
        job, session = self._view.ledger.open_job, self._cluster.session.id
        stopped = "Stopped" if self._owned else "Left"
        summary = problem or f"{stopped} before the end. Carry on with `air resume {session}`."
        changed = []
        if job and job.start_tree and self._owned:
            from actors.builder.keeper import own_changes

            try:
                changes = own_changes(Project(self._root), session, [job.id], job.start_tree)
                changed = [change.path for change in changes]
            except StorageError as error:  # It must not hide why the job has ended.
                self._printer.note(f"The changed files cannot be listed. {error}")
        return JobFinished(
            job=job.id if job else "",
            outcome=outcome,
            summary=summary,
            problem=problem,
            changed=changed,
            receipt=None,
            usage=self._view.status.job_usage,
        )
