"""How workers and tasks are named, and which workers share the transcript with others."""

from actors.jobs.ledger import Ledger
from actors.jobs.tasks import Attempt
from bus.messages.task import AttemptFinished, AttemptStarted, TaskPlaced

PURPOSES = {"phase": "phase review", "final": "final review"}  # The rest read well as they are.


def short(task: str) -> str:
    """A part goes by the id that its plan gave it."""
    return task.partition(".")[2] or task


def purpose_of(attempt: Attempt) -> str:
    return PURPOSES.get(attempt.started.purpose, attempt.started.purpose)


def at(attempt: Attempt) -> str:
    return f"@{attempt.node}" if attempt.node else ""


class Team:
    """A worker that has company keeps its tag until its attempt ends."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.tags: dict[str, str] = {}  # By conversation.
        self.attempts: dict[str, Attempt] = {}  # The latest of each conversation.

    def join(self, started: AttemptStarted) -> None:
        task = self._ledger.tasks[started.task]
        own = self.attempts[started.conversation] = self._ledger.attempts[started.attempt]
        running = self._ledger.jobs[task.created.job].running
        if len(running) > 1:
            self.tags |= {each.started.conversation: self.tag(each) for each in running}
        elif task.isolated or started.purpose == "panel":  # Others are about to start.
            self.tags[started.conversation] = self.tag(own)

    def leave(self, finished: AttemptFinished) -> None:
        self.tags.pop(self._ledger.attempts[finished.attempt].started.conversation, None)

    def tag(self, attempt: Attempt) -> str:
        task = self._ledger.tasks[attempt.started.task]
        one_of_several = attempt.started.purpose == "panel" or task.created.kind == "consult"
        return f"{short(task.id)} {attempt.title}" if one_of_several else short(task.id)

    def apart(self, conversation: str) -> TaskPlaced | None:
        """Its task's place, if that is a worktree."""
        attempt = self.attempts.get(conversation)
        placed = self._ledger.tasks[attempt.started.task].placed if attempt else None
        return placed if placed and placed.worktree else None
