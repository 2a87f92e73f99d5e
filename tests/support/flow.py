"""Plays the scheduler's flow rules on a ledger, with no process and no socket."""

from actors.jobs.ledger import Ledger
from actors.scheduler.flow import decide
from bus.messages.evidence import Receipt
from bus.messages.job import JobStarted, Terms
from bus.messages.settings import Tuning
from bus.messages.task import (
    ArchitectResult,
    AttemptFinished,
    DebuggerResult,
    ExecutorResult,
    MergerResult,
    PlannerResult,
    ReviewerResult,
    TaskCreated,
    TaskPlaced,
    VerifierResult,
)


def executor(status="completed", **more):
    return ExecutorResult(status=status, summary="s", **more)


def gate(verdict="verified", changed=("a.cpp",), **more):
    receipt = Receipt(verdict=verdict, tree="b", start_tree="a", scope="", changed=changed, **more)
    return VerifierResult(status="rejected", summary="s", receipt=receipt)


def debugger(status="fixed"):
    return DebuggerResult(status=status, summary="s")


def reviewer(status="approved", **more):
    return ReviewerResult(status=status, summary="s", **more)


def architect(status="approved"):
    return ArchitectResult(status=status, summary="s")


def merger(status="merged"):
    return MergerResult(status=status, summary=f"It is {status}.")


def planner():
    return PlannerResult(summary="s")


class Board:
    def __init__(self, workers=4, panel=(), nodes=()):
        self.ledger, self.panel, self.events = Ledger(), panel, []
        self.apply(
            JobStarted(job="j1", text="x", terms=Terms(tuning=Tuning(workers=workers), nodes=nodes))
        )

    def __getitem__(self, task):
        return self.ledger.tasks[task]

    @property
    def running(self):
        return {a.started.task: a.started.purpose or a.title for a in self.ledger.open_job.running}

    def apply(self, *events):
        while events:
            for event in events:
                self._record(event)
                if getattr(event, "isolated", False):
                    self._record(TaskPlaced(task=event.task, worktree=1, base="a"))
            events = decide(self.ledger, self.panel)
        return self

    def add(self, task="t1", kind="change", **more):
        return self.apply(TaskCreated(job="j1", task=task, kind=kind, goal="", words=[], **more))

    def plan(self, *events, **parts):
        """Ends the planner's attempt. Each part is its fields; its area is a file of its own."""
        usual = {"job": "j1", "kind": "part", "plan": "t1", "goal": "", "words": []}
        created = [
            TaskCreated(task=id, **usual | {"write_area": [f"{id}.cpp"]} | fields)
            for id, fields in parts.items()
        ]
        return self.apply(*created, *events, self._ending("t1", planner()))

    def play(self, task, *results):
        for result in results:
            self.apply(self._ending(task, result))
        return self[task]

    def complete(self, part):
        self.play(part, executor(), gate(), reviewer(), *[merger()] * self[part].isolated)

    def _record(self, event):
        self.events.append(event)
        self.ledger.apply(event)

    def _ending(self, task, result):
        started = self[task].running[0].started
        assert result.role in (started.role, "runtime")
        return AttemptFinished(task=task, attempt=started.attempt, result=result)
