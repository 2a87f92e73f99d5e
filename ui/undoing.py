"""Undo and redo, as every front end does and words them."""

from collections.abc import Collection

from persistence.errors import ConfigError, StorageError
from persistence.history.undo import History, Move
from persistence.layout import Project
from ui.inert import one_line
from ui.sessions import summarise


def idle_history(project: Project) -> History:
    for session in project.sessions():
        if session.sockets.exists() and summarise(session).status == "running":
            raise StorageError(
                f"A job is running in session {session.id}. "
                "Wait for it, interrupt it, or end it with `air stop`."
            )
    return History(project)


def undo_as_typed(project: Project, words: str) -> Move | None:
    """For /undo."""
    if (option := words.strip().lower()) not in ("", "all", "--all"):
        raise ConfigError("/undo takes back the latest request. Its only option is --all.")
    return idle_history(project).undo(unsure=bool(option))


def undo_jobs(project: Project, session: str, jobs: Collection[str]) -> list[Move]:
    history = idle_history(project)
    return list(iter(lambda: history.undo(session, jobs), None))


def heading(move: Move) -> str:
    return f"{'Undid' if move.undoes else 'Redid'}: {one_line(move.text, 60)}"


def rows(move: Move) -> list[tuple[str, ...]]:
    return [
        (step.action, one_line(step.path, 4096) + f": {step.problem}" * bool(step.problem))
        for step in move.steps
    ]
