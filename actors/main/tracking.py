"""Keeps a goal in step with its record, in a plan file or on GitHub, and writes its handoff."""

import time
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

from actors.bases.member import Member
from actors.context.prompts import tagged
from actors.goals.handoff import read_handoff, write_handoff
from actors.goals.plan_files import PlanFiles, faults_explained
from actors.goals.state import Goal, tree_owner
from actors.goals.tracker import TaskRow, Tracker, TrackerError
from actors.step.transcript import Transcript
from bus.messages.goal import (
    GoalChange,
    GoalEdited,
    GoalTracked,
)
from persistence.history.kept_trees import keep_tree
from persistence.layout import Project

if TYPE_CHECKING:
    from actors.goals.github.tracker import GitHubTracker

TRACKER_WAIT_SECONDS = 60


class Tracking:
    """Every method may raise `TrackerError`."""

    def __init__(self, main: Member, transcript: Transcript, say: Callable[..., None]) -> None:
        self._main, self._ledger, self._transcript, self._say = main, main.ledger, transcript, say
        self._remote: dict[str, GitHubTracker] = {}  # It remembers what it has sent.
        self._handed_off = 0  # The cut of the latest summary that is in the handoff.

    def update(self, goal: Goal) -> bool:
        """True if anything was recorded."""
        if goal.tracked != goal.revision:
            self._track(goal)
            return True
        reporting = any(call["name"] == "goal" for call in self._transcript.unanswered)
        if reporting and self.reread(goal):
            return True
        if self._ledger.carried and self._transcript.cut > self._handed_off:
            self._hand_off(goal, goal.record)
        return False

    def reread(self, goal: Goal) -> bool:
        """An issue may be edited at any time. True if it has been."""
        if not (goal.on_github and goal.status == "active"):
            return False
        sheet = self._github(goal).read(goal.record)
        unwritten = goal.sheet_at > goal.tracked  # The user's edit came in meanwhile.
        if unwritten or sheet == goal.sheet:
            return False
        self._main.commit(GoalEdited(change=GoalChange(**asdict(sheet)), by="tracker"))
        return True

    def before_completion(self, goal: Goal, judged: str) -> str:
        """Of a goal on GitHub. A warning, if that lacks any of the tree that was judged."""
        tracker = self._github(goal)
        tracker.require_tasks_closed(goal.record)
        return tracker.unpublished(goal.record, goal.start_tree, judged)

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
        sheet = goal.sheet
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

    def _rows(self, goal: Goal) -> list[TaskRow]:
        """On GitHub, only what can become a pull request gets an issue."""
        kinds = ("change", "part", *(() if goal.on_github else ("plan", "consult", "review")))
        return [
            TaskRow(goal.row_id(task.id), task.created.goal, task.status)
            for job in goal.jobs
            for task in self._ledger.jobs[job].every_task
            if task.created.kind in kinds
        ]

    def _hand_off(self, goal: Goal, record: str) -> None:
        epoch, reply = self._transcript.epoch, self._transcript.reply
        self._handed_off = self._transcript.cut
        past = epoch.condensed.summary if epoch and epoch.condensed else ""
        if record:
            if not past and goal.created.terms.record:  # What the earlier session left.
                past = read_handoff(self._main.root, record).partition("## Earlier work")[2]
            said = reply.text if reply else ""
            write_handoff(self._main.root, record, goal, self._rows(goal), said, past.strip())
