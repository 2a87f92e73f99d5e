"""The builder owns the project's build tree and its snapshots. Each command runs on a thread."""

import time
from collections.abc import Sequence
from functools import partial
from pkgutil import resolve_name

from actors.builder import worktrees
from actors.builder.for_user import confinement_for, run_for_user, uncommitted_diff
from actors.builder.from_node import land
from actors.builder.keeper import Keeping, keep_track
from actors.builder.reuse import LatestRuns
from actors.builder.survey import fresh_build_seconds
from actors.builder.workshop import Workshop
from actors.runtime.actor import Actor, Errand
from bus.client import actor_of
from bus.line import Line
from bus.messages.base import Envelope, Failure, Message
from bus.messages.builder import (
    AuditTests,
    BuildFinished,
    BuildProgress,
    CompareTrees,
    Comparison,
    CoverFile,
    Inquired,
    Inquiry,
    Placed,
    RunBuild,
    RunCommand,
    RunTests,
    ShowChanges,
    TakeSnapshot,
    TestOtherTree,
    TestsFinished,
)
from bus.messages.cluster import Launch
from bus.messages.conversation import Notice
from bus.messages.evidence import Artifact
from bus.messages.job import StartTreeTaken
from bus.messages.memory import Recall, Recalled
from bus.messages.nodes import Chunk, Land, Pack
from bus.messages.store import Fetch, Recorded
from bus.messages.task import TaskPlaced
from bus.messages.worktrees import MergeTask, PlaceTask, ReleaseWorktree, Settled, Survey, Surveyed
from persistence.disk import is_disk_fault
from persistence.errors import ConfigError, StorageError
from persistence.git import Pulse
from persistence.history.snapshots import Snapshots
from persistence.layout import Project
from persistence.nodes.transfer import chunk_of
from persistence.worktrees.slots import Slot
from toolchain.profiles import assumption
from tools.host import Interrupted, Wait
from tools.runner import plain_wait

CANCEL_POLL_SECONDS = 0.1
PROGRESS_SECONDS = 0.1  # More often than this, nobody can read it.
DIFF_CHARACTERS = 4 * 2**20  # Far below the bus's limit.
INQUIRIES = {  # Each is imported when it is first wanted.
    "run_analysis": "actors.builder.analysis:answer",
    "look_up": "actors.builder.symbols:answer",
    "test_old_code": "actors.builder.old_code:answer",
    "investigate": "actors.builder.debugging:answer",
}


