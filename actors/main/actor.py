"""Main: the user's only counterpart.

Its state is never stored. `_advance` derives it from the ledger and the conversation, so a
restarted Main goes on exactly where the last one stopped:

    idle -> thinking <-> acting -> executing (tasks run) -> thinking -> summarizing -> idle
"""

from collections.abc import Sequence
from pathlib import Path

from actors.context.prompts import prompt, tagged
from actors.goals.state import Goal
from actors.ledger import Job
from actors.main.calls import Delegate, Steer, new_task
from actors.main.commands import event_for
from actors.main.goal_tool import GoalCall
from actors.main.history import rewind_event, rewind_position, undo_news
from actors.main.outcome import outcome_of
from actors.main.pursuit import RESUME, Pursuit
from actors.main.reports import report
from actors.member import Answer, Member
from actors.specialists.roster import Roster, load_roster
from actors.stages.calls import CALLS, EVERY_CALL, StageCall
from actors.stages.clerk import Clerk
from actors.stages.closing import close, stage_outcome, went_straight
from actors.stages.opening import opening, starts_a_job
from actors.step.bookmark import Bookmark
from actors.step.dialogue import Dialogue, Effect
from bus.client import Refused
from bus.line import Line
from bus.messages.base import Command, Done, Envelope, Event, Failure, Message
from bus.messages.builder import (
    CompareTrees,
    Comparison,
    ListOwnChanges,
    RunBuild,
    RunTests,
    Snapshot,
    TakeSnapshot,
)
from bus.messages.cluster import Launch
from bus.messages.context import CompactNow
from bus.messages.conversation import Notice, ToolFinished, Usage
from bus.messages.goal import GoalCancelled, GoalPaused, GoalResumed, GoalSpent
from bus.messages.job import (
    JobFinished,
    JobInterrupted,
    JobResumed,
    JobStarted,
    Rewind,
    StartTreeTaken,
    UserHeard,
    UserSpoke,
)
from bus.messages.nodes import NodeLost
from bus.messages.store import Record, Spent, Tally
from bus.messages.task import Aborted, TaskCreated
from persistence.errors import StorageError
from persistence.layout import Project, Session
from persistence.undo import History
from tools.catalog import READING, WORKING
from tools.host import Interrupted
from tools.tool import Arguments, ToolError

GATES = 5  # For one job, so that a tree that never stands still ends it too.
# For one job. They end a model that has no price, and so meets no budget, and never stops.
MAX_REPLIES = 5000
MAX_TASKS = 20  # Under a goal, so many count as one continuation.
CUT_OFF_REPLIES = 3
TOOLS: Sequence[type[Arguments]] = (*WORKING, Delegate, Steer, GoalCall, *EVERY_CALL)
HANDS_OVER = (Delegate.name, Steer.name)


