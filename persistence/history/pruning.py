"""Keeps the snapshot store within its cap: old snapshots go first, then old checkpoints."""

import math
import re
from collections.abc import Iterable

import apsw

from persistence.git import Git, joined
from persistence.history.checkpoints import open_calls
from persistence.history.kept_trees import kept_trees
from persistence.history.record import opened
from persistence.history.snapshots import Snapshots
from persistence.history.states import State
from persistence.layout import Project

HISTORY_BYTES = 2 * 2**30  # Beyond what is in use: keeps old versions from filling the disk.
GRACE = "10.minutes.ago"  # Newer objects may belong to a snapshot that is being taken.
STATES = """
    SELECT before FROM changes WHERE request >= ?1
    UNION SELECT after FROM changes WHERE request >= ?1
    UNION SELECT before FROM steps JOIN moves ON move = id WHERE request >= ?1
    UNION SELECT after FROM steps JOIN moves ON move = id WHERE request >= ?1
    UNION SELECT before FROM calls WHERE length(path)"""


def prune(
    project: Project, in_use: Iterable[str], cap: int = HISTORY_BYTES, grace: str = GRACE
) -> None:
    """The record is held only for moments, so that no tool call waits for this."""
    snapshots = Snapshots(project)
    git = snapshots.git
    sizes = re.findall(rb"(?m)^size(?:-pack)?: (\d+)", git("count-objects", "-v"))
    if sum(map(int, sizes)) * 1024 <= cap:
        return
    with opened(project) as db:
        pins = snapshots.pins()
        needed = pins.keys() & {*in_use, *_needed_trees(project, db, pins)}
        requests = [id for (id,) in db.execute("SELECT id FROM requests ORDER BY id")]
        oldest_needed = min([*requests[-1:], *_running_requests(project, db)], default=0)
    spare = sorted(pins.keys() - needed, key=pins.__getitem__)
    requests = [id for id in requests if id < oldest_needed] + [oldest_needed]
    while _size(git, [*spare, _contents(project, git, requests[0])], needed) > cap:
        if spare:
            half = math.ceil(len(spare) / 2)
            for tree in spare[:half]:
                snapshots.unpin(tree, pins[tree])
            spare = spare[half:]
        elif len(requests) > 1:
            requests = requests[len(requests) // 2 :]
        else:
            break
    with opened(project) as db:
        db.execute("DELETE FROM requests WHERE id < ?", requests[:1])
    git("prune", f"--expire={grace}", _contents(project, git, 0))


def _needed_trees(project: Project, db: apsw.Connection, pins: dict[str, float]) -> set[str]:
    needed = {call.before for call in open_calls(db)} | kept_trees(project)
    rows = db.execute("SELECT session, start_tree, began, concluded FROM jobs")
    for session, start_tree, began, concluded in rows:
        running = project.session_named(session).is_running
        if running or not concluded:  # A stopped job can be resumed.
            needed.add(start_tree)
        if running:
            needed.update(tree for tree, used in pins.items() if used >= began)
    return needed


def _running_requests(project: Project, db: apsw.Connection) -> list[int]:
    rows = db.execute("SELECT id, session FROM requests JOIN jobs USING (session, job)")
    return [id for id, session in rows if project.session_named(session).is_running]


def _contents(project: Project, git: Git, first_request: int) -> str:
    """A tree of every blob that the record needs from that request on."""
    with opened(project) as db:
        blobs = {State.parse(state).blob for (state,) in db.execute(STATES, (first_request,))}
    entries = (f"100644 blob {blob}\t{blob}".encode() for blob in blobs if blob)
    return git("mktree", "-z", feed=joined(entries)).decode().strip()


def _size(git: Git, trees: list[str], without: set[str]) -> int:
    feed = "".join(f"{name}\n" for name in (*trees, *(f"^{tree}" for tree in without)))
    return int(git("rev-list", "--objects", "--disk-usage", "--stdin", feed=feed.encode()))
