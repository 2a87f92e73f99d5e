"""The sandbox on Linux: a view, as the arguments of bubblewrap."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from tools import spawner
from tools.sandbox.view import View, real

ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--as-pid-1")
BASE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
BINDS = {"read": "--ro-bind", "write": "--bind", "socket": "--ro-bind", "device": "--dev-bind"}
TOOL_VARIABLES = ("PATH", "CC", "CXX", "CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE", "VCPKG_ROOT")
CHECKOUT_MARKS = (".git", "CMakeLists.txt", "include")
NIXOS = ("/run/current-system", "/run/opengl-driver")
MISSING = "bubblewrap is not installed. Install it, e.g. with `sudo apt install bubblewrap`."
WSL1 = "WSL1 has no namespaces. Convert it with `wsl --set-version DISTRIBUTION 2`."
REFUSED = (
    "bubblewrap cannot start ({said}). Allow user namespaces: on Ubuntu with an AppArmor profile "
    "for bwrap, elsewhere with the sysctl user.max_user_namespaces, in a container with its "
    "security options."
)


def find(root: Path) -> str | None:
    """Never the project's own, which would run outside any sandbox."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if program := shutil.which("bwrap", path=folder):
            places = (real(folder), real(program))
            if root == root.parent or not any(place.is_relative_to(root) for place in places):
                return program
    return None


@cache
def problem(program: str | None) -> str:
    if os.uname().release.endswith("-Microsoft"):
        return WSL1
    if program is None:
        return MISSING
    trial = subprocess.run(
        [program, *ISOLATION, *BASE, "/bin/sh", "-c", ":"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    said = " ".join(trial.stderr.decode(errors="replace").split())
    return REFUSED.format(said=said) if trial.returncode else ""


def arguments(view: View, network: bool) -> list[str]:
    temporary = _folders("/tmp", "/var/tmp", os.environ.get("TMPDIR"))
    private = temporary + _folders("/run", "/var/run", os.environ.get("XDG_RUNTIME_DIR"))
    mounts: dict[Path, str] = dict.fromkeys(_kept_in(temporary, view), "read")
    mounts |= dict.fromkeys(private, "private") | view
    for path in _needed(network):
        if _access(path, mounts) in ("private", "hidden"):
            mounts.setdefault(path, "read")
    for path in _listening():  # A read-only mount does not stop a connection.
        if _access(path, mounts) in ("read", "write"):
            mounts[path] = "hidden"
    words, last = [*ISOLATION, *(["--share-net"] if network else []), *BASE], []
    for path, access in sorted(mounts.items()):  # A folder comes before what is in it.
        if access in BINDS:
            words += [BINDS[access], str(path), str(path)]
        elif path.is_dir():
            words += ["--tmpfs", str(path)]
            last += ["--remount-ro", str(path)] if access == "hidden" else []
        else:
            words += ["--ro-bind", os.devnull, str(path)]
    return [*words, *last, "--"]


def _access(path: Path, mounts: Mapping[Path, str]) -> str:
    return next((mounts[place] for place in (path, *path.parents) if place in mounts), "read")


def _folders(*names: str | None) -> list[Path]:
    return [real(name) for name in names if name and os.path.isabs(name) and os.path.isdir(name)]


def _kept_in(temporary: list[Path], view: View) -> list[Path]:
    """The folders there that a build may need: checkouts, and those with the project or a tool."""
    named = (part for name in TOOL_VARIABLES for part in os.environ.get(name, "").split(os.pathsep))
    used = [real(name) for name in (*named, str(Path.home()), sys.prefix) if os.path.isabs(name)]
    used += [path for path, access in view.items() if access in ("read", "write")]
    around = {folder for path in used for folder in (path, *path.parents)}
    return [
        entry
        for folder in temporary
        for entry in folder.glob("*")
        if os.path.isdir(entry)
        and not entry.is_symlink()
        and (entry in around or any(os.path.exists(entry / mark) for mark in CHECKOUT_MARKS))
    ]


def _needed(network: bool) -> list[Path]:
    names = [sys.executable, sys.prefix, sys.base_prefix, spawner.__file__]
    names += ["/etc/resolv.conf"] * network
    return [path for path in (*map(real, names), *map(Path, NIXOS)) if path.exists()]


def _listening() -> set[Path]:
    rows = os.fsdecode(Path("/proc/net/unix").read_bytes()).split("\n")
    names = {"/" + row.partition(" /")[2] for row in rows}
    return {real(name) for name in names if os.path.exists(name) and Path(name).is_socket()}
