"""What a role would otherwise spend its first steps finding out."""

from collections import defaultdict, deque

from persistence.layout import Project
from persistence.listing import list_files
from persistence.settings.profile import stored_profile
from toolchain.capture import Capture
from toolchain.profiles import describe
from tools.masking import mask
from tools.tool import Workspace

LAYOUT_BYTES = 1200
REST_BYTES = 600  # For the bare names of the folders that are left.
NAMES_PER_FOLDER = 30
GIT_LINES = 12
GIT_SECONDS = 0.7  # A huge or networked checkout must not hold up the first request.


def project_facts(workspace: Workspace) -> str:
    root = workspace.root
    lines = [f"Root: {root}", describe(root), *_profile(Project(root).origin)]
    return "\n".join([*lines, _git_state(workspace), "Files:", _layout(workspace)])


def _profile(project: Project) -> list[str]:
    return [mask(f"{name}: {value}") for name, value in stored_profile(project).items()]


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
        lines.append(_rest(list(waiting)))
    return b"\n".join(lines).decode(errors="replace") or "(none)"


def _rest(folders: list[bytes]) -> bytes:
    """By name, or else by the deepest parents that there is room for."""
    deepest = max(folder.count(b"/") for folder in folders) + 1
    for depth in range(deepest if len(folders) < REST_BYTES else 1, 0, -1):
        names = list(dict.fromkeys(b"/".join(f.split(b"/")[:depth]) + b"/" for f in folders))
        if sum(len(name) + 2 for name in names) <= REST_BYTES:
            break
    else:
        names[NAMES_PER_FOLDER:] = [b"..."] * (len(names) > NAMES_PER_FOLDER)
    lead = b":" if depth == deepest else b", in"
    return b"%d more folders%s %s" % (len(folders), lead, b", ".join(names))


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
    changes = [change for change in changes if change != "?? .air/"]  # Not the user's work.
    if len(changes) > GIT_LINES:
        changes[GIT_LINES:] = [f"... and {len(changes) - GIT_LINES} more"]
    state = "uncommitted:\n" + "\n".join(changes) if changes else "clean"
    return f"Git: {branch.removeprefix('## ')}, {state}"
