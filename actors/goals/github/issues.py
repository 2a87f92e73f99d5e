"""Issues and sub-issues, each made once."""

from itertools import takewhile

from pydantic import BaseModel

from actors.goals.github.remote import Remote
from actors.goals.github.wording import inert, marker, title_of
from persistence.locks import locked

LOCK_POLL_SECONDS = 0.05


def task_key(parent: int, task: str) -> str:
    return f"{parent}/{task}"


class Issue(BaseModel):
    id: int
    number: int
    title: str
    body: str | None
    state: str
    html_url: str
    pull_request: dict[str, object] | None = None

    @property
    def made_by_air(self) -> bool:
        return "<!-- air:" in (self.body or "")

    def bears(self, key: str) -> bool:
        return self.pull_request is None and marker(key) in (self.body or "")


class Issues:
    def __init__(self, remote: Remote) -> None:
        self._api, self._login = remote.api, remote.login
        self._lock = remote.project.locks / "issues.lock"

    def get(self, number: int) -> Issue:
        return Issue(**self._api.get(f"issues/{number}"))

    def children(self, parent: int) -> list[Issue]:
        return [Issue(**each) for each in self._api.each(f"issues/{parent}/sub_issues")]

    def ensure(self, key: str, title: str, text: str, after: int = 0) -> Issue:
        """Only the user's own count, as anyone can copy a marker. A search would lag behind."""
        newest_first = self._api.each("issues", state="all", creator=self._login)
        own = takewhile(lambda issue: issue.number > after, (Issue(**e) for e in newest_first))
        if found := next((issue for issue in own if issue.bears(key)), None):
            return found
        body = f"{inert(text)}\n\n{marker(key)}"
        return Issue(**self._api.send("POST", "issues", title=title_of(title), body=body))

    def ensure_child(self, parent: int, key: str, text: str) -> Issue:
        """Main and a merger may both ask at once."""
        with locked(self._lock, lambda: self._api.wait(LOCK_POLL_SECONDS)):
            if found := next((issue for issue in self.children(parent) if issue.bears(key)), None):
                return found
            issue = self.ensure(key, text, text, after=parent)
            self._api.send("POST", f"issues/{parent}/sub_issues", sub_issue_id=issue.id)
        return issue

    def rewrite(self, number: int, title: str, body: str) -> None:
        self._api.send("PATCH", f"issues/{number}", title=title, body=body)

    def comment(self, number: int, key: str, text: str) -> None:
        path, body = f"issues/{number}/comments", f"{inert(text)}\n\n{marker(key)}"
        if not any(marker(key) in (comment["body"] or "") for comment in self._api.each(path)):
            self._api.send("POST", path, body=body)

    def close(self, number: int, reason: str = "completed") -> None:
        self._api.send("PATCH", f"issues/{number}", state="closed", state_reason=reason)
