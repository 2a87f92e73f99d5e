"""What Main does for a goal: funds it, tracks it, continues it, and ends its job."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from actors.context.prompts import joined, prompt, tagged
from actors.context.results import describe_results
from actors.goals.gates import Continue, Pause, next_move, overdraft
from actors.goals.handoff import read_handoff, write_handoff
from actors.goals.placing import placed
from actors.goals.plan_files import PlanFiles, faults_explained
from actors.goals.rules import approval, covers, latest_check
from actors.goals.state import START_LOST, Goal, tree_owner
from actors.goals.tracker import Sheet, TaskRow, Tracker, TrackerError
from actors.ledger import Job
from actors.member import Member
from actors.stages.names import split
from actors.stages.opening import starts_a_job
from actors.step.dialogue import Dialogue
from bus.messages.base import Event
from bus.messages.conversation import Notice
from bus.messages.goal import (
    GoalChange,
    GoalCompleted,
    GoalContinued,
    GoalCreated,
    GoalEdited,
    GoalPaused,
    GoalResumed,
    GoalSpent,
    GoalTracked,
)
from bus.messages.job import JobResumed, UserSpoke
from bus.messages.store import Spent, Tally
from persistence.history.kept_trees import keep_tree, kept_tree
from persistence.layout import Project

if TYPE_CHECKING:
    from actors.goals.github.tracker import GitHubTracker

RESUME = "Go on with `air goal resume`."
TRACKER_WAIT_SECONDS = 60


class Pursuit:
    def __init__(self, main: Member, dialogue: Dialogue, say: Callable[..., None]) -> None:
        self._main, self._ledger, self._say = main, main.ledger, say
        self._transcript = dialogue.transcript
        self._session = Path(main.launch.session).name
        self._remote: dict[str, GitHubTracker] = {}  # It remembers what it has sent.
        self.unpublished = ""  # The warning that goes with the latest verdict.
        self._handed_off = 0  # The cut of the latest summary that is in the handoff.

    def opening(self, spoke: UserSpoke, job: str) -> list[Event]:
        """What hearing this message does to the goal."""
        if spoke.goal is None:
            return []
        if spoke.goal == "resume":
            return [GoalResumed(job=job)]
        id, (stage, words) = f"{self._session}-{job}", split(spoke.text)
        objective = words if stage and words else spoke.text
        terms = placed(spoke.goal, objective, spoke.terms.tuning.tracker)
        if terms.record and not terms.start_tree:
            tree = kept_tree(Project(self._main.root), tree_owner(terms.record))
            terms = terms.model_copy(update={"start_tree": tree})
        return [GoalCreated(goal=id, job=job, objective=objective, terms=terms)]

    def tend(self) -> bool:
        """Bring the tracker and the job's budget up to date. True if anything was recorded."""
        if (goal := self._ledger.goal) is None:
            return False
        try:
            if goal.tracked != goal.revision:
                self._track(goal)
                return True
            reporting = any(call["name"] == "goal" for call in self._transcript.unanswered)
            if reporting and self._reread(goal):
                return True
            if self._ledger.carried and self._cut > self._handed_off:
                self._hand_off(goal, goal.record)
        except TrackerError as error:
            active, reason = goal.status == "active", f"{error} {RESUME}"
            self._main.commit(GoalPaused(reason=reason) if active else Notice(text=str(error)))
            self._main.commit(GoalTracked(record=goal.record, revision=goal.revision))
            return True
        job = self._ledger.open_job
        if goal.status != "active":
            return False
        if not (job and self._ledger.carried):
            self._main.commit(GoalPaused(reason=f"Its job could not begin. {RESUME}"))
            return True
        if goal.start_lost:
            self._main.commit(GoalPaused(reason=START_LOST))
            return True
        if goal.unfunded:
            self._tally(goal, job)
            self._main.commit(JobResumed(job=job.id, budget=goal.left or job.started.terms.budget))
            return True
        if job.paused:
            self._tally(goal, job)
            if reason := job.paused:  # Or else it was given more meanwhile.
                self._main.commit(GoalPaused(reason=overdraft(goal) if goal.overdrawn else reason))
            return True
        return False

    def before_asking(self, job: Job) -> None:
        """Tell the model the goal when it is new, edited or resumed, or lost to a summary."""
        if (goal := self._ledger.carried) is None or goal.status != "active":
            return
        self._tally(goal, job)
        source = f"goal-{goal.id}-{goal.edition}-{self._cut}"
        if source not in self._transcript.reported:
            self._say(prompt("goals/brief", goal=_described(goal)), source)

    def goes_on(self, job: Job, tree_holds: Callable[[str], bool]) -> bool:
        """Where Main would end the job. False once the goal is paused or has been verified."""
        goal = self._ledger.carried
        if goal is None or goal.status != "active" or self.completion(job, tree_holds):
            return False
        self._tally(goal, job)
        unheard = any(not (s.queued or starts_a_job(s)) for s in self._ledger.unheard.values())
        quiet = not (unheard or self._transcript.unanswered or job.interrupted)
        move = next_move(goal, busy=bool(job.open_tasks), quiet=quiet and goal.status == "active")
        if isinstance(move, Pause):
            self._main.commit(GoalPaused(reason=move.reason))
            return False
        if isinstance(move, Continue):
            self._continue(goal, job, move.number)
        return True

    def completion(self, job: Job, tree_holds: Callable[[str], bool]) -> GoalCompleted | None:
        goal, task = self._ledger.carried, latest_check(job)
        if not (goal and task and (verdict := approval(task)) and not job.interrupted):
            return None
        tree = verdict.receipt.tree
        if tree_holds(tree) and goal.status == "active" and covers(task, goal):
            summary = joined(verdict.summary, self.unpublished)
            return GoalCompleted(task=task.id, tree=tree, summary=summary)
        return None

    def _continue(self, goal: Goal, job: Job, number: int) -> None:
        task, reported = latest_check(job), self._transcript.reported
        source, news = f"goal@{self._transcript.position}", ""
        if task and approval(task):
            news = prompt("goals/void")
        elif task and task.finished and task.id not in reported:
            verdict = describe_results(task.outcomes) or task.finished.problem
            source, news = task.id, prompt("goals/rejected", verdict=verdict)
        text = prompt("goals/continue", news=news, stage=next_stage(goal))
        self._say(text, source, GoalContinued(count=number))

    def _tally(self, goal: Goal, job: Job) -> None:
        usage = self._main.bus.call("store", Tally(job=job.id), Spent).total
        if usage.requests and usage != goal.usage.get(job.id):
            self._main.commit(GoalSpent(job=job.id, usage=usage))

    # The tracker and the handoff

    def _tracker(self, goal: Goal) -> Tracker:
        return self._github(goal) if goal.on_github else PlanFiles(self._main.root)

    def _github(self, goal: Goal) -> "GitHubTracker":
        if goal.id not in self._remote:
            from actors.goals.github.tracker import GitHubTracker

            self._remote = {goal.id: GitHubTracker(self._main.root, self._wait)}
        return self._remote[goal.id]

    def _wait(self, seconds: float) -> None:
        """Main must not be away for long, nor miss a heartbeat."""
        if seconds > TRACKER_WAIT_SECONDS:
            raise TrackerError(f"GitHub's rate limit holds for {seconds / 60:.0f} more minutes.")
        deadline = time.monotonic() + seconds
        self._main.bus.poll(0)
        while (left := deadline - time.monotonic()) > 0:
            self._main.bus.poll(left)

    def _track(self, goal: Goal) -> None:
        tracker, revision = self._tracker(goal), goal.revision
        if goal.unread:  # A record that could not be read is never overwritten.
            if goal.status == "active":
                self._read_back(goal, tracker)
            else:
                self._main.commit(GoalTracked(record=goal.record, revision=revision))
            return
        sheet = Sheet(goal.objective, goal.criteria, goal.stages, goal.done)
        record = goal.record or tracker.open(goal.id, sheet)
        if goal.start_tree:
            tree = goal.start_tree if goal.is_open else ""
            with faults_explained(".air/local/state"):
                keep_tree(Project(self._main.root), tree_owner(record), tree)
        if goal.sheet_at > goal.tracked:
            tracker.write(record, sheet)
        tracker.record_tasks(record, self._rows(goal))
        if goal.status == "paused":
            self._hand_off(goal, record)
        elif not goal.is_open:
            tracker.close(record, goal.status, goal.reason)
        self._main.commit(GoalTracked(record=record, revision=revision))

    def _read_back(self, goal: Goal, tracker: Tracker) -> None:
        change = GoalChange(**asdict(tracker.read(goal.record)))
        edited = GoalEdited(change=change, by="tracker")
        if handoff := read_handoff(self._main.root, goal.record):
            self._say(tagged("handoff", handoff), f"handoff@{self._transcript.position}", edited)
        else:
            self._main.commit(edited)

    def _reread(self, goal: Goal) -> bool:
        """An issue may be edited at any time. True if it has been."""
        if not (goal.on_github and goal.status == "active"):
            return False
        sheet = self._github(goal).read(goal.record)
        unwritten = goal.sheet_at > goal.tracked  # The user's edit came in meanwhile.
        if unwritten or sheet == Sheet(goal.objective, goal.criteria, goal.stages, goal.done):
            return False
        self._main.commit(GoalEdited(change=GoalChange(**asdict(sheet)), by="tracker"))
        return True

    def consult_github(self, job: Job, tree_holds: Callable[[str], bool]) -> None:
        """Before the goal continues or completes."""
        goal, self.unpublished = self._ledger.carried, ""
        if not (goal and goal.on_github and goal.status == "active") or job.interrupted:
            return
        tracker = self._github(goal)
        try:
            self._reread(goal)
            if completed := self.completion(job, tree_holds):
                tracker.require_tasks_closed(goal.record)
                self.unpublished = tracker.unpublished(goal.record, goal.start_tree, completed.tree)
        except TrackerError as error:
            self._main.commit(GoalPaused(reason=f"{error} {RESUME}"))
        if self.unpublished:
            self._main.commit(Notice(text=self.unpublished))

    def _rows(self, goal: Goal) -> list[TaskRow]:
        """On GitHub, only what can become a pull request gets an issue."""
        kinds = ("change", "part", *(() if goal.on_github else ("plan", "consult", "review")))
        return [
            TaskRow(goal.row_id(task.id), task.created.goal, task.status)
            for job in goal.jobs
            for task in self._ledger.jobs[job].every_task
            if task.created.kind in kinds
        ]

    @property
    def _cut(self) -> int:
        return self._transcript.epoch.cut if self._transcript.epoch else 0

    def _hand_off(self, goal: Goal, record: str) -> None:
        epoch, reply, self._handed_off = self._transcript.epoch, self._transcript.reply, self._cut
        past = epoch.condensed.summary if epoch and epoch.condensed else ""
        if record:
            if not past and goal.created.terms.record:  # What the earlier session left.
                past = read_handoff(self._main.root, record).partition("## Earlier work")[2]
            said = reply.text if reply else ""
            write_handoff(self._main.root, record, goal, self._rows(goal), said, past.strip())


def next_stage(goal: Goal) -> str:
    """For a continuation, which must never send the model into a release."""
    if goal.stage == "release":
        return " without releasing, which only the user starts"
    return f", at the stage `{goal.stage}`" if goal.stage else ""


def _described(goal: Goal) -> str:
    boxes = (f"- [{'x' if stage in goal.done else ' '}] {stage}" for stage in goal.stages)
    return joined(
        tagged("objective", goal.objective),
        tagged("criteria", "\n".join(f"- {each}" for each in goal.criteria)),
        tagged("stages", "\n".join(boxes)),
        prompt("goals/github/notice") if goal.on_github else "",
    )
