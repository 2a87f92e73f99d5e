"""Runs on a node that has no air yet, as the text of `python -c`: only the standard library."""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

LAUNCHER = """#!/bin/sh
exec "$(dirname "$0")/python" -P -E -c 'from ui.entry import main; main()' "$@"
"""
TRIAL = """
import actors.nodes.uplink, actors.builder.actor, apsw, tree_sitter_bash
from persistence.nodes.machines import version
print(version())
"""


def describe() -> dict[str, str]:
    libc, libc_version = platform.libc_ver()
    return {
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "abi": sysconfig.get_config_var("SOABI"),
        "system": sys.platform,
        "machine": platform.machine(),
        "release": libc_version if libc == "glibc" else platform.mac_ver()[0],
    }


def works(folder: Path, version: str) -> str:
    """What is wrong with the air in that folder, if anything."""
    if not (folder / "bin/python").exists() or not (folder / "bin/air").exists():
        return "It is not there."
    trial = subprocess.run([folder / "bin/python", "-IX", "utf8", "-c", TRIAL], capture_output=True)
    if trial.stdout.decode().strip() == version:
        return ""
    return trial.stderr.decode(errors="replace") or "Its files changed on the way."


def unpack(target: Path) -> None:
    import venv

    target.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        fresh = Path(scratch, "new")
        venv.create(fresh, symlinks=True)
        with tarfile.open(fileobj=sys.stdin.buffer, mode="r|gz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(next(fresh.glob("lib/*/site-packages")))
        (fresh / "bin/air").write_text(LAUNCHER)
        (fresh / "bin/air").chmod(0o755)
        if problem := works(fresh, target.name):
            sys.exit(f"air does not run there: {problem}")
        if not works(target, target.name):  # Another install was quicker.
            return
        if target.exists():
            target.rename(Path(scratch, "broken"))
        fresh.rename(target)


def main(step: str, version: str) -> None:
    target = Path(os.environ.get("AIR_HOME") or "~/.air").expanduser() / "node" / version
    if not shutil.which("git"):
        sys.exit("git is missing there. Install it.")
    if step == "unpack":
        unpack(target)
    found = {"air": str(target / "bin/air"), "ready": not works(target, version)}
    print("air-answer", json.dumps(found | {"platform": describe()}))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, tarfile.TarError) as error:
        sys.exit(str(error))