class Main(Member):
    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self.state = "loading"
        self._early: list[Envelope] | None = []  # Commands that came before the ledger was whole.
        self._entering = ""  # The stage of the job that is about to start.
        self._rosters: dict[int, Roster] = {}
        mark = Bookmark(Session(Path(launch.session)).bookmark)
        self.dialogue = Dialogue(self, "main", TOOLS, self._perform, self._take_start_tree, mark)
        self.transcript = self.dialogue.transcript
        self._pursuit = Pursuit(self, self.dialogue, self._say)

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
        if isinstance(command.message, Rewind):
            event: Message | None = rewind_event(command.message, self.ledger)
        else:
            event = event_for(command, self.ledger)
        if not isinstance(event, Event):
            return event or super().handle(command)
        record, job = Record(events=[event]), self.ledger.open_job
        if (
            isinstance(event, UserSpoke)
            and job
            and job.pauses
            and not (event.queued or event.goal or starts_a_job(event))
        ):
            record = Record(events=[JobResumed(job=job.id, budget=event.terms.budget), event])
        elif isinstance(event, GoalCancelled) and job and self.ledger.carried:
            record = Record(events=[event, JobInterrupted(job=job.id)])
        self.bus.send("store", record, command.id, lambda answer: self.bus.answer(command, answer))
        return None

    def _compact(self) -> Message:
        job, transcript = next(reversed(self.ledger.jobs), ""), self.transcript
        at_rest = not (self.ledger.open_job or self.ledger.unheard or transcript.unanswered)
        cut = transcript.position if at_rest else transcript.room.tail(0)
        if transcript.turns and self.dialogue.compaction.begin(job, cut):
            return Done()
        return Failure(kind="invalid", reason="There is nothing to compact yet.")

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
                self._hear(first, f"j{len(self.ledger.jobs) + 1}")
            return first is not None
        if "main" in job.pauses:  # Its request was refused, so no reply is on its way.
            self.dialogue.may_be_asking = False
        if job.interrupted:
            self.dialogue.dismiss_calls()
        elif self.transcript.unanswered:
            self.state = "acting"
            self.dialogue.act()
            return True
        elif not (self.dialogue.may_be_asking and self._owes_reply(job)) and self._tell_news(job):
            return True
        elif job.paused or "main" in job.pauses:
            self.state = "idle" if job.paused else "executing"
            return False
        elif self._owes_reply(job):
            self._think(job)
            return True
        if job.open_tasks:
            self.state = "executing"
            return False
        self._conclude(job)
        return True

    # Talking

    def _hear(self, spoke: UserSpoke, job: str) -> None:
        self.bus.cause = spoke.id
        events = [*self._pursuit.opening(spoke, job), UserHeard(id=spoke.id, job=job)]
        text = spoke.text
        if job not in self.ledger.jobs:
            self._catch_up_with_history()
            blank = new_task(self.ledger, job, "change", "")
            opened = opening(spoke, blank, self.ledger, Project(self.root))
            events, text = [opened.started, *events, *opened.then], opened.text
            self._entering = opened.started.stage
            if opened.writes:
                kinds = [type(event) for event in events]
                resumed = self.ledger.goal if GoalResumed in kinds else None
                events.insert(kinds.index(TaskCreated), self._start_tree(opened.started, resumed))
        if not text:  # It needs no model to decide on, so the model hears only the report.
            self.commit(*events)
            return
        for ran in list(self.ledger.commands):
            if ran.id not in self.transcript.reported:
                self._say(
                    tagged("user_ran", f"{ran.tool} {ran.command}\n{ran.output.text}"), ran.id
                )
        self._say(text, spoke.id, *events, pinned=True)

    def _catch_up_with_history(self) -> None:
        """Between jobs, the user may have rewound the conversation or undone changes."""
        if (position := rewind_position(self.ledger, self.transcript)) is not None:
            self.dialogue.rewind(position)
        if not self.ledger.first_tree:
            return
        try:
            moves = History(Project(self.root)).moves_of(Path(self.launch.session).name)
        except StorageError as error:
            self.commit(Notice(text=str(error)))
            return
        text, noticed = undo_news(self.ledger, moves)
        if text:
            self._say(text, f"undo@{self.transcript.position}", *noticed)
        elif noticed:
            self.commit(*noticed)

    def _say(self, text: str, source: str, *along: Event, pinned: bool = False) -> None:
        self._equip()
        self.dialogue.introduce(text)
        self.dialogue.say(text, source, *along, pinned=pinned)

    def _equip(self) -> None:
        job = self.ledger.open_job
        stage = job.started.stage if job else self._entering
        goal = [GoalCall] if self.ledger.carried else []
        if self.ledger.direct and not stage:
            system = prompt("main/direct", craft=prompt("context/craft"))
            self.dialogue.equip(system, (*WORKING, *goal))
        else:
            lines = (f"- {s.name}: {s.description}" for s in self._roster().specialists.values())
            system = prompt("main/system", specialists="\n".join(lines))
            self.dialogue.equip(system, (*READING, Delegate, Steer, *goal, *CALLS.get(stage, ())))

    def _roster(self) -> Roster:
        """Read once for each job, so that the prompt stays the same within one."""
        job = len(self.ledger.jobs) + (self.ledger.open_job is None)
        if job not in self._rosters:
            self._rosters = {job: load_roster(Project(self.root))}
            if problems := self._rosters[job].problems:
                self.commit(*(Notice(text=problem) for problem in problems))
        return self._rosters[job]

    def _tell_news(self, job: Job) -> bool:
        for_now = (s for s in self.ledger.unheard.values() if not (s.queued or starts_a_job(s)))
        if spoke := next(for_now, None):
            self._hear(spoke, job.id)
            return True
        for task in job.tasks:
            if task.id not in self.transcript.reported and (
                text := report(task, job, self.transcript.reported)
            ):
                self._say(text, task.id)
                return True
        cut_off = self.transcript.reply and self.transcript.reply.truncated
        if cut_off and not self.transcript.news and self.transcript.idle_replies < CUT_OFF_REPLIES:
            self.dialogue.say(prompt("step/cut_off"))
            return True
        return False

    def _owes_reply(self, job: Job) -> bool:
        news = self.transcript.news
        if not self.transcript.awaits_reply or self.transcript.refusal:
            return False
        unasked = job.open_tasks and (
            job.open_tasks[0].created.kind == "review" or went_straight(job)
        )
        if unasked and len(job.words) == 1 and job.tasks[0].id not in self.transcript.reported:
            return False
        results = [step for step in news if isinstance(step, ToolFinished)]
        if len(results) == len(news) and not any(result.output.is_error for result in results):
            verifying = any(
                task.created.kind == "verify" and task.id not in self.transcript.reported
                for task in job.tasks[-1:]
            )
            hands_over = (*HANDS_OVER, GoalCall.name) if verifying else HANDS_OVER
            return not any(result.name in hands_over for result in results)
        # When the runtime ended the last task, it has said why, and the model may be the reason.
        last = job.tasks[-1] if job.tasks else None
        if last is None or getattr(news[-1], "source", "") != last.id:
            return True
        ends = (result for task in (last, *last.live_parts) for result in task.outcomes[-1:])
        return not any(isinstance(end, Aborted) and not end.stalled for end in ends)

    def _think(self, job: Job) -> None:
        self.state = "thinking"
        goal = self.ledger.carried
        if goal and goal.recent_tasks > MAX_TASKS and not job.open_tasks:
            self._conclude(job)
            return
        tasks = goal.recent_tasks - MAX_TASKS if goal else len(job.tasks)
        if self.transcript.turns_by_job[job.id] >= MAX_REPLIES or tasks > MAX_TASKS:
            reason = "The model goes on without end. Say how to proceed with `air run -c`."
            self.dialogue.give_up(Failure(kind="budget", reason=reason))
            return
        if why := self.transcript.conduct.stalled:
            reason = f"The model {why}, and was stopped. Give it a hint, or try a stronger one."
            self.dialogue.give_up(Failure(kind="model", reason=reason))
            return
        if not self.dialogue.may_be_asking:
            self._equip()
            self._pursuit.before_asking(job)
        try:
            self.dialogue.ask(job)
        except Refused as refused:
            if refused.failure.kind == "conflict":
                raise
            notices = [Notice(text=str(refused))] if job.open_tasks else []
            self.dialogue.give_up(refused.failure, *notices)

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
            self.commit(self._start_tree(job.started, self.ledger.carried))

    def _start_tree(self, of: JobStarted, goal: Goal | None) -> StartTreeTaken:
        """A goal keeps its first, so that no pause excuses a weakened test."""
        since = (goal and goal.start_tree) or self.ledger.unchecked_since
        take = TakeSnapshot(job=of.job, text=of.text, unchecked=since)
        return StartTreeTaken(job=of.job, tree=self.ask_builder(take, Snapshot).tree)

    def _perform(self, call: Arguments) -> Effect:
        job = self.ledger.open_job
        if job and isinstance(call, StageCall):
            return call.perform(Clerk(self, job, self.dialogue.looking, self.transcript.position))
        assert job and isinstance(call, Delegate | Steer | GoalCall)
        return call.perform(self.ledger, job, self._roster())

    # The end of a job

    def _conclude(self, job: Job) -> None:
        """Finish the job, unless its goal goes on or its tree has yet to pass the gate."""
        self.state = "summarizing"
        goal = self.ledger.carried
        if not (job.interrupted or self.transcript.refusal) and self._pursuit.goes_on(
            job, self._holds
        ):
            return
        jobs = [each.id for each in (job, *self.ledger.unchecked)] + (goal.jobs if goal else [])
        own = ListOwnChanges(before=job.start_tree, jobs=jobs)
        changed = self._changed(own) if job.start_tree else []
        receipt = job.receipt

        holds = receipt is not None and self._holds(receipt.tree)
        outcome, problem = stage_outcome(
            job, changed, *outcome_of(job, changed, holds, self.transcript.refusal)
        )
        gates = sum(task.created.kind == "gate" for task in job.tasks)
        if outcome == "unverified" and not holds and gates < GATES:
            self.commit(new_task(self.ledger, job.id, "gate", "Build and test the changed tree."))
            return
        reply = self.transcript.reply
        spoke_last = reply and reply.job == job.id and not self.transcript.news
        summary = reply.text if reply and spoke_last else problem
        usage = self.bus.call("store", Tally(job=job.id), Spent).roles
        events: list[Event] = []
        if goal and goal.is_open:
            events.append(GoalSpent(job=job.id, usage=sum(usage.values(), Usage())))
            if completed := self._pursuit.completion(job, self._holds):
                outcome, summary = "verified", summary or completed.summary
                events.append(completed)
            elif job.interrupted or self.transcript.refusal:
                why = problem or "It was interrupted."
                events += [GoalPaused(reason=f"{why} {RESUME}")] * (goal.status == "active")
            elif goal.status == "active":  # The tree has moved just now.
                return
            else:
                outcome, problem = "blocked", f"The goal is paused. {goal.reason}"
        self.commit(
            *close(job, self.ledger.goal, Project(self.root)),
            *events,
            JobFinished(
                job=job.id,
                outcome=outcome,
                summary=summary,
                problem=problem,
                changed=changed,
                receipt=receipt if holds else None,
                usage=usage,
            ),
        )

    def _holds(self, tree: str) -> bool:
        return not self._changed(CompareTrees(before=tree))

    def _changed(self, compare: CompareTrees | ListOwnChanges) -> list[str]:
        comparison = self.bus.call(self.builder(), compare, Comparison)
        return [change.path for change in comparison.changes]
