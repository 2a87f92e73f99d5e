"""An `air` whose workers can open neither session.db nor ~/.air.

Each worker enters a mount namespace of its own, with empty folders over both, before it starts.
"""

import ctypes
import os
from pathlib import Path
from pkgutil import resolve_name

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
WORKERS = ("executor", "verifier", "debugger", "reviewer")


def hide(folders):
    libc, user, group = ctypes.CDLL(None, use_errno=True), os.getuid(), os.getgid()
    assert libc.unshare(CLONE_NEWNS | CLONE_NEWUSER) == 0, os.strerror(ctypes.get_errno())
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    for folder in folders:
        assert libc.mount(b"none", os.fsencode(folder), b"tmpfs", 1, None) == 0


def main():
    from actors.runtime import template

    def resolve_confined(entry):
        if entry.split(".")[1] in WORKERS:
            hide([os.environ["AIR_HOME"], ".air/local/sessions"])
        return resolve_name(entry)

    template.resolve_name = resolve_confined
    resolve_name("ui.entry:main")()  # The cluster is forked from this process.


if __name__ == "__main__":
    main()
