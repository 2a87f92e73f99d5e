"""A branch's pull request. Every step is safe to repeat."""

from typing import NamedTuple

from actors.goals.github.remote import Remote
from actors.goals.github.wording import inert, marker


class Pull(NamedTuple):
    number: int
    url: str
    state: str  # open, closed or merged
    head: str


class Pulls:
    def __init__(self, remote: Remote, branch: str) -> None:
        self._remote, self._api, self._branch = remote, remote.api, branch

    def find(self) -> Pull | None:
        head = f"{self._api.repository.partition('/')[0]}:{self._branch}"
        for found in self._api.each("pulls", state="all", head=head):
            state = "merged" if found["merged_at"] else found["state"]
            return Pull(found["number"], found["html_url"], state, found["head"]["sha"])
        return None

    def open(self, title: str, text: str, closes: int) -> Pull:
        body, base = f"{inert(text)}\n\nCloses #{closes}", self._remote.base
        made = self._api.send("POST", "pulls", title=title, body=body, head=self._branch, base=base)
        return Pull(made["number"], made["html_url"], "open", made["head"]["sha"])

    def close(self, pull: Pull) -> None:
        self._api.send("PATCH", f"pulls/{pull.number}", state="closed")

    def review(self, pull: Pull, commit: str, text: str) -> None:
        """As a comment: GitHub does not let an author approve."""
        path, mark = f"pulls/{pull.number}/reviews", marker(commit)
        if not any(mark in (review["body"] or "") for review in self._api.each(path)):
            body = f"{inert(text)}\n\n{mark}"
            self._api.send("POST", path, commit_id=commit, body=body, event="COMMENT")

    def squash(self, pull: Pull, commit: str, title: str, text: str) -> None:
        """GitHub refuses if its head is no longer `commit`."""
        self._api.send(
            "PUT",
            f"pulls/{pull.number}/merge",
            merge_method="squash",
            sha=commit,
            commit_title=f"{title} (#{pull.number})",
            commit_message=inert(text),
        )
