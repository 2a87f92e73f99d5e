"""The end of a job."""

from actors.bases.member import Member
from actors.context.prompts import joined
from actors.goals.state import Goal
from actors.jobs.ledger import Job
from actors.main.calls import new_task
from actors.main.outcome import outcome_after, outcome_of
from actors.main.pursuit import RESUME, Pursuit
from actors.stages.closing import close, stage_outcome
from actors.step.dialogue import Dialogue
from bus.messages.base import Event
from bus.messages.builder import (
    CompareTrees,
    Comparison,
    ListOwnChanges,
)
from bus.messages.conversation import Notice, Usage
from bus.messages.goal import GoalPaused, GoalSpent
from bus.messages.job import (
    JobFinished,
)
from bus.messages.store import Spent, Tally
from persistence.layout import Project
from tools.tool import ToolError

GATES = 5  # For one job, so that a tree that never stands still ends it too.
OBJECTIONS = 3  # Of hooks to one job's end, so that a hook that is never content ends it too.


class Ending:
    def __init__(self, main: Member, dialogue: Dialogue, pursuit: Pursuit) -> None:
        self._main, self._ledger, self._pursuit = main, main.ledger, pursuit
        self._dialogue, self._transcript = dialogue, dialogue.transcript

    def conclude(self, job: Job) -> None:
        """Finish the job, unless its goal goes on or its tree has yet to pass the gate."""
        goal = self._ledger.carried
        self._pursuit.consult_github(job, self._holds)
        stopped = job.interrupted or self._transcript.refusal
        if not stopped and self._pursuit.goes_on(job, self._holds):
            return
        end = self._judge(job, goal)
        gates = sum(task.created.kind == "gate" for task in job.tasks)
        if end.outcome == "unverified" and not end.receipt and gates < GATES:
            self._main.commit(
                new_task(self._ledger, job.id, "gate", "Build and test the changed tree.")
            )
            return
        events: list[Event] = []
        if goal and goal.is_open:
            if (amended := self._under_goal(job, goal, end)) is None:
                return
            end, events = amended
        if self._ran_hooks(job, end):
            return  # All is judged anew, since they may have changed the tree.
        self._main.commit(*close(job, self._ledger.goal, Project(self._main.root)), *events, end)

    def _judge(self, job: Job, goal: Goal | None) -> JobFinished:
        """How it would end now. It has a receipt only if that is of the tree as it is."""
        jobs = [each.id for each in (job, *self._ledger.unchecked)] + (goal.jobs if goal else [])
        own = ListOwnChanges(before=job.start_tree, jobs=jobs)
        changed = self._changed(own) if job.start_tree else []
        receipt = job.receipt
        holds = receipt is not None and self._holds(receipt.tree)
        outcome, problem = stage_outcome(
            job, changed, *outcome_of(job, changed, holds, self._transcript.refusal)
        )
        reply = self._transcript.reply
        spoke_last = reply and reply.job == job.id and not self._transcript.news
        return JobFinished(
            job=job.id,
            outcome=outcome,
            summary=reply.text if reply and spoke_last else problem,
            problem=problem,
            changed=changed,
            receipt=receipt if holds else None,
            usage=self._main.bus.call("store", Tally(job=job.id), Spent).roles,
        )

    def _under_goal(
        self, job: Job, goal: Goal, end: JobFinished
    ) -> tuple[JobFinished, list[Event]] | None:
        """The job's end, and what becomes of its goal. None if that is to go on after all."""
        events: list[Event] = [GoalSpent(job=job.id, usage=sum(end.usage.values(), Usage()))]
        refusal, news = self._transcript.refusal, {}
        if completed := self._pursuit.completion(job, self._holds):
            summary = end.summary and joined(end.summary, self._pursuit.unpublished)
            news = {"outcome": "verified", "summary": summary or completed.summary}
            events.append(completed)
        elif job.interrupted or refusal:
            if refusal and not job.interrupted:
                # Its tasks may have passed their gates, but the goal has not been judged.
                news = {"outcome": outcome_after(refusal), "problem": refusal.reason}
            if goal.status == "active":
                why = news.get("problem", end.problem) or "It was interrupted."
                events.append(GoalPaused(reason=f"{why} {RESUME}"))
        elif goal.status == "active":  # The tree has moved just now.
            return None
        else:
            news = {"outcome": "blocked", "problem": f"The goal is paused. {goal.reason}"}
        return end.model_copy(update=news), events

    def _ran_hooks(self, job: Job, end: JobFinished) -> bool:
        """They run once for each outcome, and again when the model has met an objection."""
        hooks = self._dialogue.calls.hooks
        if job.interrupted or not hooks.of("job_end"):
            return False
        source = f"{job.id}:objection"
        rounds = sum(f"{source}{n}" in self._transcript.reported for n in range(OBJECTIONS))
        about = {
            "stop_hook_active": rounds > 0,
            "last_assistant_message": end.summary,
            "outcome": end.outcome,
            "changed": end.changed,
        }
        key = f"{job.id}:end:{rounds}:{end.outcome}"
        try:
            objection = hooks.at_end(key, about, writes=bool(job.start_tree))
        except ToolError as error:
            text = f"The hooks at the job's end: {error}"
            self._dialogue.recorder.commit(hooks.settled(key), Notice(text=text))
            return False
        if objection is None:
            return False
        notices = [Notice(text=" ".join(objection.split()))] * bool(objection)
        may_go_on = rounds < OBJECTIONS and not self._transcript.refusal and self._transcript.epoch
        if objection and may_go_on:
            self._dialogue.say(objection, f"{source}{rounds}", hooks.settled(key), *notices)
        else:
            self._dialogue.recorder.commit(hooks.settled(key), *notices)
        return True

    def _holds(self, tree: str) -> bool:
        return not self._changed(CompareTrees(before=tree))

    def _changed(self, compare: CompareTrees | ListOwnChanges) -> list[str]:
        comparison = self._main.bus.call(self._main.builder(), compare, Comparison)
        return [change.path for change in comparison.changes]
