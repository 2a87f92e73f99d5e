"""The base of the actors that take part in jobs: each keeps a ledger from the journal."""

import time

from actors.bases.clock import Clock
from actors.jobs.ledger import Ledger
from actors.runtime.actor import Actor
from bus.client import Answer, Refused, expected
from bus.follower import Follower
from bus.line import Line
from bus.messages.base import Cancel, Command, Done, Envelope, Event
from bus.messages.builder import BuildFinished, Placed, TestsFinished
from bus.messages.cluster import Launch, StartActor
from bus.messages.job import JobInterrupted, QuestionAnswered, QuestionAsked
from bus.messages.store import Outline
from bus.messages.task import AttemptFinished, AttemptStarted, TaskCreated, TaskFinished
from tools.host import Interrupted

# What makes a member act. Other job events pass by, and are no cause of what it does next.
CAUSES = (
    TaskCreated
    | TaskFinished
    | AttemptStarted
    | AttemptFinished
    | JobInterrupted
    | QuestionAnswered
    | BuildFinished
    | TestsFinished
)


class Member(Actor):
    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self.ledger = Ledger()
        # A link judges late messages by their attempts, and lets no `Outline` through.
        whole = launch.node or launch.role == "link"
        outline = None if whole else Outline(attempt=launch.name)
        self._follower = Follower(self.bus, self._observe, "job", outline=outline)
        self._builder_started = False
        self.clock = Clock()

    @property
    def model_role(self) -> str:
        return self.launch.role

    @property
    def task_id(self) -> str:
        return ""

    @property
    def worktree(self) -> int:
        return 0

    @property
    def start_tree(self) -> str:
        """What its changes are counted from; empty until something may write."""
        return job.start_tree if (job := self.ledger.open_job) else ""

    @property
    def interrupted(self) -> bool:
        job = self.ledger.open_job
        return job is not None and job.interrupted

    def run(self) -> None:
        self.catch_up()
        super().run()

    def catch_up(self) -> None:
        self._follower.reach()

    def commit(self, *events: Event) -> None:
        """Record the events, and return once the ledger shows them."""
        seqs = self.bus.record(*events)
        self.await_seq([seq for seq, e in zip(seqs, events, strict=True) if e.stream == "job"])

    def await_seq(self, seqs: list[int]) -> None:
        """Return once the ledger shows these events of the job stream."""
        self._follower.reach(max(seqs, default=0))

    def request(self, to: str, command: Command, kind: type[Answer], id: str = "") -> Answer:
        """A call that the user can interrupt. It waits until the other side has really stopped."""
        pending, cancelled = self.bus.send(to, command, id), False
        while pending.answer is None:
            if self.interrupted and not cancelled:
                self.bus.send(to, Cancel(command=pending.id))
                cancelled = True
            self.bus.poll()
        try:
            return expected(pending.answer, kind)
        except Refused as refused:
            if refused.failure.kind == "interrupted":
                raise Interrupted from refused
            raise

    def pause(self, seconds: float) -> None:
        """Let time pass, while it stays on the bus and can be interrupted."""
        deadline = time.monotonic() + seconds
        self.bus.poll(0)
        while not self.interrupted:
            if (left := deadline - time.monotonic()) <= 0:
                return
            self.bus.poll(left)
        raise Interrupted

    def consult(self, question: QuestionAsked) -> QuestionAnswered:
        """Wait for a person's answer; with nobody there, it is no. A restart asks nothing twice."""
        job, id = self.ledger.jobs[question.job], question.question
        if id not in job.questions:
            refusal = QuestionAnswered(question=id, choice="no", by_person=False)
            self.commit(question, *([] if job.attended else [refusal]))
        state, self.state = self.state, "confirming"
        with self.clock.standing_still():
            while id not in job.answers:
                if self.interrupted:
                    raise Interrupted
                self.bus.poll()
        self.state = state
        return job.answers[id]

    def ask_builder(
        self, command: Command, kind: type[Answer], id: str = "", to: str = ""
    ) -> Answer:
        if isinstance(command, Placed):
            command = command.model_copy(update={"worktree": self.worktree})
        with self.clock.standing_still():
            return self.request(to or self.builder(), command, kind, id)

    def bring_home(self) -> None:
        """On a node: make the changes so far safe from its loss. Raises `ToolError`."""

    def builder(self) -> str:
        """The builder's name, once it is sure to be there."""
        if self.launch.node:
            return f"builder@{self.launch.node}"
        if not self._builder_started:
            self.bus.call("supervisor", StartActor(name="builder", role="builder"), Done)
            self._builder_started = True
        return "builder"

    def _observe(self, entry: Envelope) -> None:
        self.ledger.apply(entry.message)
        if isinstance(entry.message, CAUSES):
            self.bus.cause = entry.id
