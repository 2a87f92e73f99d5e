"""Nodes on this machine, each with a home of its own and an empty environment."""

import json
import os


def add_nodes(rig, *names, wrapper=(), **settings):
    """Returns their homes. A node's processes are known by AIR_HOME, as the rig's are."""
    homes = {name: rig.home.with_name(f"node-{name}") for name in names}
    kept = [f"{key}={os.environ[key]}" for key in ("PATH", "CCACHE_DIR") if key in os.environ]
    nodes = {
        name: {"launch": [*wrapper, "env", "-i", f"HOME={home.parent}", f"AIR_HOME={home}", *kept]}
        | settings
        for name, home in homes.items()
    }
    (rig.home / "config.yaml").write_text(json.dumps({"nodes": nodes}))
    rig.homes += homes.values()
    return homes


def pid_on(rig, node, role):
    return next(r["pid"] for r in rig.listing("ps") if (r["node"], r["role"]) == (node, role))
