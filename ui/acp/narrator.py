"""The projection's items, as the protocol's session updates."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from acp import schema

from actors.context.prompts import joined
from actors.jobs.tasks import Task
from bus.messages.base import Envelope
from bus.messages.conversation import ModelChosen, ModelReplied
from bus.messages.job import JobFinished, QuestionAnswered, QuestionAsked
from ui.acp import calls, questions
from ui.fences import fenced
from ui.inert import inert, one_line
from ui.items import CLOSING_CALLS, Call, Ending, Handover, Item, Note, Speech, UserWords, Verdict
from ui.printer import receipt_lines
from ui.projection import Projection
from ui.team import short

Chunk = schema.UserMessageChunk | schema.AgentMessageChunk | schema.AgentThoughtChunk
Update = (
    Chunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.UsageUpdate
    | schema.AvailableCommandsUpdate
)
PLAN_STATUS = {"running": "in_progress", "completed": "completed"}  # The rest is pending.
SETBACKS = ("blocked", "failed", "interrupted", "rejected", "escalated", "conflict", "stuck")


class Narrator:
    def __init__(self, root: Path) -> None:
        self.view, self._root = Projection(), root
        self._sent: dict[tuple[Speech, str], str] = {}  # Of each speech that is still streaming.
        self._open: dict[
            Call | str, str
        ] = {}  # The ids of unfinished calls, workers and questions.
        self._plan: list[schema.PlanEntry] = []
        self._speaker: object = None  # Whose chunk came last.
        self._answer = ""  # Main's latest words.
        self._cost = 0.0

    def updates(self, entry: Envelope, *, echo: bool = True) -> Iterator[Update]:
        """An editor shows its own prompts, and wants no `echo` of them."""
        event, items = entry.message, self.view.apply(entry)
        match event:
            case QuestionAsked():
                call = self.question(event)
                self._open[call.tool_call_id] = call.tool_call_id
                yield call
            case QuestionAnswered() if job := self.view.ledger.open_job:
                id = questions.call_id(job.id, event.question)
                yield from self._end(id, failed=event.choice == "no")
            case ModelChosen():
                pass
            case _:
                for item in items:
                    if echo or not isinstance(item, UserWords):
                        yield from self._item(item, entry.seq)
        if isinstance(event, ModelReplied):
            yield from self._usage(event)
        elif entry.seq and (plan := self._current_plan()) != self._plan:
            self._plan = plan
            yield schema.AgentPlanUpdate(entries=plan)

    def question(self, asked: QuestionAsked) -> schema.ToolCallStart:
        return questions.as_call(asked, self.view.call_behind(asked), self._root)

    def begin_reply(self) -> None:
        self._speaker = None

    def note(self, markdown: str) -> Chunk:
        return self._chunk(schema.AgentMessageChunk, markdown, object())

    def cut_short(self) -> Iterator[Update]:
        """Or else an editor would show them as running for ever."""
        for id in self._open.values():
            yield schema.ToolCallProgress(tool_call_id=id, status="failed")

    def _item(self, item: Item, seq: int) -> Iterator[Update]:
        match item:
            case UserWords():
                yield self._chunk(schema.UserMessageChunk, item.text, item)
            case Speech():
                yield from self._speech(item)
            case Call() if item.name not in CLOSING_CALLS:
                yield self._call(item, seq)
            case Handover() if item.task:
                id = self._open[item.conversation] = f"worker-{seq}"
                yield schema.ToolCallStart(
                    tool_call_id=id,
                    title=calls.title(f"{item.name} ({item.about})", ""),
                    kind="think",
                    status="in_progress",
                )
            case Verdict():
                summary = inert(item.result.summary)
                points = "\n".join(f"- {inert(point)}" for point in item.points)
                report = calls.shown(joined(f"**{item.status}**", summary, points))
                failed = item.status in SETBACKS
                yield from self._end(item.conversation, failed=failed, content=[report])
            case Note():
                yield self.note(inert(f"[{item.tag}] {item.text}" if item.tag else item.text))
            case Ending():
                yield from self.cut_short()
                self._open.clear()
                if ending := self._ending(item.finished):
                    yield self.note(ending)

    def _chunk(self, kind: type[Chunk], text: str, speaker: object) -> Chunk:
        """Editors join the chunks of one kind, so each speaker begins a paragraph."""
        last, self._speaker = self._speaker, (kind, speaker)
        follows = isinstance(last, tuple) and last[0] is kind and last[1] is not speaker
        return kind(content=schema.TextContentBlock(text="\n\n" * follows + text))

    def _speech(self, speech: Speech) -> Iterator[Update]:
        """Only Main speaks to the user. Workers that have company would garble each other."""
        if speech.tag and not speech.done:
            return
        mains = speech.conversation == "main"
        voice = schema.AgentMessageChunk if mains else schema.AgentThoughtChunk
        for part, kind in (("thinking", schema.AgentThoughtChunk), ("text", voice)):
            whole, sent = getattr(speech, part), self._sent.pop((speech, part), "")
            if not speech.done:
                self._sent[speech, part] = whole
            if whole.startswith(sent):
                if rest := whole.removeprefix(sent):
                    speaker = speech if mains or part == "thinking" else speech.conversation
                    yield self._chunk(kind, f"[{speech.tag}] " * bool(speech.tag) + rest, speaker)
            elif whole and "".join(whole.split()) != "".join(sent.split()):
                yield self._chunk(kind, whole, object())  # Some of the stream was lost.
        if mains:
            self._answer = speech.text

    def _call(self, call: Call, seq: int) -> Update:
        known, fields = call in self._open, calls.progress(call, self._root)
        id = self._open.setdefault(call, f"call-{seq}")
        if call.output:
            del self._open[call]
        if known:
            return schema.ToolCallProgress(tool_call_id=id, **fields)
        self._speaker = None
        return schema.ToolCallStart(tool_call_id=id, **calls.heading(call, self._root) | fields)

    def _end(self, key: str, *, failed: bool, **fields: Any) -> Iterator[Update]:
        if id := self._open.pop(key, None):
            yield schema.ToolCallProgress(
                tool_call_id=id, status="failed" if failed else "completed", **fields
            )

    def _ending(self, finished: JobFinished) -> str:
        unsaid = finished.summary not in (self._answer, finished.problem)
        receipt = ""
        if finished.outcome != "answered":
            rows = inert("\n".join(receipt_lines(finished)[1:]))
            receipt = joined(f"**{finished.outcome}**", rows and fenced(rows))
        return joined(finished.summary * unsaid, inert(finished.problem), receipt)

    def _usage(self, reply: ModelReplied) -> Iterator[Update]:
        self._cost += reply.usage.cost
        if (status := self.view.status).window:
            cost = schema.Cost(amount=self._cost, currency="USD") if self._cost else None
            yield schema.UsageUpdate(used=status.context, size=status.window, cost=cost)

    def _current_plan(self) -> list[schema.PlanEntry]:
        job = next(reversed(self.view.ledger.jobs.values()), None)
        tasks = [task for task in job.tasks if not task.cancelled] if job else []
        return [_entry(each) for task in tasks for each in task.live_parts or [task]]


def _entry(task: Task) -> schema.PlanEntry:
    text = one_line(task.created.goal, 200)
    if task.created.plan:
        after = ", ".join(map(short, task.created.depends_on))
        text = f"{short(task.id)}: {text}" + f" (after {after})" * bool(after)
    if task.finished and task.status != "completed":
        text += f" ({task.status})"
    status = PLAN_STATUS.get(task.status, "pending")
    return schema.PlanEntry.model_validate(
        {"content": text, "priority": "medium", "status": status}
    )
