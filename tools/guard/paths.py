"""Judges the reading and the writing of files."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from bus.messages.policy import Action, Amendment, Policy, Rule
from persistence import layout
from toolchain.interfaces import is_build_configuration
from tools import files
from tools.guard.roles import DOCUMENTS, Rights
from tools.guard.rules import checkout_of, literal, on_path, rules_for, ruling
from tools.guard.verdicts import BY_RULE, READ_ONLY, Denied, ask
from tools.sandbox.places import credential_places
from tools.tool import Workspace

PROCESS_MEMORY = re.compile(r"/proc/.*/(environ|mem)/")
HIGH_RISK = re.compile(
    r"/$|/(usr|var|home)$|/(private/)?(boot|etc|s?bin|lib\w*|sys|proc|System|Library|var/lib"
    r"|usr/(s?bin|lib\w*)|dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper|mem)\w*)(/|$)"
)


def is_private(root: Path, file: str) -> bool:
    """Credentials and air's own state."""
    return _privacy(root, Path.home(), layout.home())(file)


@cache
def _privacy(root: Path, home: Path, air_home: Path) -> Callable[[str], bool]:
    places = [place.resolve() for place in (air_home, *credential_places(home))]
    in_worktree = checkout_of(root) != root  # It lies in air's home, and opens only itself.
    hidden = tuple(f"{p}/".lower() for p in places if in_worktree or not root.is_relative_to(p))

    def private(file: str) -> bool:
        own = in_worktree and f"{os.path.normpath(file)}/".startswith(f"{root}/")
        path = f"{file.lower()}/"
        if "/.air/local/" in path or PROCESS_MEMORY.fullmatch(path):
            return True
        return path.startswith(hidden) and not own

    return private


def path_ruling(policy: Policy, tool: str, root: Path, path: str) -> Action | None:
    named = os.path.join(root, os.path.expanduser(path))
    return ruling(policy, [tool], on_path(root, os.path.realpath(named), os.path.normpath(named)))


def rules_allow_reading(policy: Policy, root: Path, path: str) -> bool:
    """Where nobody is asked, so that an `ask` rule withholds the file too."""
    return path_ruling(policy, "read", root, path) in (None, "allow")


def may_show(policy: Policy, root: Path, path: str) -> bool:
    """Whether air may quote the file of its own accord. No mode opens a private one to that."""
    private = is_private(root, os.path.realpath(root / path))
    return not private and rules_allow_reading(policy, root, path)


def searchable(workspace: Workspace) -> Callable[[str], bool]:
    """Whether a search may show the file of that name. It is quick, as it follows no link."""
    policy, root = workspace.host.policy, workspace.root
    private = _privacy(root, Path.home(), layout.home())
    base, trusted = os.path.join(root, ""), policy.mode == "trusted"
    ruled = bool(rules_for(["read"], [*policy.rules, *policy.restrictions]))

    def allowed(name: str) -> bool:
        file = name if name.startswith("/") else base + name
        if not trusted and private(file):
            return False
        return not ruled or ruling(policy, ["read"], on_path(root, file)) in (None, "allow")

    return allowed


def admit_reading(path: str, workspace: Workspace) -> None:
    if path.startswith(files.ADDRESSES):
        return
    policy, file = workspace.host.policy, files.locate(workspace, path)
    name = files.name_of(workspace, file)
    if policy.mode != "trusted" and is_private(workspace.root, str(file)):
        raise Denied(f"reading {name}", "It holds credentials or air's own state. Do without it.")
    action = path_ruling(policy, "read", workspace.root, path)
    if action == "deny":
        raise Denied(f"reading {name}", BY_RULE)
    if action == "ask":
        ask(workspace.host.confirm, f"reading {name}", "Read this?", name)


def admit_writing(path: str, rights: Rights, workspace: Workspace) -> None:
    policy, root, file = workspace.host.policy, workspace.root, files.locate(workspace, path)
    name, confirm = files.name_of(workspace, file), workspace.host.confirm
    what, action = f"writing {name}", path_ruling(policy, "write", root, path)
    if reason := _never_written(file, rights, workspace):
        raise Denied(what, reason)
    if action == "deny":
        raise Denied(what, BY_RULE)
    if action == "ask":
        ask(confirm, what, "Change this file?", name)
    elif action == "allow":
        return
    elif file.is_relative_to(root):
        if policy.mode == "ask":
            ask(
                confirm,
                what,
                "Change this file?",
                name,
                _allowing(f"{literal(checkout_of(root))}/**"),
            )
    elif HIGH_RISK.match(str(file)):
        ask(confirm, what, "Change a system file?", name)
    elif policy.mode != "trusted":
        detail = f"{name}\nA yes covers the files in its folder for this job. Each is backed up."
        always = _allowing(f"{literal(file.parent)}/*", covers_job=True)
        ask(confirm, what, "Write outside the project?", detail, always)


def _never_written(file: Path, rights: Rights, workspace: Workspace) -> str:
    mode, root = workspace.host.policy.mode, workspace.root
    if mode == "read-only" or not (rights.changes or rights.documents):
        return READ_ONLY
    parts = files.name_of(workspace, file).lower().split("/")
    if ".git" in parts:
        return "It is inside .git, which only git commands change."
    if f"{layout.GOALS}/" in "/".join(parts):
        return "It is a goal's record, which only air and the user change."
    checkout = checkout_of(root)
    outside_worktree = checkout != root and not file.is_relative_to(root)
    if outside_worktree and file.is_relative_to(checkout):
        right = root / file.relative_to(checkout)
        return f"That is the user's checkout, and you work in a worktree. Change {right} instead."
    if not rights.changes:
        if not any(file.is_relative_to(root / folder) for folder in rights.documents):
            return f"Your role writes only under {' and '.join(rights.documents)}."
        if file.suffix.lower() not in DOCUMENTS or is_build_configuration(file.name):
            return f"Your role writes only documents ({', '.join(DOCUMENTS)}), and no build file."
        return ""
    air_home = layout.home().resolve()
    foreign = outside_worktree or not root.is_relative_to(air_home)
    if ".air" in parts or (foreign and file.is_relative_to(air_home)):
        return "It is inside .air, whose settings and state only the user changes."
    if mode != "trusted" and is_private(root, str(file)):
        return "It holds credentials or air's own state, which only the user changes."
    return ""


def _allowing(pattern: str, covers_job: bool = False) -> Amendment:
    rule = Rule(action="allow", tool="write", pattern=pattern)
    return Amendment(rules=[rule], covers_job=covers_job)
