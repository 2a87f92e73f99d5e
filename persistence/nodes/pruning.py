"""Keeps a node's store within its cap. What any copy stands on stays."""

import time
from collections.abc import Callable, Iterable

from persistence.atomic import put
from persistence.history.pruning import GRACE, HISTORY_BYTES, prune
from persistence.history.snapshots import Snapshots
from persistence.layout import Project
from persistence.nodes.mirrors import copies_of

RECENT_SECONDS = 86400  # Jobs are recorded at home, so any tree this fresh may be a job's start.


def prune_hub(
    hub: Project,
    built: Callable[[Project], Iterable[str]],
    cap: int = HISTORY_BYTES,
    grace: str = GRACE,
) -> None:
    """`built` gives the trees that a copy's build tree remembers."""
    snapshots, since = Snapshots(hub), time.time() - RECENT_SECONDS
    in_use = {tree for tree, used in snapshots.pins().items() if used >= since}
    for slot, holding in copies_of(hub):
        head = slot.project.root / ".git/HEAD"
        if holding.base and head.exists():
            # Its commit is in the shared store, where nothing else leads to it.
            put(snapshots.git.store / f"refs/copy-{slot.number}", head.read_text())
            in_use |= {holding.base, Snapshots(slot.project).latest(), *built(slot.project)}
    prune(hub, in_use, cap, grace)
