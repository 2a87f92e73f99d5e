"""The builder's commands that make changes reversible. None of them runs the project's code."""

import logging
import threading
from pathlib import Path

from actors.builder.build_memory import BuildMemory, changes_between
from actors.builder.worktrees import trees_in_use
from bus.messages.base import Done, Message
from bus.messages.builder import (
    BackUp,
    BeginChange,
    Comparison,
    EndChange,
    ListOwnChanges,
    Snapshot,
    TakeSnapshot,
)
from bus.messages.evidence import Change
from persistence.errors import StorageError
from persistence.git import Pulse, no_pulse
from persistence.history.backups import Backups
from persistence.history.checkpoints import Checkpoints
from persistence.history.pruning import prune
from persistence.layout import Project

Keeping = TakeSnapshot | BeginChange | EndChange | BackUp | ListOwnChanges

log = logging.getLogger(__name__)


def keep_track(command: Keeping, project: Project, session: str, pulse: Pulse) -> Message:
    checkpoints = Checkpoints(project, pulse)
    match command:
        case TakeSnapshot():
            tree = checkpoints.begin_job(session, command.job, command.text, command.unchecked)
            threading.Thread(target=_prune, args=(project,), daemon=True).start()
            return Snapshot(tree=tree)
        case ListOwnChanges():
            return Comparison(
                changes=own_changes(project, session, command.jobs, command.before, pulse)
            )
        case BeginChange():
            checkpoints.begin_call(session, **dict(command))
        case EndChange():
            checkpoints.end_call(session, command.conversation)
        case BackUp():
            Backups(project).save(Path(command.path), session, command.role, command.reason)
    return Done()


def own_changes(
    project: Project, session: str, jobs: list[str], before: str, pulse: Pulse = no_pulse
) -> list[Change]:
    """What differs from the tree `before` because of these jobs' calls."""
    checkpoints = Checkpoints(project, pulse)
    if not (own := checkpoints.conclude(session, jobs)):
        return []
    changes = changes_between(project, before, checkpoints.snapshots.take())
    return [change for change in changes if change.path in own]


def _prune(project: Project) -> None:
    memory = BuildMemory.load(project)
    try:
        prune(project, in_use=(memory.tree, memory.left, *trees_in_use(project)))
    except (StorageError, OSError) as error:  # The job does not need it; the next one tries again.
        log.warning("cannot prune the snapshots: %s", error)
