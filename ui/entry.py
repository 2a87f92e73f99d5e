"""The `air` command."""

import gc
import io
import os
import sys


def main() -> None:
    # PYTHONPATH often leads into the user's project, which may well have a `tools/` or a `bus.py`.
    given = os.environ.get("PYTHONPATH")
    theirs = {os.path.abspath(path) for path in given.split(os.pathsep)} if given else set()
    theirs.discard(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) not in theirs]
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Closed by the caller; a socket must not get its number.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # A legacy locale cannot spell every name.
        sys.stdout.reconfigure(errors="replace")
    gc.disable()  # Imports make no garbage worth looking for.
    from ui.cli.app import air

    gc.freeze()
    gc.enable()
    air(prog_name="air")
