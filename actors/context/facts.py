"""What a role would otherwise spend its first steps finding out."""

from collections import defaultdict, deque
from pathlib import Path

from actors.context.prompts import joined, tagged
from persistence.listing import list_files
from persistence.text import decode
from toolchain.capture import Capture
from toolchain.profiles import describe
from tools.masking import mask
from tools.tool import Workspace

LAYOUT_BYTES = 1200
NAMES_PER_FOLDER = 30
GIT_LINES = 12
GIT_SECONDS = 0.7  # A huge or networked checkout must not hold up the first request.
RULE_FILES = ("agents.md", "claude.md")
RULE_CHARACTERS = 40_000


def project_facts(workspace: Workspace) -> str:
    root = workspace.root
    lines = [f"Root: {root}", describe(root), _git_state(workspace), "Files:", _layout(workspace)]
    return joined(tagged("project", "\n".join(lines)), *_rules(root))


def _layout(workspace: Workspace) -> str:
    """One folder a line, the shallowest first, until the room is used up."""
    root = workspace.root
    listing = list_files(root, root, lambda: workspace.host.wait([], 0))
    folders: dict[bytes, list[bytes]] = defaultdict(list)
    for path in listing.tracked + listing.untracked:
        if not (path.startswith(b".") or b"/." in path):
            folder, _, name = path.rpartition(b"/")
            folders[folder].append(name)
    waiting = deque(sorted(folders, key=lambda folder: (folder.count(b"/"), folder)))
    lines: list[bytes] = []
    while waiting and sum(map(len, lines)) < LAYOUT_BYTES:
        names = sorted(folders[folder := waiting.popleft()])
        if len(names) > NAMES_PER_FOLDER:
            names[8:] = [b"... (%d files)" % len(names)]
        lines.append(b"%s/: %s" % (folder or b".", b", ".join(names)))
    if waiting:
        tops = list(dict.fromkeys(folder.partition(b"/")[0] + b"/" for folder in waiting))
        lines.append(
            b"%d more folders, in %s" % (len(waiting), b", ".join(tops[:NAMES_PER_FOLDER]))
        )
    return b"\n".join(lines).decode(errors="replace") or "(none)"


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
            texts.setdefault(mask(text.plain).strip() if text else "", path.name)
    return [
        tagged("rules", f"From {name}; follow them.\n{_bounded(text, name)}")
        for text, name in texts.items()
        if text
    ]


def _bounded(text: str, name: str) -> str:
    if len(text) <= RULE_CHARACTERS:
        return text
    return f"{text[:RULE_CHARACTERS]}\n[Cut here. Read the rest of {name} before you start.]"
