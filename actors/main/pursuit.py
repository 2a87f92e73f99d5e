"""What Main does for a goal: funds it, continues it, and ends its job."""

from collections.abc import Callable

from actors.bases.member import Member
from actors.context.prompts import joined, prompt, tagged
from actors.context.results import describe_results
from actors.goals.continuation import Continue, Pause, next_move, overdraft
from actors.goals.placing import placed
from actors.goals.rules import approval, covers, latest_check
from actors.goals.state import START_LOST, Goal, tree_owner
from actors.goals.tracker import TrackerError
from actors.jobs.ledger import Job
from actors.main.tracking import Tracking
from actors.stages.names import split
from actors.stages.opening import joins_job
from actors.step.dialogue import Dialogue
from bus.messages.base import Event
from bus.messages.conversation import Notice
from bus.messages.goal import (
    GoalCompleted,
    GoalContinued,
    GoalCreated,
    GoalPaused,
    GoalResumed,
    GoalSpent,
    GoalTracked,
)
from bus.messages.job import JobResumed, UserSpoke
from bus.messages.store import Spent, Tally
from persistence.history.kept_trees import kept_tree
from persistence.layout import Project

RESUME = "Go on with `air goal resume`."


class Pursuit:
    def __init__(self, main: Member, dialogue: Dialogue, say: Callable[..., None]) -> None:
        self._main, self._ledger, self._say = main, main.ledger, say
        self._transcript = dialogue.transcript
        self._tracking = Tracking(main, dialogue.transcript, say)
        self.unpublished = ""  # The warning that goes with the latest verdict.

    def opening(self, spoke: UserSpoke, job: str) -> list[Event]:
        """What hearing this message does to the goal."""
        if spoke.goal is None:
            return []
        if spoke.goal == "resume":
            return [GoalResumed(job=job)]
        id, (stage, words) = f"{self._main.launch.session_id}-{job}", split(spoke.text)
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
            if self._tracking.update(goal):
                return True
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
        source = f"goal-{goal.id}-{goal.edition}-{self._transcript.cut}"
        if source not in self._transcript.reported:
            self._say(prompt("goals/brief", goal=_described(goal)), source)

    def goes_on(self, job: Job, tree_holds: Callable[[str], bool]) -> bool:
        """Where Main would end the job. False once the goal is paused or has been verified."""
        goal = self._ledger.carried
        if goal is None or goal.status != "active" or self.completion(job, tree_holds):
            return False
        self._tally(goal, job)
        unheard = any(map(joins_job, self._ledger.unheard.values()))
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

    def consult_github(self, job: Job, tree_holds: Callable[[str], bool]) -> None:
        """Before the goal continues or completes."""
        goal, self.unpublished = self._ledger.carried, ""
        if not (goal and goal.on_github and goal.status == "active") or job.interrupted:
            return
        try:
            self._tracking.reread(goal)
            if completed := self.completion(job, tree_holds):
                self.unpublished = self._tracking.before_completion(goal, completed.tree)
        except TrackerError as error:
            self._main.commit(GoalPaused(reason=f"{error} {RESUME}"))
        if self.unpublished:
            self._main.commit(Notice(text=self.unpublished))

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


def next_stage(goal: Goal) -> str:
    """For a continuation, which must never send the model into a release."""
    if goal.stage == "release":
        return " without releasing, which only the user starts"
    return f", at the stage `{goal.stage}`" if goal.stage else ""


def _described(goal: Goal) -> str:
    return joined(
        tagged("objective", goal.objective),
        tagged("criteria", "\n".join(f"- {each}" for each in goal.criteria)),
        tagged("stages", "\n".join(f"- {box}" for box in goal.sheet.boxes)),
        prompt("goals/github/notice") if goal.on_github else "",
    )
