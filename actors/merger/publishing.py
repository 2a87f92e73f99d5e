"""Takes a reviewed change through a branch, a pull request, CI and a squash merge.

It keeps no state: after a crash, each step finds on GitHub whether it has been taken.
"""

from collections.abc import Callable
from dataclasses import dataclass

from actors.goals.github.branch import Branch
from actors.goals.github.checks import Check, await_failures
from actors.goals.github.client import GitHubError
from actors.goals.github.pulls import Pull, Pulls
from actors.goals.github.remote import Remote
from actors.goals.github.wording import inert, title_of
from bus.messages.settings import Tuning
from persistence.git import Git
from persistence.worktrees.landing import Changes

MERGE_TRIES = 3
UNSETTLED = (405, 409)  # Also GitHub's answers while it has yet to take in a push.
SETTLING_SECONDS = 0.5


@dataclass(frozen=True)
class Proposal:
    issue: int
    goal: str
    summary: str
    review: str
    changes: Changes
    snapshots: Git  # The store that holds them.


@dataclass(frozen=True)
class Red:
    pull: Pull
    checks: list[Check]


class Publisher:
    def __init__(
        self, remote: Remote, name: str, tuning: Tuning, tell: Callable[[str], object]
    ) -> None:
        self._remote, self._tuning, self._tell = remote, tuning, tell
        self.branch, self._pulls = Branch(remote, name), Pulls(remote, name)

    def publish(self, proposal: Proposal) -> Pull | Red | None:
        """The pull request, once it is merged. None if GitHub lacks nothing."""
        title, tries = title_of(proposal.goal), 0
        while True:
            if (pull := self._pulls.find()) and pull.state != "open":
                return self._ended(pull)
            base, message = self.branch.fetch_base(), f"{title}\n\n{inert(proposal.summary)}"
            if not (
                commit := self.branch.commit(base, proposal.changes, proposal.snapshots, message)
            ):
                if pull:
                    self._pulls.close(pull)
                return None
            self.branch.push()
            pull = pull or self._pulls.open(title, proposal.summary, proposal.issue)
            if not tries:
                self._tell(f"Waiting for the checks of {pull.url}")
            grace, patience = self._tuning.ci_start_seconds, 60 * self._tuning.ci_minutes
            if failed := await_failures(self._remote.api, commit, base, grace, patience):
                return Red(pull, failed)
            ci = "No check ran on GitHub." if failed is None else "GitHub's checks passed."
            self._pulls.review(pull, commit, f"{proposal.review}\n\n{ci}")
            try:
                self._pulls.squash(pull, commit, title, proposal.summary)
            except GitHubError as error:
                tries += 1
                if 0 < error.status < 500 and error.status not in UNSETTLED:
                    raise
                if tries == MERGE_TRIES:
                    raise GitHubError(
                        f"{pull.url} is ready, but was not merged. {error}"
                    ) from error
                self._remote.api.wait(SETTLING_SECONDS * tries**2)
            else:
                return pull

    def _ended(self, pull: Pull) -> Pull:
        if pull.state == "closed":
            raise GitHubError(f"Somebody has closed {pull.url}. Say how to go on.")
        if pull.head != self.branch.head:
            raise self.branch.moved(pull.head)
        return pull
