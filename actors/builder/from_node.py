"""Takes a node's changes into a place at home."""

import os
from collections.abc import Callable, Sequence

from bus.messages.nodes import Chunk, Land, Landed, Pack
from persistence.errors import StorageError
from persistence.history.merging import adds_markers
from persistence.history.snapshots import Snapshots
from persistence.history.states import state_of
from persistence.layout import Project
from persistence.nodes.transfer import checked, receive
from persistence.worktrees.landing import Changes, Landing
from persistence.worktrees.slots import turn


def land(
    place: Project,
    session: str,
    order: Land,
    more: Callable[[Pack], Chunk],
    cover: Callable[[Sequence[str]], object],
) -> Landed:
    """Safe to repeat, as a three-way merge of what is there already changes nothing."""
    snapshots, landing = Snapshots(place), Landing(place)
    tree = receive(snapshots, order.first, more, strict=True)
    changes = snapshots.states(checked(order.base), tree)
    for path in changes:
        if {b"", b".", b"..", b".git"}.intersection(path.lower().split(b"/")):
            raise StorageError(f"A node may not change {os.fsdecode(path)}. Nothing was taken.")
    with turn(place.origin):
        landing.roll_back()
        barred = _barred(place, snapshots, changes)
        changes = {path: change for path, change in changes.items() if path not in barred}
        cover([os.fsdecode(path) for path in changes])
        steps, conflicts = landing.plan(changes)
        unsettled = (path for path, step in steps.items() if adds_markers(snapshots.git, *step))
        conflicts = sorted({*conflicts, *barred, *unsettled})
        if not conflicts:
            if steps:
                landing.land(session, order.job, os.urandom(6).hex(), steps)
            return Landed(tree=tree)
        base, marked = landing.trees(steps)
    patch = place.origin.local / "conflicts" / f"{tree[:12]}.patch"
    patch.parent.mkdir(exist_ok=True)
    snapshots.git("diff-tree", "-r", "-p", "--binary", order.base, tree, into=patch)
    names = [path.decode(errors="replace") for path in conflicts]
    where = str(patch.relative_to(place.origin.root))
    return Landed(tree=marked, conflicts=names, base=base, patch=where)


def _barred(place: Project, snapshots: Snapshots, changes: Changes) -> set[bytes]:
    """air's own files, and ignored ones such as `.env`, whose text a merge would show the node."""
    own = {path for path in changes if b".air" in path.lower().split(b"/")}
    unknown = set()
    for path, (before, after) in changes.items():
        if state_of(place.root / os.fsdecode(path)).blob not in ("", before.blob, after.blob):
            unknown.add(path)
    if unknown:
        unknown.difference_update(map(os.fsencode, snapshots.files(snapshots.take())))
    return own | unknown
