"""The merger's way under a goal on GitHub: what it publishes, and what comes back to the task."""

from collections.abc import Callable
from pathlib import Path

from actors.bases.worker import Worker
from actors.builder.worktrees import changes_in
from actors.context.prompts import joined
from actors.context.results import describe_result, receipt_rows
from actors.goals.github.branch import Branch, Conflict
from actors.goals.github.checks import Check, log_of
from actors.goals.github.client import GitHubError
from actors.goals.github.forwarding import fast_forward
from actors.goals.github.issues import Issues, task_key
from actors.goals.github.logs import cleaned, distil
from actors.goals.github.remote import Remote, connect
from actors.goals.github.tracker import number_of
from actors.goals.state import Goal
from actors.merger.publishing import Proposal, Publisher, Red
from bus.messages.conversation import Notice
from bus.messages.goal import GoalPaused
from bus.messages.task import Aborted, ExecutorResult, MergerResult, ReviewerResult
from persistence.errors import StorageError
from persistence.history.snapshots import Snapshots
from persistence.layout import Project
from persistence.worktrees.landing import Changes, Landing
from persistence.worktrees.slots import Slot, turn
from toolchain.capture import LOG_BYTES

LOGS_READ = 3  # The rest of a matrix mostly says the same.


class ByWayOfGitHub:
    def __init__(self, worker: Worker, goal: Goal) -> None:
        self._worker, self._task, self._goal = worker, worker.task, goal
        self._checkout = Project(Path(worker.launch.root))
        self._session = worker.launch.session_id
        self._slot = Slot(self._checkout, worker.worktree)

    def merge(self, locally: Callable[[], MergerResult]) -> MergerResult | Aborted:
        if Landing(self._checkout).has_landed(self._session, self._task.id):
            return locally()
        try:
            return self._merge(locally)
        except (GitHubError, StorageError) as error:
            if self._goal.status == "active":  # Or Main would try again, with another pull request.
                self._worker.commit(GoalPaused(reason=f"{error} Then run `air goal resume`."))
            return Aborted(status="blocked", summary=str(error))

    def _merge(self, locally: Callable[[], MergerResult]) -> MergerResult:
        worker, task, changes = self._worker, self._task, self._reviewed_changes()
        remote = connect(self._checkout.root, self._wait)
        issues, parent = Issues(remote), number_of(self._goal.record)
        key = task_key(parent, self._goal.row_id(task.id))
        issue = issues.ensure_child(parent, key, task.created.goal)
        # No words: a task's goal can be revised, and its title edited.
        name = f"air/{issue.number}"
        publisher = Publisher(remote, name, worker.job.tuning, self._tell)
        try:
            outcome = publisher.publish(self._proposal(issue.number, changes))
        except Conflict:
            if Landing(self._checkout).plan(changes)[1]:
                return locally()  # Which has the executor settle it.
            raise
        if isinstance(outcome, Red):
            reports = (self._report(remote, check) for check in outcome.checks[:LOGS_READ])
            summary = f"The checks of {outcome.pull.url} fail."
            return MergerResult(status="red", summary=summary, evidence=joined(*reports))
        if outcome is None:
            issues.close(issue.number)
        result = locally()
        if result.status != "merged":
            return result
        said = f"Merged as {outcome.url}, and into the checkout." if outcome else result.summary
        return MergerResult(
            status="merged", summary=f"{said} {self._tidy(remote, publisher.branch)}"
        )

    def _tidy(self, remote: Remote, branch: Branch) -> str:
        """The task is done, whatever happens here."""
        try:
            tip = branch.fetch_base()
            branch.forget()
            with turn(self._checkout, remote.git.pulse):
                moved = fast_forward(remote, tip)
        except StorageError as error:
            return f"Your branch is as it was: {error}"
        return f"Your {remote.base} is up to date." if moved else "Your branch is as it was."

    def _reviewed_changes(self) -> Changes:
        """As the gate and the reviewer saw them, whatever has become of the files since."""
        claim, receipt = self._slot.held_by(self._session, self._task.id), self._task.receipt
        assert receipt
        reviewed = Snapshots(self._slot.project).states(claim.base, receipt.tree)
        return {path: reviewed[path] for path in changes_in(self._slot, claim) if path in reviewed}

    def _proposal(self, issue: int, changes: Changes) -> Proposal:
        task, receipt = self._task, self._task.receipt
        assert receipt
        summary = joined(*dict.fromkeys(each.summary for each in task.results(ExecutorResult)))
        verdicts = map(describe_result, task.results(ReviewerResult)[-1:])
        rows = "".join(f"\n- {label}: {text}" for label, text in receipt_rows(receipt))
        review = joined(*verdicts, f"Air's gate: {receipt.verdict}{rows}")
        store = Snapshots(self._slot.project).git
        return Proposal(issue, task.created.goal, summary, review, changes, store)

    def _report(self, remote: Remote, check: Check) -> str:
        log = cleaned(log_of(remote.api, check)[-LOG_BYTES:], remote.api.repository, remote.folder)
        title = f"{check.name}: {check.conclusion}"
        kept = self._worker.bus.keep(log, title)
        return distil(title, log, self._slot.project.root, kept)

    def _wait(self, seconds: float) -> None:
        with self._worker.clock.standing_still():
            self._worker.pause(seconds)

    def _tell(self, text: str) -> None:
        self._worker.commit(Notice(text=text))
