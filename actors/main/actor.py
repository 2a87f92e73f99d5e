"""Main: the user's only counterpart.

Its state is never stored. `_advance` derives it from the ledger and the conversation, so a
restarted Main goes on exactly where the last one stopped:

    idle -> thinking <-> acting -> executing (tasks run) -> thinking -> summarizing -> idle
"""

from collections.abc import Sequence
from pathlib import Path

from actors.bases.member import Member
from actors.jobs.ledger import Job
from actors.main.calls import Delegate, Steer
from actors.main.commands import event_for, with_consequences
from actors.main.ending import Ending
from actors.main.goal_tool import GoalCall
from actors.main.hearing import Hearing, start_tree
from actors.main.pursuit import Pursuit
from actors.main.turns import MAX_TASKS, owes_reply, runaway
from actors.main.voice import Voice
from actors.stages.calls import EVERY_CALL, StageCall
from actors.stages.clerk import Clerk
from actors.step.bookmark import Bookmark
from actors.step.calls import Effect
from actors.step.dialogue import Dialogue
from bus.client import Answer, Refused
from bus.line import Line
from bus.messages.base import Command, Done, Envelope, Event, Failure, Message
from bus.messages.builder import (
    RunBuild,
    RunTests,
)
from bus.messages.cluster import Launch
from bus.messages.context import CompactNow
from bus.messages.conversation import Notice
from bus.messages.nodes import NodeLost
from bus.messages.store import Record
from persistence.layout import Session
from tools.catalog import WORKING
from tools.host import Interrupted
from tools.tool import Arguments, ToolError

TOOLS: Sequence[type[Arguments]] = (*WORKING, Delegate, Steer, GoalCall, *EVERY_CALL)


class Main(Member):
    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self.state = "loading"
        self._early: list[Envelope] | None = []  # Commands that came before the ledger was whole.
        mark = Bookmark(Session(Path(launch.session)).bookmark)
        self.dialogue = Dialogue(self, "main", TOOLS, self._perform, self._take_start_tree, mark)
        self.transcript = self.dialogue.transcript
        self._voice = Voice(self, self.dialogue)
        self._pursuit = Pursuit(self, self.dialogue, self._voice.say)
        self._hearing = Hearing(self, self.dialogue, self._voice, self._pursuit)
        self._ending = Ending(self, self.dialogue, self._pursuit)

    def work(self) -> None:
        while True:
            try:
                if not self._advance():
                    return
            except Interrupted:
                continue  # The ledger shows it, and the next round acts on it.

    def _advance(self) -> bool:
        """Take the next step. False if there is none until something happens."""
        if self._pursuit.tend():
            return True
        job = self.ledger.open_job
        if job is None:
            self.dialogue.compaction.take_summary()
            self.state = "loading" if self.ledger.unheard else "idle"
            if first := next(iter(self.ledger.unheard.values()), None):
                self._hearing.hear(first, f"j{len(self.ledger.jobs) + 1}")
            return first is not None
        if "main" in job.pauses:  # Its request was refused, so no reply is on its way.
            self.dialogue.may_be_asking = False
        if job.interrupted:
            self.dialogue.calls.dismiss()
        elif self.transcript.unanswered:
            self.state = "acting"
            self.dialogue.calls.answer_next()
            return True
        elif not self._awaits_model(job) and self._hearing.tell_news(job):
            return True
        elif job.paused or "main" in job.pauses:
            self.state = "idle" if job.paused else "executing"
            return False
        elif owes_reply(job, self.transcript):
            self._think(job)
            return True
        if job.open_tasks:
            self.state = "executing"
            return False
        self._conclude(job)
        return True

    def _awaits_model(self, job: Job) -> bool:
        """A request from before a restart may be on its way, and no news must get before it."""
        return self.dialogue.may_be_asking and owes_reply(job, self.transcript)

    def _think(self, job: Job) -> None:
        self.state = "thinking"
        goal = self.ledger.carried
        if goal and goal.recent_tasks > MAX_TASKS and not job.open_tasks:
            self._conclude(job)
            return
        if failure := runaway(job, goal, self.transcript):
            self.dialogue.give_up(failure)
            return
        if not self.dialogue.may_be_asking:
            self._voice.equip()
            self._pursuit.before_asking(job)
        try:
            self.dialogue.ask(job)
        except Refused as refused:
            if refused.failure.kind == "conflict":
                raise
            notices = [Notice(text=str(refused))] if job.open_tasks else []
            self.dialogue.give_up(refused.failure, *notices)

    def _conclude(self, job: Job) -> None:
        self.state = "summarizing"
        self.dialogue.calls.background.end_all()
        self._ending.conclude(job)

    # The user's commands

    def catch_up(self) -> None:
        super().catch_up()
        early, self._early = self._early or [], None
        for command in early:
            self._receive(command)

    def handle(self, command: Envelope) -> Message | None:
        """Commands only enter the journal here, so Main takes them whatever it is doing."""
        if self._early is not None:
            self._early.append(command)
            return None
        if isinstance(command.message, CompactNow):
            return self._compact()
        event = event_for(command, self.ledger)
        if not isinstance(event, Event):
            return event or super().handle(command)
        record = Record(events=[*with_consequences(event, self.ledger)])
        self.bus.send("store", record, command.id, lambda answer: self.bus.answer(command, answer))
        return None

    def _compact(self) -> Message:
        job, transcript = next(reversed(self.ledger.jobs), ""), self.transcript
        at_rest = not (self.ledger.open_job or self.ledger.unheard or transcript.unanswered)
        cut = transcript.position if at_rest else transcript.room.tail(0)
        if transcript.turns and self.dialogue.compaction.begin(job, cut):
            return Done()
        return Failure(kind="invalid", reason="There is nothing to compact yet.")

    # Main's own calls

    def ask_builder(
        self, command: Command, kind: type[Answer], id: str = "", to: str = ""
    ) -> Answer:
        """In direct mode, builds and tests go to the job's first node that can be reached."""
        job = self.ledger.open_job
        if job and isinstance(command, RunBuild | RunTests):
            order, reasons = command.model_copy(update={"mirrored": True}), []
            for node in job.started.terms.nodes:
                try:
                    return super().ask_builder(order, kind, id, f"builder@{node}")
                except Refused as refused:
                    if refused.failure.kind != "node":
                        raise
                    reasons.append(str(refused))
            states = [self.ledger.nodes.get(node) for node in job.started.terms.nodes]
            if states and not any(isinstance(s, NodeLost) and s.midway for s in states):
                raise ToolError(f"Nothing was built. {' '.join(reasons)} Tell the user.")
        return super().ask_builder(command, kind, id, to)

    def _take_start_tree(self) -> None:
        job = self.ledger.open_job
        if job and not job.start_tree:
            self.commit(start_tree(self, job.started, self.ledger.carried))

    def _perform(self, call: Arguments) -> Effect:
        job = self.ledger.open_job
        self.dialogue.calls.background.end_all()  # Any of these may lead to a gate.
        if job and isinstance(call, StageCall):
            return call.perform(Clerk(self, job, self.dialogue.looking, self.transcript.position))
        assert job and isinstance(call, Delegate | Steer | GoalCall)
        return call.perform(self.ledger, job, self._voice.roster())
