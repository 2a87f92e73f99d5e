"""Tells a model when it was the sandbox that stopped a command."""

import re
from pathlib import Path

from bus.messages.policy import Confinement
from persistence.layout import Project
from tools.sandbox.view import secret_places

NETWORK = "the network"
LINE_CHARS = 300  # Of the line that is quoted.
OFFLINE = re.compile(
    r"Could(?: not|n't) (?:resolve (?:host|proxy)|connect to server)|Failed to connect to "
    r"|Network is unreachable|Temporary failure (?:in name resolution|resolving)"
    r"|Name or service not known|nodename nor servname|Failed to establish a new connection"
    r"|Unable to connect to remote|unable to resolve host address"
)
UNDISTRIBUTED = re.compile(r"distcc\[\d+\].*(?:failed to distribute|connect to .* failed)")
SIGNS = {
    "Read-only file system": "a write",
    "Device or resource busy": "moving or removing a protected path",
    "no new privileges": "becoming root",
    "sudo: ": "becoming root",
    "docker.sock": "a socket",
    "Failed to connect to bus": "a socket",
    "connection to your authentication agent": "a socket",
}
UNSEEN = ("No such file", "Permission denied", "Operation not permitted")


def explain_denial(output: str, confinement: Confinement, root: Path) -> str:
    """A line on what was denied and how to ask; empty if the output shows no denial."""
    if not (what := denied(output, confinement, root)):
        return ""
    return (
        f"[The sandbox seems to have denied {what}. If it is needed, call shell again with "
        "`unsandboxed: true`, which asks the user; or they can add a grant to permissions.yaml.]"
    )


def denied(output: str, confinement: Confinement, root: Path) -> str:
    """What the output of a failed command shows to have been denied, if anything."""
    if not confinement.sandboxed:
        return ""
    if not confinement.grants.network and OFFLINE.search(output):
        return NETWORK
    if what := undistributed(output, confinement):
        return what
    for sign, what in SIGNS.items():
        if sign in output:
            return f"{what} ({_line_with(sign, output)})"
    output = output.replace(f"{root}/", "./") if Project(root).origin.root != root else output
    for place in map(str, secret_places(root)):  # A worktree's own path begins with one of them.
        if place in output and any(sign in _line_with(place, output) for sign in UNSEEN):
            return f"reading {place}"
    return ""


def undistributed(output: str, confinement: Confinement) -> str:
    """distcc then compiles here, so even a build that passes is worth the remark."""
    offline = confinement.sandboxed and not confinement.grants.network
    return "distcc the network, and so its hosts" * bool(offline and UNDISTRIBUTED.search(output))


def _line_with(text: str, output: str) -> str:
    before, _, after = output.partition(text)
    start, end = before.rpartition("\n")[2], after.partition("\n")[0]
    return (start[-LINE_CHARS:] + text + end[:LINE_CHARS]).strip()
