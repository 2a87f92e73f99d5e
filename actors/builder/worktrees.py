"""A worktree's life: claimed and laid out, then merged, released or kept. It knows no sockets."""

import os
from collections.abc import Callable, Iterator, Sequence

from actors.builder.build_memory import BuildMemory
from bus.messages.task import MergerResult, TaskPlaced
from bus.messages.worktrees import PlaceTask
from persistence.errors import StorageError
from persistence.git import Pulse
from persistence.history.checkpoints import with_bits
from persistence.history.snapshots import Snapshots
from persistence.history.states import ABSENT, state_of
from persistence.layout import Project
from persistence.worktrees.furnishing import furnish
from persistence.worktrees.landing import Changes, Landing
from persistence.worktrees.slots import Claim, Slot, claim_slot, slots_of, turn

Cover = Callable[[Sequence[str]], object]  # Makes the checkout's snapshots hold these files.
MERGED = MergerResult(status="merged", summary="Merged into the checkout.")
RELEASED = MergerResult(status="released", summary="Its worktree held no changes.")


def place(checkout: Project, session: str, order: PlaceTask, pulse: Pulse) -> TaskPlaced:
    snapshots = Snapshots(checkout, pulse)
    if not order.isolated:
        return TaskPlaced(task=order.task, worktree=0, base=snapshots.take())
    try:
        with turn(checkout, pulse):
            Landing(checkout).roll_back()
            tree = order.tree or snapshots.take()
            slot = claim_slot(checkout, session, order.task)
        claim = slot.claim or Claim(session=session, task=order.task)
        if not claim.base or (order.tree and claim.conflict):
            _lay_out(slot, claim, order.base or tree, tree, pulse)
    except (OSError, StorageError) as error:
        raise StorageError(
            f"Cannot make a worktree under {checkout.workspaces} ({error}). "
            "Check the free space and the permissions there."
        ) from error
    return TaskPlaced(task=order.task, worktree=slot.number, base=claim.base)


def merge(slot: Slot, session: str, job: str, task: str, cover: Cover) -> MergerResult:
    """`session` and `task` are those of the claim."""
    landing = Landing(slot.checkout)
    with turn(slot.checkout):
        landing.roll_back()
        if not landing.has_landed(session, task):
            claim = slot.held_by(session, task)
            changes = changes_in(slot, claim)
            cover([os.fsdecode(path) for path in changes])
            steps, conflicts = landing.plan(changes)
            if conflicts:
                base, tree = landing.trees(steps)
                slot.save(claim.model_copy(update={"conflict": [base, tree]}))
                names = [path.decode(errors="replace") for path in conflicts]
                summary = f"It conflicts with the checkout in {', '.join(names)}."
                return MergerResult(
                    status="conflict", summary=summary, conflicts=names, base=base, tree=tree
                )
            landing.land(session, job, task, steps)
        if slot.claim_of(session, task):
            slot.free()
    return MERGED


def release(slot: Slot, session: str, task: str) -> MergerResult:
    with turn(slot.checkout):
        landing = Landing(slot.checkout)
        landing.roll_back()
        if (claim := slot.claim_of(session, task)) is None:
            return RELEASED
        gone = landing.has_landed(session, task) or not slot.project.root.is_dir()
        if gone or not changes_in(slot, claim):
            slot.free()
            return RELEASED
        slot.save(claim.model_copy(update={"kept": True}))
    summary = (
        f"Its changes are kept in {slot.project.root}. See them with `air worktrees --diff "
        f"{slot.number}`; take them with `--merge {slot.number}`, or `--drop {slot.number}`."
    )
    return MergerResult(status="kept", summary=summary)


def changes_in(slot: Slot, claim: Claim) -> Changes:
    """Without what builds and tests wrote."""
    snapshots = Snapshots(slot.project)
    if not snapshots.holds(claim.base):
        raise StorageError(
            f"The starting tree of worktree {slot.number} is gone. Copy what you need from "
            f"{slot.project.root}, then run `air worktrees --drop {slot.number}`."
        )
    tree = snapshots.take()
    byproducts = BuildMemory.load(slot.project).byproducts_in(tree, snapshots)
    bits, changes = snapshots.permissions(), {}
    for path, (before, after) in snapshots.states(claim.base, tree).items():
        name = os.fsdecode(path)
        before = with_bits(before, claim.permissions.get(name))
        if after == ABSENT:  # Or else it is still there, and has become ignored.
            after = state_of(slot.project.root / name, snapshots.git)
        else:
            after = with_bits(after, bits.get(name))
        if before != after and path.decode(errors="replace") not in byproducts:
            changes[path] = before, after
    return changes


def trees_in_use(checkout: Project) -> Iterator[str]:
    """What pruning must leave for the worktrees that are claimed, however long ago."""
    for slot in slots_of(checkout):
        if (claim := slot.claim) and claim.base and slot.project.root.is_dir():
            memory = BuildMemory.load(slot.project)
            yield from (claim.base, *claim.conflict, memory.tree, memory.left)
            if slot.status != "in use" and Snapshots(checkout).holds(claim.base):
                yield Snapshots(slot.project).take()


def _lay_out(slot: Slot, claim: Claim, base: str, tree: str, pulse: Pulse) -> None:
    snapshots = Snapshots(slot.project, pulse)
    try:
        own = furnish(slot, tree, pulse)
    except Exception:
        if not claim.base:  # No task will learn of it, so none would release it.
            slot.free()
        raise
    BuildMemory().save(slot.project)  # What differs has a new mtime, and by-products are gone.
    undone = {path: before for path, (before, _) in snapshots.states(base, tree).items()}
    claim.base, claim.conflict = snapshots.with_states(own, undone), []
    claim.permissions = snapshots.permissions()
    slot.save(claim)
