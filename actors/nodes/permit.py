"""What a node may say and hear. It speaks only as its own workers and its builder."""

import re

from actors.jobs.ledger import Ledger
from actors.jobs.tasks import Attempt
from bus.client import actor_of
from bus.messages import builder, cluster, conversation, job, nodes, task
from bus.messages.base import Cancel, Envelope, Message
from bus.messages.context import Compact, OpenAddress, Remember
from bus.messages.mcp import CallMcp, ListMcp
from bus.messages.memory import Recall
from bus.messages.store import Fetch, KeepArtifact, OpenArtifact, Record
from bus.messages.worktrees import PlaceTask
from tools.guard.roles import MATRIX, Rights
from tools.guard.servers import question, verdict

RANDOM_ID = re.compile(r"[0-9a-f]{12}-\d+")
SHARED = (
    job.UserSpoke | job.UserHeard | job.JobStarted | job.StartTreeTaken | job.JobAttended
    | job.QuestionAnswered | job.JobPaused | job.JobResumed | job.JobInterrupted | job.Rewound
)  # fmt: skip
OF_A_TASK = (
    task.TaskSteered | task.TaskCancelled | task.TaskPlaced | task.TaskFinished
    | task.AttemptStarted | task.AttemptFinished
)  # fmt: skip
WORKERS_STEPS = (
    conversation.EpochOpened | conversation.MessageAdded | conversation.ToolStarted
    | conversation.EditIntended | conversation.ToolFinished | conversation.Delta
    | conversation.BackgroundEnded | conversation.HookRan
)  # fmt: skip
BUILDERS_EVENTS = builder.BuildFinished | builder.TestsFinished | builder.BuildProgress


