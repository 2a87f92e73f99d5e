"""The domain rows that each event is committed with."""

import json

import apsw

from bus.messages.base import Envelope
from bus.messages.builder import BuildFinished, TestsFinished
from bus.messages.cluster import AgentExited, AgentStarted
from bus.messages.conversation import (
    Block,
    Budget,
    EpochOpened,
    MessageAdded,
    ModelReplied,
    ModelRetried,
    ToolFinished,
    ToolStarted,
    Turn,
    Usage,
)
from bus.messages.evidence import Artifact, BuildResult, Diagnostic, TestResult
from bus.messages.job import JobFinished, JobResumed, JobStarted
from bus.messages.task import AttemptFinished, AttemptStarted, TaskCreated, TaskFinished, TaskPlaced


class Conflict(Exception):
    """The event contradicts the journal, so its sender is out of date."""


def derive(db: apsw.Connection, entry: Envelope) -> None:
    rows = _Rows(db, entry.seq, entry.time)
    match event := entry.message:
        case EpochOpened():
            rows.insert("epochs", event.conversation, event.epoch, event.role, entry.seq)
        case MessageAdded():
            rows.message(event, "user", [{"type": "text", "text": event.text}])
        case ModelReplied():
            rows.message(event, "assistant", event.content)
            rows.spend(event.job, event.role, event.usage)
            db.execute("DELETE FROM message_drafts WHERE conversation = ?", (event.conversation,))
        case ModelRetried():
            rows.spend(event.job, event.role, event.usage)
        case ToolStarted():
            started = (event.name, event.subject, "running", entry.time, None)
            rows.insert("tool_runs", event.conversation, event.call, *started, verb="REPLACE")
        case ToolFinished():
            rows.tool_result(event)
        case JobStarted():
            budget = event.terms.budget.model_dump_json()
            rows.insert("jobs", event.job, event.text, budget, entry.time, None)
        case JobResumed():
            rows.raise_budget(event)
        case JobFinished():
            db.execute("UPDATE jobs SET outcome = ? WHERE id = ?", (event.outcome, event.job))
        case TaskCreated():
            rows.task(event)
        case TaskPlaced() if event.worktree:
            rows.insert("workspaces", event.task, f"worktree {event.worktree}", verb="REPLACE")
        case TaskFinished():
            rows.task_status(event.task, event.status)
        case AttemptStarted():
            attempt = (event.attempt, event.task, event.role, event.conversation)
            rows.insert("task_attempts", *attempt, "running", None)
            rows.task_status(event.task, "running")
        case AttemptFinished():
            rows.attempt_result(event)
        case AgentStarted():
            agent = (event.name, event.role, event.pid, event.incarnation)
            rows.insert("agents", *agent, "running", None, verb="REPLACE")
        case AgentExited():
            sql = "UPDATE agents SET status = 'exited', error = ? WHERE name = ?"
            db.execute(sql, (event.error, event.name))
        case BuildFinished(result=build):
            rows.run(build, build.status == "passed", build.diagnostics)
        case TestsFinished(result=tests):
            rows.run(tests.build, tests.build.status == "passed", tests.build.diagnostics)
            rows.run(tests, tests.green, [d for case in tests.cases for d in case.diagnostics])


class _Rows:
    def __init__(self, db: apsw.Connection, seq: int, time: float) -> None:
        self._db, self._seq, self._time = db, seq, time

    def insert(self, table: str, *values: str | float | None, verb: str = "INSERT") -> None:
        self._db.execute(f"{verb} INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def message(self, turn: Turn, role: str, content: list[Block]) -> None:
        epoch, length = self._db.execute(
            "SELECT (SELECT max(epoch) FROM epochs WHERE conversation = ?1),"
            " (SELECT coalesce(max(position) + 1, 0) FROM messages WHERE conversation = ?1)",
            (turn.conversation,),
        ).get
        if epoch is None or turn.position != length:
            raise Conflict(f"{turn.conversation} is not at position {turn.position}")
        text = json.dumps(content, ensure_ascii=False)
        self.insert("messages", turn.conversation, turn.position, epoch, role, text, self._seq)

    def spend(self, job: str, role: str, usage: Usage) -> None:
        sql = "SELECT usage FROM spending WHERE job = ? AND role = ?"
        if before := self._db.execute(sql, (job, role)).get:
            usage += Usage.model_validate_json(before)
        self.insert("spending", job, role, usage.model_dump_json(), verb="REPLACE")

    def tool_result(self, event: ToolFinished) -> None:
        output = event.output
        block = {"type": "tool_result", "tool_use_id": event.call, "content": output.text}
        self.message(event, "user", [block | {"is_error": output.is_error}])
        run = self._db.execute(
            "UPDATE tool_runs SET status = ?, finished = ? WHERE conversation = ? AND call = ?"
            " RETURNING subject, finished - started",
            ("failed" if output.is_error else "done", self._time, event.conversation, event.call),
        ).get
        if run and (code := output.exit_code) is not None:
            self.insert("command_runs", self._seq, run[0], code == 0, code, run[1])
        self._refer_to(output.artifact)

    def raise_budget(self, event: JobResumed) -> None:
        rows = self._db.execute("SELECT usage FROM spending WHERE job = ?", (event.job,))
        spent, more = sum((Usage.model_validate_json(u) for (u,) in rows), Usage()), event.budget
        budget = Budget(
            tokens=more.tokens and more.tokens + spent.tokens,
            dollars=more.dollars and more.dollars + spent.cost,
        )
        sql = "UPDATE jobs SET budget = ? WHERE id = ?"
        self._db.execute(sql, (budget.model_dump_json(), event.job))

    def task(self, event: TaskCreated) -> None:
        self._db.execute(
            "INSERT INTO tasks VALUES (?, ?, ?, ?4, 'waiting') ON CONFLICT DO UPDATE SET goal = ?4",
            (event.task, event.job, event.kind, event.goal),
        )
        self.insert("workspaces", event.task, ".", verb="INSERT OR IGNORE")
        self._db.execute("DELETE FROM task_dependencies WHERE task = ?", (event.task,))
        for other in event.depends_on:
            self.insert("task_dependencies", event.task, other)

    def task_status(self, task: str, status: str) -> None:
        self._db.execute("UPDATE tasks SET status = ? WHERE id = ?", (status, task))

    def attempt_result(self, event: AttemptFinished) -> None:
        self._db.execute(
            "UPDATE task_attempts SET status = ?, summary = ? WHERE id = ? AND status = 'running'",
            (event.result.status, event.result.summary, event.attempt),
        )
        if not self._db.changes():
            raise Conflict(f"attempt {event.attempt} has ended already")

    def run(self, result: BuildResult | TestResult, passed: bool, found: list[Diagnostic]) -> None:
        if command := " && ".join(result.commands):
            self.insert("command_runs", self._seq, command, passed, None, result.seconds)
        for d in found:
            place = (d.stage, d.severity, d.path, d.line)
            self.insert("diagnostics", self._seq, *place, d.message, d.signature)
        self._refer_to(result.log)

    def _refer_to(self, artifact: Artifact | None) -> None:
        if artifact:
            self.insert("evidence_refs", self._seq, artifact.hash)
