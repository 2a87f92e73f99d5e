"""What a role would otherwise spend its first steps finding out."""

import os
import re
from collections import defaultdict, deque

from persistence.layout import Project
from persistence.listing import list_files
from persistence.settings.profile import stored_profile
from toolchain.capture import Capture
from toolchain.language import languages
from toolchain.paths import is_vendored
from toolchain.profiles import describe
from tools.masking import mask
from tools.tool import Workspace

LAYOUT_BYTES = 1400
REST_BYTES = 600  # For the bare names of the folders that are left.
NAMES_PER_FOLDER = 30
FEW_FOLDERS = 6  # With more, those that hold no code are only named.
ASIDE = re.compile(
    rb"(?:^|/)(?:docs?|examples?|samples?|scripts?|benchmarks?)(?:/|$)", re.IGNORECASE
)
GIT_LINES = 12
GIT_SECONDS = 0.7  # A huge or networked checkout must not hold up the first request.


def project_facts(workspace: Workspace) -> str:
    root = workspace.root
    lines = [f"Root: {root}", describe(root), *_profile(Project(root).origin)]
    return "\n".join([*lines, _git_state(workspace), "Files:", _layout(workspace)])


def _profile(project: Project) -> list[str]:
    return [mask(f"{name}: {value}") for name, value in stored_profile(project).items()]


def _layout(workspace: Workspace) -> str:
    """One folder a line, sources and tests first, until the room is used up."""
    root = workspace.root
    listing = list_files(root, root, lambda: workspace.host.wait([], 0))
    folders: dict[bytes, list[bytes]] = defaultdict(list)
    for path in listing.tracked + listing.untracked:
        if not (path.startswith(b".") or b"/." in path):
            folder, _, name = path.rpartition(b"/")
            folders[folder].append(name)
    code = {folder: _code_in(folder, names) for folder, names in folders.items()}

    def rank(folder: bytes) -> tuple[bool, int, bytes]:
        depth = folder.removeprefix(b"include/").count(b"/")
        return bool(folder) and not code[folder], depth, folder

    waiting = deque(sorted(folders, key=rank))
    lines: list[bytes] = []
    while waiting and sum(map(len, lines)) < LAYOUT_BYTES:
        names = folders[folder := waiting[0]]
        if folder and not code[folder] and len(folders) > FEW_FOLDERS and any(code.values()):
            break
        shown = _paired(names)
        if len(shown) > NAMES_PER_FOLDER:
            shown = [
                *_paired(code[folder] or names)[:NAMES_PER_FOLDER],
                b"... (%d files)" % len(names),
            ]
        lines.append(b"%s/: %s" % (waiting.popleft() or b".", b", ".join(shown)))
    if waiting:
        lines.append(_rest(list(waiting)))
    return b"\n".join(lines).decode(errors="replace") or "(none)"


def _code_in(folder: bytes, names: list[bytes]) -> list[bytes]:
    """The product's and its tests', that is."""
    if ASIDE.search(folder) or is_vendored(f"{os.fsdecode(folder)}/"):
        return []
    suffixes = tuple(suffix.encode() for one in languages().values() for suffix in one.suffixes)
    code = [name for name in names if name.lower().endswith(suffixes)]
    return code if len(code) * 10 >= len(names) else []  # Or it is data, with a script.


def _paired(names: list[bytes]) -> list[bytes]:
    """A source and its header become `name.{cc,h}`."""
    endings: dict[bytes, list[bytes]] = defaultdict(list)
    for stem, ending in map(os.path.splitext, sorted(names)):
        endings[stem if ending else stem + b"/"].append(ending)
    return [
        b"%s.{%s}" % (stem, b",".join(one[1:] for one in its))
        if its[1:]
        else stem.rstrip(b"/") + its[0]
        for stem, its in endings.items()
    ]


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
