"""What a role would otherwise spend its first steps finding out."""

import os
from collections import deque
from pathlib import Path

from actors.context.prompts import joined, tagged
from persistence.text import decode
from toolchain.capture import Capture
from toolchain.profiles import describe
from tools.tool import Workspace

LAYOUT_CHARACTERS = 1200
NAMES_PER_FOLDER = 30
GIT_LINES = 12
GIT_SECONDS = 2.0  # A huge or networked checkout must not hold up the first request.
RULE_FILES = ("agents.md", "claude.md")
RULE_CHARACTERS = 40_000
BUILD_TREE_MARKS = {"CMakeCache.txt", "meson-private", "pyvenv.cfg"}


def project_facts(workspace: Workspace) -> str:
    root = workspace.root
    lines = [f"Root: {root}", describe(root), _git_state(workspace), "Files:", _layout(root)]
    return joined(tagged("project", "\n".join(lines)), *_rules(root))


def _layout(root: Path) -> str:
    """Breadth first, one folder a line, until the room is used up."""
    lines: list[str] = []
    folders = deque([root])
    while folders and sum(map(len, lines)) < LAYOUT_CHARACTERS:
        folder = folders.popleft()
        _, inner, names = next(os.walk(folder), ("", [], []))
        if folder != root and BUILD_TREE_MARKS & {*inner, *names}:
            continue
        inner, names = (sorted(n for n in found if n[0] != ".") for found in (inner, names))
        folders += [folder / name for name in inner if not (folder / name).is_symlink()]
        if len(names) > NAMES_PER_FOLDER:
            names = [*names[:8], f"... ({len(names)} files)"]
        if names:
            lines.append(f"{folder.relative_to(root)}/: {', '.join(names)}")
    if folders:
        unlisted = [f"{folder.relative_to(root)}/" for folder in folders]
        more = ["..."] if len(unlisted) > NAMES_PER_FOLDER else []
        lines.append(f"Not listed: {', '.join([*unlisted[:NAMES_PER_FOLDER], *more])}")
    return "\n".join(lines) or "(none)"


def _git_state(workspace: Workspace) -> str:
    output = Capture()
    git = ["git", "--no-optional-locks", "-c", "core.quotepath=off", "-c", "color.status=off"]
    ended = workspace.runner.run(
        [*git, "status", "--short", "--branch"],
        cwd=workspace.root,
        output=output.write,
        timeout=GIT_SECONDS,
    )
    if ended.code:
        return "Git: its status takes too long to show" if ended.timed_out else "Git: not in use"
    branch, *changes = output.content().decode(errors="replace").splitlines()
    if len(changes) > GIT_LINES:
        changes[GIT_LINES:] = [f"... and {len(changes) - GIT_LINES} more"]
    state = "uncommitted:\n" + "\n".join(changes) if changes else "clean"
    return f"Git: {branch.removeprefix('## ')}, {state}"


def _rules(root: Path) -> list[str]:
    texts: dict[str, str] = {}  # Text -> file; one is often a link to the other.
    for path in sorted(root.iterdir()):
        if path.name.lower() in RULE_FILES and path.is_file():
            with path.open("rb") as file:
                text = decode(file.read(4 * RULE_CHARACTERS + 4))
            texts.setdefault(text.plain.strip() if text else "", path.name)
    return [
        tagged("rules", f"From {name}; follow them.\n{_bounded(text, name)}")
        for text, name in texts.items()
        if text
    ]


def _bounded(text: str, name: str) -> str:
    if len(text) <= RULE_CHARACTERS:
        return text
    return f"{text[:RULE_CHARACTERS]}\n[Cut here. Read the rest of {name} before you start.]"
