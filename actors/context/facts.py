"""What a role would otherwise spend its first steps finding out."""

from collections import defaultdict, deque

from persistence.listing import list_files
from toolchain.capture import Capture
from toolchain.profiles import describe
from tools.tool import Workspace

LAYOUT_BYTES = 1200
NAMES_PER_FOLDER = 30
GIT_LINES = 12
GIT_SECONDS = 0.7  # A huge or networked checkout must not hold up the first request.


def project_facts(workspace: Workspace) -> str:
    root = workspace.root
    lines = [f"Root: {root}", describe(root), _git_state(workspace), "Files:", _layout(workspace)]
    return "\n".join(lines)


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
