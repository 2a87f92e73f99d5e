"""A node's store forgets old trees, and none that a copy stands on."""

import os
import subprocess

from persistence.git import no_pulse
from persistence.history.snapshots import Snapshots
from persistence.nodes.mirrors import claim_copy, hub_for
from persistence.nodes.pruning import prune_hub


def test_old_trees_go_and_an_idle_copy_still_works(tmp_path):
    hub = hub_for(tmp_path.name, "project")
    copy = claim_copy(hub, "session", 0)
    store, own, file = Snapshots(hub), Snapshots(copy.project), copy.project.root / "a.txt"

    def version(text):
        file.write_text(text)
        return own.take()

    old, recent, base = version("old"), version("a job's start"), version("the base")
    copy.lay_out(base, {}, no_pulse)
    copy.save(base=base)
    unlanded = version("never brought home")
    for tree in (old, base, unlanded):
        os.utime(store.git.store / "refs/trees" / tree, (1, 1))

    prune_hub(hub, lambda _: (), cap=0, grace="now")

    assert store.pins().keys() == {recent, base, unlanded}
    assert old.encode() not in store.git("cat-file", "--batch-all-objects", "--batch-check")
    assert own.read(own.take(), "a.txt") == b"never brought home"
    status = subprocess.check_output(["git", "status", "--short"], cwd=copy.project.root)
    assert status == b" M a.txt\n"
