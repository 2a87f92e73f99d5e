"""The builder owns the project's build tree and its snapshots. Each command runs on a thread."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from actors.builder.for_user import confinement_for, run_for_user, uncommitted_diff
from actors.builder.keeper import Keeping, keep_track
from actors.builder.workshop import Workshop
from actors.runtime.actor import Actor, Errand
from bus.line import Line
from bus.messages.base import Envelope, Failure, Message
from bus.messages.builder import (
    AuditTests,
    BuildFinished,
    BuildProgress,
    CommandStarted,
    CompareTrees,
    Comparison,
    CoverFile,
    Inquired,
    Inquiry,
    RunBuild,
    RunCommand,
    RunTests,
    ShowChanges,
    TakeSnapshot,
    TestOtherTree,
    TestsFinished,
)
from bus.messages.cluster import Launch
from bus.messages.conversation import ToolStarted
from bus.messages.evidence import Artifact
from bus.messages.job import StartTreeTaken
from bus.messages.store import Fetch, KeepArtifact, Recorded
from bus.messages.task import TaskPlaced
from bus.messages.worktrees import PlaceTask, Survey, Surveyed
from persistence.errors import ConfigError, StorageError
from persistence.layout import Project
from persistence.snapshots import Snapshots
from tools.host import Interrupted
from tools.runner import plain_wait

CANCEL_POLL_SECONDS = 0.1
PROGRESS_SECONDS = 0.1  # More often than this, nobody can read it.
DIFF_CHARACTERS = 4 * 2**20  # Far below the bus's limit.
INQUIRIES = {  # Each is imported when it is first wanted.
    "run_analysis": "actors.builder.analysis:answer",
    "look_up": "actors.builder.symbols:answer",
    "investigate": "actors.builder.debugging:answer",
}


class Builder(Actor):
    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self._latest: tuple[int, TestsFinished] | None = None  # With its `seq`.
        self._progress_at = 0.0

    def handle(self, command: Envelope) -> Message | None:
        return self.offload(command, self._carry_out_in_workshop)

    def _carry_out_in_workshop(self, errand: Errand) -> Message:
        def wait(fds: Sequence[int], timeout: float | None) -> list[int]:
            if errand.cancelled.is_set():
                raise Interrupted
            return plain_wait(fds, min(CANCEL_POLL_SECONDS, 1 if timeout is None else timeout))

        try:
            if isinstance(order := errand.command.message, Keeping):
                if isinstance(order, TakeSnapshot):
                    self._latest = None  # A new job begins.
                session = Path(self.launch.session).name
                return keep_track(order, Project(self.root), session, lambda: wait([], 0))
            project = Project(self.root)
            confinement = confinement_for(errand.command.message, project)
            with Workshop(project, wait, self._keep, self._progress, confinement) as workshop:
                if isinstance(errand.command.message, RunCommand):
                    answer = partial(self._answer, workshop=workshop)
                    return run_for_user(errand.command, self.root, self.bus, wait, answer)
                return self._answer(errand.command.message, workshop)
        except Interrupted:
            return Failure(kind="interrupted", reason="Interrupted.")
        except ConfigError as error:
            return Failure(kind="config", reason=str(error))
        except StorageError as error:
            return Failure(kind="storage", reason=str(error))

    def _answer(self, command: Message, workshop: Workshop) -> Message:
        finished: BuildFinished | TestsFinished
        match command:
            case Survey():
                return Surveyed(fresh_build_seconds=0)
            case PlaceTask():
                placed = TaskPlaced(task=command.task, worktree=0, base=workshop.snapshots.take())
                return Recorded(seqs=self.bus.record(placed))
            case Inquiry():
                return Inquired(output=resolve_name(INQUIRIES[command.type])(command, workshop))
            case CoverFile():
                return self._cover(command, workshop.snapshots)
            case CompareTrees():
                return _compare(command, workshop)
            case ShowChanges():
                if (diff := uncommitted_diff(self.root, workshop.runner)) is not None:
                    return Comparison(changes=[], diff=diff)
                since = command.since
                if not workshop.snapshots.holds(since):
                    since = workshop.snapshots.take()
                return _compare(CompareTrees(before=since, with_diff=True), workshop)
            case AuditTests():
                return workshop.audit(command.before, command.after)
            case RunTests(reuse=True) if reusable := self._reusable(workshop):
                return reusable
            case RunTests():
                finished = workshop.test(command.filter)
            case TestOtherTree():
                finished = workshop.test_copy(command)
            case RunBuild():
                finished = BuildFinished(result=workshop.build(command.target))
            case _:
                return Failure(kind="invalid", reason=f"the builder does not take {command.type}")
        finished = finished.model_copy(update={"worktree": command.worktree})
        [seq] = self.bus.record(finished)
        if isinstance(command, RunTests) and isinstance(finished, TestsFinished):
            self._latest = seq, finished
        return finished

    def _cover(self, cover: CoverFile, snapshots: Snapshots) -> Recorded:
        seqs: list[int] = []
        trees = (tree or snapshots.take() for tree in (cover.start_tree, ""))
        if all(snapshots.read(tree, cover.path) is None for tree in trees):
            if (tree := snapshots.with_file(cover.start_tree, cover.path)) != cover.start_tree:
                seqs = self.bus.record(StartTreeTaken(job=cover.job, tree=tree))
            snapshots.include(cover.path)
        return Recorded(seqs=seqs)

    def _reusable(self, workshop: Workshop) -> TestsFinished | None:
        seq, run = self._latest or (0, None)
        if run is None or run.moved or run.result.filter or not run.result.green:
            return None
        # A command can change what no snapshot shows: ignored files, the build tree, the machine.
        since = self.bus.fetch(Fetch(after=seq, types=[ToolStarted.type, CommandStarted.type]))
        if any(not isinstance(e.message, ToolStarted) or e.message.name == "shell" for e in since):
            return None
        return None if run.left != workshop.snapshots.take() else run

    def _keep(self, content: bytes, summary: str) -> Artifact:
        return self.bus.call("store", KeepArtifact(content=content, summary=summary), Artifact)

    def _progress(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self._progress_at >= PROGRESS_SECONDS or 0 < done == total:
            self._progress_at = time.monotonic()
            self.bus.publish(BuildProgress(stage=stage, done=done, total=total))


def _compare(command: CompareTrees, workshop: Workshop) -> Comparison:
    after = command.after or workshop.snapshots.take()
    changes = workshop.changes(command.before, after)
    if not (command.with_diff and changes):
        return Comparison(changes=changes)
    diff = workshop.snapshots.diff(command.before, after, [change.path for change in changes])
    if len(diff) > DIFF_CHARACTERS:
        diff = f"{diff[:DIFF_CHARACTERS]}\n[The rest of the diff is left out.]"
    return Comparison(changes=changes, diff=diff)
