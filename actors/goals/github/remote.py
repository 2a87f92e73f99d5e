"""The project's repository on GitHub, and whether the user can work with it."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from actors.goals.github.client import Client, GitHubError, Wait
from persistence.errors import StorageError
from persistence.git import Git
from persistence.layout import Project
from persistence.listing import enclosing_repository

ORIGIN = "origin"
NAME = r"(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
ADDRESS = re.compile(rf"(?:\w+://)?(?:[^@/]+@)?(?P<host>\w[\w.-]*)(?::\d+/|[:/]){NAME}")
TRANSPORT_VARIABLES = ("GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_AUTHOR_", "GIT_COMMITTER_")
# Asked last, after the user's own helpers.
CREDENTIALS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "credential.helper",
    "GIT_CONFIG_VALUE_0": "!gh auth git-credential",
}


@dataclass(frozen=True)
class Remote:
    api: Client
    project: Project
    git: Git  # The user's own repository.
    login: str
    base: str  # The default branch, which alone lets a pull request close an issue.

    @property
    def folder(self) -> Path:
        """The project's, within the repository."""
        return self.project.root.relative_to(self.git.tree)


def connect(root: Path, wait: Wait = time.sleep) -> Remote:
    if not (top := enclosing_repository(root)):
        raise GitHubError("`tracker: github` needs a git repository. Clone the project with git.")
    own = {name: v for name, v in os.environ.items() if name.startswith(TRANSPORT_VARIABLES)}
    git = Git(top / ".git", top, lambda: wait(0), own | CREDENTIALS)
    try:
        url = git("config", "--default=", "--get", f"remote.{ORIGIN}.url").decode().strip()
    except StorageError as error:
        raise GitHubError(str(error)) from error
    if not (found := ADDRESS.fullmatch(url)):
        raise GitHubError(
            f"`tracker: github` needs a remote `{ORIGIN}` on GitHub. Add one with `git remote add`."
        )
    api = Client(found["host"].removeprefix("ssh."), found["name"], wait)
    login, facts = api.get("/user")["login"], api.get("")
    needs = {
        "let you push": facts.get("permissions", {}).get("push"),
        "have issues": facts["has_issues"],
        "allow squash merges": facts.get("allow_squash_merge", True),
    }
    if lacking := [need for need, met in needs.items() if not met]:
        raise GitHubError(
            f"{api.repository} does not {' or '.join(lacking)}. "
            "Change that in its settings, or remove `tracker: github` from config.yaml."
        )
    # A repository that was renamed answers a write with a redirection.
    return Remote(
        Client(api.host, facts["full_name"], wait),
        Project(root),
        git,
        login,
        facts["default_branch"],
    )