class Permit:
    def __init__(self, node: str, ledger: Ledger) -> None:
        self._node, self._ledger = node, ledger
        self.builder, self.supervisor = f"builder@{node}", f"supervisor@{node}"

    @property
    def running(self) -> list[Attempt]:
        open_job = self._ledger.open_job
        return [each for each in open_job.running if each.node == self._node] if open_job else []

    def may_speak(self, name: str) -> bool:
        """So a worker whose attempt has moved is no longer heard."""
        actor = actor_of(name)
        return actor in (self.builder, self.supervisor) or self._attempt(actor) is not None

    def allows(self, destination: str, envelope: Envelope) -> bool:
        """Of a command, or with no `destination` of a live event."""
        sender, message = actor_of(envelope.sender), envelope.message
        attempt = self._attempt(sender)
        # Answers are remembered by id, so another's id would get another's answer.
        if not (RANDOM_ID.fullmatch(envelope.id) or (attempt and _within(envelope.id, attempt))):
            return False
        match destination, message:
            case "store", Fetch() | KeepArtifact() | OpenArtifact() | Recall():
                return self.may_speak(sender)
            case "store", Record():
                return all(self._may_tell(sender, event) for event in message.events)
            case "", _:
                return getattr(message, "stream", "") == "live" and self._may_tell(sender, message)
            case "builder", nodes.Pack():
                return sender == self.builder
            case "builder", nodes.Land():
                return sender == self.builder and self._may_change(message)
            case "mcp", CallMcp():
                return attempt is not None and self._may_call(attempt, message, envelope.id)
        return attempt is not None and self._may_ask(attempt, destination, message)

    def shown(self, entry: Envelope) -> Envelope:
        """The event, or as much of it as the node needs."""
        event, own = entry.message, self.may_speak(entry.sender)
        match event:
            case job.JobFinished():
                return _without(entry, summary="", problem="", changed=[], receipt=None, usage={})
            case job.QuestionAsked() if not own:  # An "always" holds for its workers too.
                return _without(entry, title="", detail="")
        needed = self._needs(event) or (own and not isinstance(event, conversation.Step))
        if needed and not self._is_over(event):
            return entry
        return entry.model_copy(update={"message": nodes.Withheld()})

    def _attempt(self, name: str) -> Attempt | None:
        attempt = self._ledger.attempts.get(name)
        return attempt if attempt and attempt.node == self._node else None

    def _needs(self, event: Message) -> bool:
        if isinstance(event, conversation.Step):
            return any(_within(event.conversation, attempt) for attempt in self.running)
        about_tasks = task.TaskCreated | task.TimeExtended | nodes.AttemptMoved | OF_A_TASK
        return isinstance(event, SHARED | about_tasks)

    def _is_over(self, event: Message) -> bool:
        """Whether it is about a task of an earlier job. The ledger may not know a new one yet."""
        attempt = self._ledger.attempts.get(getattr(event, "attempt", ""))
        known = self._ledger.tasks.get(
            attempt.started.task if attempt else getattr(event, "task", "")
        )
        return known is not None and self._ledger.jobs[known.created.job].finished is not None

    def _may_ask(self, attempt: Attempt, destination: str, command: Message) -> bool:
        created = self._ledger.tasks[attempt.started.task].created
        match destination, command:
            case ("gateway", conversation.Ask(conversation=name, job=job_id)) | (
                "compactor",
                Compact(conversation=name, job=job_id),
            ):
                return _within(name, attempt) and job_id == created.job and attempt.result is None
            case "gateway" | "builder" | "mcp", Cancel():
                return _within(command.command, attempt)
            case "store", Remember():
                return command.role == attempt.started.role
            case "store", OpenAddress():
                ours = (
                    _within(command.conversation, attempt) and command.role == attempt.started.role
                )
                return ours and command.address != "history:main"
            case "builder", PlaceTask():
                return command.task == created.task and attempt.result is None
            case "supervisor", cluster.StartActor(name="compactor", role="compactor"):
                return True
            case "supervisor", cluster.StartActor(name="mcp", role="mcp"):
                return True
            case "mcp", ListMcp():
                return attempt.result is None
        return False

    def _may_call(self, attempt: Attempt, order: CallMcp, id: str) -> bool:
        """The call takes effect at home, so the node's own guard is not enough."""
        its = self._ledger.jobs[self._ledger.tasks[attempt.started.task].created.job]
        if attempt.result or not order.away or order.job != its.id:
            return False
        action = verdict(order.tool, its.policy, MATRIX.get(attempt.started.role, Rights()).changes)
        place = id.rpartition(":")[0]
        granted = (
            its.questions.get(q) for q, answer in its.answers.items() if answer.choice != "no"
        )
        here = (q for q in granted if q and q.question.rpartition(":")[0] == place)
        asked = question(order) in ((q.title, q.detail) for q in here)
        return action == "allow" or (action == "ask" and asked and id == f"{place}:mcp")

    def _may_tell(self, sender: str, event: Message) -> bool:
        if sender == self.builder:
            return isinstance(event, BUILDERS_EVENTS)
        if sender == self.supervisor:
            named = isinstance(event, cluster.AgentStarted | cluster.AgentExited) and event.name
            return bool(named) and (
                self.may_speak(str(named)) or str(named).endswith(f"@{self._node}")
            )
        if (attempt := self._attempt(sender)) is None or attempt.result:
            return False
        started = attempt.started
        job_id = self._ledger.tasks[started.task].created.job
        match event:
            case task.AttemptFinished():
                ours = (event.attempt, event.task) == (sender, started.task)
                return ours and event.result.role in (started.role, "runtime")
            case task.TimeExtended():
                return event.attempt == sender
            case job.JobPaused():
                return (event.actor, event.job) == (sender, job_id)
            case job.QuestionAsked():
                ours = event.job == job_id and event.kind == "permission"
                return ours and event.question not in self._ledger.jobs[job_id].questions
            case job.QuestionAnswered():  # Only a person can say yes.
                return event.choice == "no" and not event.by_person
            case conversation.Notice():
                return True
        return isinstance(event, WORKERS_STEPS) and _within(event.conversation, attempt)

    def _may_change(self, land: nodes.Land) -> bool:
        for attempt in self.running:
            its = self._ledger.tasks[attempt.started.task]
            place = its.placed.worktree if its.placed else 0
            if (place, its.created.job) == (land.worktree, land.job):
                writable = self._ledger.jobs[land.job].policy.mode != "read-only"
                return writable and attempt.started.role != "reviewer"
        return False


def _without(entry: Envelope, **blanks: object) -> Envelope:
    return entry.model_copy(update={"message": entry.message.model_copy(update=blanks)})


def _within(name: str, attempt: Attempt) -> bool:
    """Whether it is the attempt's conversation, or an id or a side call that belongs to that."""
    return name.partition("@")[0] == attempt.started.conversation
