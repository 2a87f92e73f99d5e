"""A node's builder. It works in copies of the places at home, and keeps the two in step."""

import logging
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from actors.builder.actor import Builder
from actors.builder.build_memory import BuildMemory
from bus.line import Line
from bus.messages.base import Envelope, Message
from bus.messages.builder import CoverFile, Placed
from bus.messages.cluster import Launch
from bus.messages.evidence import Artifact
from bus.messages.nodes import BringHome, Chunk, Land, Landed, Mirror, Mirrored, Pack
from bus.messages.store import Recorded
from persistence.errors import StorageError
from persistence.git import Pulse
from persistence.history.snapshots import Snapshots
from persistence.history.states import ABSENT, State
from persistence.layout import Project
from persistence.nodes.mirrors import Copy, claim_copy, known_trees
from persistence.nodes.pruning import prune_hub
from persistence.nodes.transfer import chunk_of, receive

PRUNE_SECONDS = 3600

log = logging.getLogger(__name__)


class NodeBuilder(Builder):
    def __init__(self, launch: Launch, line: Line) -> None:
        super().__init__(launch, line)
        self._hub = Project(self.root)
        self._copies: dict[int, Copy] = {}  # By the worktree at home.
        self._turns: dict[int, threading.Lock] = defaultdict(threading.Lock)
        self._claiming = threading.Lock()
        self._prune_at = 0.0

    def _travel(self, command: Envelope, pulse: Pulse) -> Message | None:
        match order := command.message:
            case Pack():
                return chunk_of(Snapshots(self._hub, pulse), order)
            case Mirror():
                return self._mirror(order, pulse)
            case BringHome():
                return self._bring_home(order, pulse)
            case Placed() if order.mirrored:
                self._mirror(Mirror(worktree=order.worktree), pulse)
        return None

    def _project_at(self, worktree: int) -> Project:
        return self._copy(worktree).project

    def _cover(self, cover: CoverFile, snapshots: Snapshots) -> Recorded:
        snapshots.include(cover.path)  # Home covers it when it arrives.
        return Recorded(seqs=[])

    def _keep(self, content: bytes, summary: str) -> Artifact:
        for copy in list(self._copies.values()):  # A relative path holds at home too.
            content = content.replace(bytes(copy.project.root) + b"/", b"")
        return super()._keep(content, summary)

    def _copy(self, worktree: int) -> Copy:
        with self._claiming:
            if worktree not in self._copies:
                self._copies[worktree] = claim_copy(self._hub, self._session, worktree)
            return self._copies[worktree]

    def _mirror(self, order: Mirror, pulse: Pulse) -> Mirrored:
        copy = self._copy(order.worktree)
        with self._turns[order.worktree]:
            held = copy.holding
            fresh = not order.attempt or (held.session, held.attempt) != (
                self._session,
                order.attempt,
            )
            if fresh:
                have = [held.base] if held.base else known_trees(self._hub)
                with ThreadPoolExecutor() as pool:  # Both machines look at their files at once.
                    now = pool.submit(Snapshots(copy.project, pulse).take)
                    tree = self._pull(Pack(worktree=order.worktree, have=have), pulse)
                copy.save(session=self._session, place=order.worktree, attempt="")
                self._lay_out(copy, now.result(), tree, pulse)
                copy.save(attempt=order.attempt, base=tree)
            for tree in filter(None, order.also):
                if not Snapshots(self._hub).holds(tree):
                    self._pull(Pack(tree=tree, have=[copy.holding.base]), pulse)
        if time.monotonic() >= self._prune_at:
            self._prune_at = time.monotonic() + PRUNE_SECONDS
            threading.Thread(target=_prune, args=(self._hub,), daemon=True).start()
        return Mirrored(root=str(copy.project.root), fresh=fresh)

    def _bring_home(self, order: BringHome, pulse: Pulse) -> Landed:
        copy = self._copy(order.worktree)
        with self._turns[order.worktree]:
            snapshots, base = Snapshots(copy.project, pulse), copy.holding.base
            now = snapshots.take()
            byproducts = _byproducts(copy, now, base, snapshots)
            tree = snapshots.with_states(now, {path: was for path, (was, _) in byproducts.items()})
            if tree == base:
                return Landed(tree=tree)
            first = chunk_of(snapshots, Pack(tree=tree, have=[base]))
            land = Land(worktree=order.worktree, job=order.job, base=base, first=first)
            landed = self.bus.call("builder", land, Landed)
            if landed.conflicts:
                for wanted in (landed.base, landed.tree):
                    self._pull(Pack(tree=wanted, have=[tree]), pulse)
                self._lay_out(copy, snapshots.take(), landed.tree, pulse)
            copy.save(base=landed.base or tree)
            return landed

    def _pull(self, order: Pack, pulse: Pulse) -> str:
        def fetch(order: Pack) -> Chunk:
            pulse()
            return self.bus.call("builder", order, Chunk)

        snapshots = Snapshots(self._hub, pulse)
        order = order.model_copy(update={"have": list(filter(snapshots.holds, order.have))})
        return receive(snapshots, fetch(order), fetch, strict=False)

    def _lay_out(self, copy: Copy, now: str, tree: str, pulse: Pulse) -> None:
        byproducts = _byproducts(copy, now, tree, Snapshots(copy.project, pulse))
        if now != tree or tree != copy.holding.base:
            kept = {path: state for path, (wanted, state) in byproducts.items() if wanted == ABSENT}
            copy.lay_out(tree, kept, pulse)


def _prune(hub: Project) -> None:
    def built(copy: Project) -> tuple[str, str]:
        memory = BuildMemory.load(copy)
        return memory.tree, memory.left

    try:
        prune_hub(hub, built)
    except (StorageError, OSError) as error:  # No job needs it, and it is tried again.
        log.warning("cannot prune the snapshots: %s", error)


def _byproducts(
    copy: Copy, now: str, tree: str, snapshots: Snapshots
) -> dict[bytes, tuple[State, State]]:
    """Of what builds wrote in the copy, the states in `tree` and in its snapshot `now`."""
    if not (names := BuildMemory.load(copy.project).byproducts_in(now, snapshots)):
        return {}
    states = snapshots.states(tree, now).items()
    return {path: both for path, both in states if path.decode(errors="replace") in names}
