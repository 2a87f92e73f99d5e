"""A task's branch: GitHub's own tip, with that task's changes and nothing else.

Its commits are made in the user's repository, under refs/air/ and with an index of their own.
"""

import os
import stat
import tempfile
from dataclasses import replace
from pathlib import Path

from actors.goals.github.client import GitHubError
from actors.goals.github.remote import ORIGIN, Remote
from persistence.git import Git, joined, split
from persistence.history.merging import merge_file
from persistence.history.states import ABSENT, State, content_of
from persistence.secrets import ENV_FILE
from persistence.worktrees.landing import Changes
from tools.masking import mask, mask_bytes

FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


class Conflict(GitHubError):
    pass


class Branch:
    def __init__(self, remote: Remote, name: str) -> None:
        self.name, self._git, self._base = name, remote.git, remote.base
        self._folder = remote.folder
        self._head_ref, self._base_ref = f"refs/{name}/head", f"refs/{name}/base"

    @property
    def head(self) -> str:
        """The latest commit that air made for it, if any."""
        return self._ask("for-each-ref", "--format=%(objectname)", self._head_ref)

    @property
    def pushed(self) -> str:
        return self._ask("ls-remote", ORIGIN, f"refs/heads/{self.name}").partition("\t")[0]

    def fetch_base(self) -> str:
        spec = f"+refs/heads/{self._base}:{self._base_ref}"
        self._git(*FETCH, "--no-auto-gc", "--refmap=", ORIGIN, spec)
        return self._ask("rev-parse", self._base_ref)

    def commit(self, base: str, changes: Changes, snapshots: Git, message: str) -> str:
        """Empty if there is nothing to publish. A repeat gives the same commit."""
        tree, head = self._tree(base, changes, snapshots), self.head
        if tree == self._ask("rev-parse", f"{base}^{{tree}}"):
            return ""
        behind = not head or self._ask("rev-list", "-1", f"{head}..{base}")
        if behind or tree != self._ask("rev-parse", f"{head}^{{tree}}"):
            parents = (f"-p{each}" for each in (head, behind and base) if each)
            head = self._ask("commit-tree", *parents, tree, feed=f"{mask(message)}\n".encode())
            self._git("update-ref", self._head_ref, head)  # Before the push, to know it as ours.
        return head

    def push(self) -> None:
        """Never by force."""
        if (pushed := self.pushed) != self.head:
            own = self._ask("rev-list", "--first-parent", f"{self._base_ref}..{self._head_ref}")
            if pushed and pushed not in own.split():
                raise self.moved(pushed)
            spec = f"{self._head_ref}:refs/heads/{self.name}"
            self._git("push", "-q", "--no-follow-tags", "--recurse-submodules=no", ORIGIN, spec)

    def moved(self, commit: str) -> GitHubError:
        return GitHubError(
            f"Somebody has moved {self.name} to {commit[:12]}, which was not reviewed, so air "
            "takes it no further. Review its pull request yourself, or close it."
        )

    def forget(self) -> None:
        self._git(
            "update-ref",
            "--stdin",
            feed=f"delete {self._head_ref}\ndelete {self._base_ref}\n".encode(),
        )

    def _tree(self, base: str, changes: Changes, snapshots: Git) -> str:
        """Three-way, so the user's own edits, which are in both of a change's sides, drop out."""
        steps, conflicts = {}, []
        for inner, sides in changes.items():
            path = str(self._folder / os.fsdecode(inner))
            entry = self._git("ls-tree", "-z", base, "--", path).split()
            there = (
                State(int(entry[0], 8), entry[2].decode()) if entry[1:2] == [b"blob"] else ABSENT
            )
            merged = merge_file(self._git, there, *(self._copy(s, path, snapshots) for s in sides))
            steps[path] = there, merged.state
            if not merged.clean:
                conflicts.append(path)
        with tempfile.TemporaryDirectory(prefix="air-") as folder:
            git = replace(self._git, env={**self._git.env, "GIT_INDEX_FILE": f"{folder}/index"})
            git("read-tree", base)
            _stage(git, {path: after for path, (_, after) in steps.items()})
            ignored = map(os.fsdecode, split(git("ls-files", "-ciz", "--exclude-standard")))
            local = {path for path in ignored if path in steps and steps[path][0] == ABSENT}
            _stage(git, dict.fromkeys(local, ABSENT))
            if conflicts := [path for path in conflicts if path not in local]:
                raise Conflict(
                    f"Its changes to {', '.join(conflicts)} do not fit {self._base} on GitHub. "
                    "Pull what is new there, or push your own work that they build on."
                )
            for path in steps.keys() - local:
                self._check_for_secrets(path, *steps[path])
            return git("write-tree").decode().strip()

    def _copy(self, state: State, path: str, snapshots: Git) -> State:
        """As `git add` would store it: with the repository's line ends, and git's few modes."""
        if state == ABSENT:
            return state
        link, content = stat.S_ISLNK(state.mode), content_of(snapshots, state)
        how = "--no-filters" if link else f"--path={path}"
        mode = stat.S_IFLNK if link else 0o100755 if state.mode & stat.S_IXUSR else 0o100644
        return State(mode, self._ask("hash-object", "-w", "--stdin", how, feed=content))

    def _check_for_secrets(self, path: str, before: State, after: State) -> None:
        old, new = (b"" if s == ABSENT else content_of(self._git, s) for s in (before, after))
        secret = set(new.splitlines()) - set(mask_bytes(new).splitlines()) - set(old.splitlines())
        if secret or (new and before == ABSENT and ENV_FILE.fullmatch(Path(path).name)):
            raise GitHubError(f"Nothing was pushed, as {path} would publish a secret. Take it out.")

    def _ask(self, *arguments: str, feed: bytes = b"") -> str:
        return self._git(*arguments, feed=feed).decode().strip()


def _stage(git: Git, states: dict[str, State]) -> None:
    lines = (os.fsencode(f"{s.mode:o} {s.blob or '0' * 40}\t{path}") for path, s in states.items())
    git("update-index", "-z", "--index-info", feed=joined(sorted(lines)))  # Removals come first.