class Builder(Actor):
    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self._latest = LatestRuns()
        self._session = launch.session_id
        self._progress_at = 0.0
        self._assumed = False  # The user has been told which build system was taken.

    def handle(self, command: Envelope) -> Message | None:
        return self.offload(command, self._work_on)

    def _work_on(self, errand: Errand) -> Message:
        def wait(fds: Sequence[int], timeout: float | None) -> list[int]:
            if errand.cancelled.is_set():
                raise Interrupted
            return plain_wait(fds, min(CANCEL_POLL_SECONDS, 1 if timeout is None else timeout))

        try:
            return self._dispatch(errand.command, wait)
        except Interrupted:
            return Failure(kind="interrupted", reason="Interrupted.")
        except ConfigError as error:
            return Failure(kind="config", reason=str(error))
        except StorageError as error:
            if is_disk_fault(error):
                raise  # The session stops, and can be resumed; an answer would fail the job.
            return Failure(kind="storage", reason=str(error))

    def _dispatch(self, command: Envelope, wait: Wait) -> Message:
        order, pulse = command.message, partial(wait, [], 0)
        if isinstance(order, Keeping):
            if isinstance(order, TakeSnapshot):
                self._latest.forget()  # A new job begins.
            return keep_track(order, Project(self.root), self._session, pulse)
        if isinstance(order, MergeTask | ReleaseWorktree):
            return self._settle(order)
        if answer := self._travel(command, pulse):
            return answer
        worktree = order.worktree if isinstance(order, Placed) else 0
        project, progress = self._project_at(worktree), partial(self._progress, worktree)
        confinement = confinement_for(order, project)
        with Workshop(project, wait, self._keep, progress, confinement, self._recall) as workshop:
            if isinstance(order, RunCommand):
                builder = partial(self._answer, workshop=workshop)
                return run_for_user(command, self.root, self.bus, wait, builder)
            return self._answer(order, workshop)

    def _project_at(self, worktree: int) -> Project:
        if worktree:
            self._slot(worktree).held_by(self._session)
        return Project(self.root).worktree(worktree)

    def _travel(self, command: Envelope, pulse: Pulse) -> Message | None:
        """The answer, if the command moves files between machines."""
        match order := command.message:
            case Pack():
                return chunk_of(Snapshots(self._project_at(order.worktree), pulse), order)
            case Land():
                place = self._project_at(order.worktree)
                more = partial(self.bus.call, actor_of(command.sender), kind=Chunk)
                if order.worktree:
                    return land(
                        place,
                        self._session,
                        order,
                        more,
                        lambda paths: Snapshots(place).include(*paths),
                    )
                cover = partial(self._cover_for_merge, order.job)
                return land(place, self._session, order, more, cover)
        return None

    def _answer(self, command: Message, workshop: Workshop) -> Message:
        finished: BuildFinished | TestsFinished
        match command:
            case Survey():
                return Surveyed(fresh_build_seconds=fresh_build_seconds(workshop.project))
            case PlaceTask():
                pulse = workshop.snapshots.git.pulse
                placed = worktrees.place(workshop.project, self._session, command, pulse)
                self._latest.note_placing(placed)
                return Recorded(seqs=self.bus.record(placed))
            case Inquiry():
                return Inquired(output=resolve_name(INQUIRIES[command.type])(command, workshop))
            case CoverFile():
                return self._cover(command, workshop.snapshots)
            case CompareTrees():
                return _compare(command, workshop)
            case ShowChanges(committed=True) if workshop.snapshots.holds(command.since):
                return _compare(CompareTrees(before=command.since, with_diff=True), workshop)
            case ShowChanges():
                if (diff := uncommitted_diff(self.root, workshop.runner)) is not None:
                    return Comparison(changes=[], diff=diff)
                since = command.since
                if not workshop.snapshots.holds(since):
                    since = workshop.snapshots.take()
                return _compare(CompareTrees(before=since, with_diff=True), workshop)
            case AuditTests():
                return workshop.audit(command.before, command.after)
            case RunTests(reuse=True) if run := self._latest.reusable(command, workshop, self.bus):
                return run
            case RunTests():
                finished = workshop.test(command.filter, command.since)
            case TestOtherTree():
                finished = workshop.test_copy(command)
            case RunBuild():
                finished = BuildFinished(result=workshop.build(command.target, command.since))
            case _:
                return Failure(kind="invalid", reason=f"the builder does not take {command.type}")
        finished = finished.model_copy(update={"worktree": command.worktree})
        if not self._assumed and (assumed := assumption(self.root)):
            self._assumed = True
            self.bus.record(Notice(text=assumed))
        [seq] = self.bus.record(finished)
        if isinstance(command, RunTests) and isinstance(finished, TestsFinished):
            self._latest.note(seq, finished)
        return finished

    def _slot(self, number: int) -> Slot:
        return Slot(Project(self.root), number)

    def _settle(self, order: MergeTask | ReleaseWorktree) -> Settled:
        slot = self._slot(order.worktree)
        try:
            if isinstance(order, ReleaseWorktree):
                return Settled(result=worktrees.release(slot, self._session, order.task))
            cover = partial(self._cover_for_merge, order.job)
            return Settled(
                result=worktrees.merge(slot, self._session, order.job, order.task, cover)
            )
        except OSError as error:
            raise StorageError(
                f"Cannot merge ({error}). Check the free space and the permissions."
            ) from error

    def _cover_for_merge(self, job: str, paths: Sequence[str]) -> None:
        start = ""
        for entry in self.bus.fetch(Fetch(stream="job", types=[StartTreeTaken.type])):
            if isinstance(taken := entry.message, StartTreeTaken) and taken.job == job:
                start = taken.tree  # The latest, as each merge may amend it.
        Snapshots(Project(self.root)).cover(start, paths, partial(self._amend_start, job))

    def _cover(self, cover: CoverFile, snapshots: Snapshots) -> Recorded:
        seqs: list[int] = []
        amend = partial(self._amend_start, cover.job)
        if cover.worktree:
            amend = partial(self._amend_base, cover)
        snapshots.cover(cover.start_tree, [cover.path], lambda tree: seqs.extend(amend(tree)))
        return Recorded(seqs=seqs)

    def _amend_start(self, job: str, tree: str) -> list[int]:
        return self.bus.record(StartTreeTaken(job=job, tree=tree))

    def _amend_base(self, cover: CoverFile, tree: str) -> list[int]:
        slot = self._slot(cover.worktree)
        claim = slot.held_by(self._session, cover.task)
        claim.base = tree
        claim.permissions[cover.path] = (slot.project.root / cover.path).lstat().st_mode & 0o7777
        slot.save(claim)
        return self.bus.record(TaskPlaced(task=cover.task, worktree=cover.worktree, base=tree))

    def _recall(self, signatures: list[str]) -> str:
        return self.bus.call("store", Recall(signatures=signatures), Recalled).text

    def _keep(self, content: bytes, summary: str) -> Artifact:
        return self.bus.keep(content, summary)

    def _progress(self, worktree: int, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self._progress_at >= PROGRESS_SECONDS or 0 < done == total:
            self._progress_at = time.monotonic()
            self.bus.publish(BuildProgress(stage=stage, done=done, total=total, worktree=worktree))


def _compare(command: CompareTrees, workshop: Workshop) -> Comparison:
    after = command.after or workshop.snapshots.take()
    changes = workshop.changes(command.before, after)
    if not (command.with_diff and changes):
        return Comparison(changes=changes)
    diff = workshop.snapshots.diff(command.before, after, [change.path for change in changes])
    if len(diff) > DIFF_CHARACTERS:
        diff = f"{diff[:DIFF_CHARACTERS]}\n[The rest of the diff is left out.]"
    return Comparison(changes=changes, diff=diff)
