"""Keeps a goal as an issue, and its tasks as sub-issues."""

import os
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from actors.context.results import listed
from actors.goals.github.body import amended, parse
from actors.goals.github.branch import Branch
from actors.goals.github.client import GitHubError, Wait
from actors.goals.github.forwarding import unlike
from actors.goals.github.issues import Issue, Issues, task_key
from actors.goals.github.remote import Remote, connect
from actors.goals.github.wording import title_of
from actors.goals.placing import ISSUE
from actors.goals.tracker import Sheet, TaskRow
from persistence.errors import StorageError
from persistence.history.snapshots import Snapshots

CLOSED_AS = {"completed": "completed", "cancelled": "not_planned", "failed": "not_planned"}


class GitHubTracker:
    """A record's name is its issue's address, or `#` and its number."""

    def __init__(self, root: Path, wait: Wait = time.sleep) -> None:
        self._root, self._wait = root, wait
        self._seen: dict[int, Sheet] = {}  # Only what differs is written, so people's edits stay.
        self._recorded: set[tuple[int, TaskRow]] = set()

    @cached_property
    def _remote(self) -> Remote:
        return connect(self._root, self._wait)

    @cached_property
    def _issues(self) -> Issues:
        return Issues(self._remote)

    def open(self, goal: str, sheet: Sheet) -> str:
        text = amended("", Sheet(""), sheet).rstrip()
        issue = self._issues.ensure(goal, sheet.objective, text)
        self._seen[issue.number] = sheet
        return issue.html_url

    def read(self, record: str) -> Sheet:
        issue = self._issue(record)
        self._seen[issue.number] = parse(issue.title, issue.body or "")
        return self._seen[issue.number]

    def write(self, record: str, sheet: Sheet) -> None:
        if self._seen.get(number_of(record)) == sheet:
            return
        issue = self._issue(record)
        body = issue.body or ""
        old = self._seen.get(issue.number) or parse(issue.title, body)
        if sheet != old:
            title = issue.title if sheet.objective == old.objective else title_of(sheet.objective)
            self._issues.rewrite(issue.number, title, amended(body, old, sheet))
        self._seen[issue.number] = sheet

    def record_tasks(self, record: str, tasks: Sequence[TaskRow]) -> None:
        """GitHub may be slow to close a merged task's issue, or be set not to."""
        parent = number_of(record)
        for task in tasks:
            row = TaskRow(task.id, "", task.status if task.status in CLOSED_AS else "")
            if (parent, row) not in self._recorded:
                issue = self._issues.ensure_child(parent, task_key(parent, task.id), task.goal)
                if row.status and issue.state == "open":
                    self._issues.close(issue.number, CLOSED_AS[row.status])
                self._recorded.add((parent, row))

    def require_tasks_closed(self, record: str) -> None:
        children = self._issues.children(number_of(record))
        if wanted := [issue.html_url for issue in children if issue.state == "open"]:
            raise GitHubError(
                f"It has open sub-issues: {', '.join(wanted)}. "
                "Close those that are done or not wanted, and ask for the rest."
            )

    def unpublished(self, record: str, start: str, judged: str) -> str:
        """A warning, if GitHub lacks any of what has changed between these two snapshots."""
        remote = self._remote
        branch = Branch(remote, f"air/{number_of(record)}")
        try:
            changed = Snapshots(remote.project).states(start, judged)
            paths = unlike(remote, branch.fetch_base(), map(os.fsdecode, changed))
            branch.forget()
        except StorageError as error:
            raise GitHubError(f"Your files cannot be compared with GitHub's: {error}") from error
        if not paths:
            return ""
        return (
            f"Not published: the verifier judged {listed(paths)} as in the "
            f"checkout, and {remote.base} on GitHub differs. Commit and push what it lacks."
        )

    def close(self, record: str, status: str, summary: str) -> None:
        """Cancelling a goal is no reason to close an issue that air did not make."""
        issue = self._issue(record)
        if issue.state == "open" and (status == "complete" or issue.made_by_air):
            self._issues.comment(issue.number, status, f"The goal is {status}. {summary}")
            self._issues.close(issue.number, "completed" if status == "complete" else "not_planned")

    def _issue(self, record: str) -> Issue:
        issue = self._issues.get(number_of(record))
        elsewhere = "/" in record and record.rstrip("/").lower() != issue.html_url.lower()
        if elsewhere or issue.pull_request is not None:
            raise GitHubError(f"{record} is no issue of this repository. Name one by its number.")
        return issue


def number_of(record: str) -> int:
    if not (found := ISSUE.fullmatch(record)):
        raise GitHubError(f"{record!r} names no issue. Give `#` and its number, or its address.")
    return int(found[1])
