"""Main's way to a document during a stage: the user's yes, then a guarded write."""

from collections.abc import Callable

from actors.bases.member import Member
from actors.jobs.ledger import Job
from bus.messages.job import QuestionAsked
from tools import files
from tools.guard.paths import admit_writing
from tools.guard.roles import PLANS, Rights
from tools.tool import ToolError, Workspace

# CLAUDE.md is here as AGENTS.md is often a link to it.
RIGHTS = Rights(documents=(PLANS, "AGENTS.md", "CLAUDE.md", "CONTEXT.md"))
NOBODY = "Nobody is there to confirm it. Show it, and say that `air run -c --yes` confirms it."


class Clerk:
    def __init__(self, actor: Member, job: Job, workspace: Workspace, position: int) -> None:
        """`position` names the call, so that a restarted Main finds the answers that it had."""
        self.actor, self.job, self._workspace = actor, job, workspace
        self._place, self._asked = f"main@{position}", 0

    def confirmed(self, title: str, detail: str) -> bool:
        """Only a person's answer or `--yes` counts. Raises `ToolError` if there is neither."""
        if self.job.started.terms.plans_confirmed:
            return True
        self._asked += 1
        answer = self.actor.consult(
            QuestionAsked(
                question=f"{self._place}:{self._asked}",
                job=self.job.id,
                role="main",
                kind="design",
                title=title,
                detail=detail,
                choices={"yes": "Yes", "no": "No, let me say more"},
            )
        )
        if not answer.by_person:
            raise ToolError(NOBODY)
        return answer.choice != "no"

    def exists(self, path: str) -> bool:
        return (self._workspace.root / path).exists()

    @files.faults_explained()
    def rewrite(self, path: str, change: Callable[[str], str]) -> None:
        """Like any edit, it obeys the permissions and can be undone."""
        workspace = self._workspace
        admit_writing(path, RIGHTS, workspace)
        file = files.locate_for_writing(workspace, path)
        before = files.read_bytes(file) if file.exists() else None
        if before and b"\0" in before:
            raise ToolError(f"{path} is not UTF-8 text. Ask the user to convert it.")
        # Bytes that are not UTF-8 pass through as they are.
        text = change((before or b"").decode(errors="surrogateescape"))
        if (after := text.encode(errors="surrogateescape")) != before:
            files.replace(workspace, file, before, after)
