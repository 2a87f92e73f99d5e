"""The small files that a request names, and their tests: a model would read them first."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from actors.context.prompts import joined, tagged
from bus.messages.conversation import ToolOutput
from tools import files
from tools.guard.paths import path_ruling, searchable
from tools.read import Read
from tools.tool import ToolError, Workspace

FILE_BYTES = 8000  # Of a longer one, the model chooses the part.
TOTAL_BYTES = 16_000
NAMES = 50  # A pasted log may name any number of files.
PATH = re.compile(r"(?<![\w./+-])[\w./+-]{1,200}\.[A-Za-z][\w+]{0,7}(?![\w/+-])")
TEST_NAMES = ("{}_test", "test_{}")
TEST_FOLDERS = ("test", "tests")


def named_files(request: str, workspace: Workspace, without: Collection[str] = ()) -> ToolOutput:
    """As `read` gives them. What needs the user's consent is left for the model to ask for."""
    root, policy, allowed = workspace.root, workspace.host.policy, searchable(workspace)
    pages, seen, room = [], dict[str, str](), TOTAL_BYTES
    for path in _candidates(request):
        with suppress(OSError, ToolError):  # Most words with a dot are no text file.
            file = files.locate(workspace, path)
            name, size = files.name_of(workspace, file), file.stat().st_size
            if (
                file.is_relative_to(root)
                and size <= min(room, FILE_BYTES)
                and not (name in seen or name in without or name in workspace.seen)
                and allowed(name)
                and path_ruling(policy, "read", root, path) in (None, "allow")
            ):
                files.load(workspace, file)  # Refuses an image, which `read` would store.
                output = Read.parse({"path": name}).run(workspace)
                pages.append(tagged("already_read", f"{name}\n{output.text}"))
                seen, room = seen | output.seen, room - size
    return ToolOutput(text=joined(*pages), seen=seen)


def _candidates(request: str) -> Iterator[str]:
    named = list(dict.fromkeys(PATH.findall(request)))[:NAMES]
    yield from named
    for path in map(PurePosixPath, named):
        for folder in (path.parent, *map(PurePosixPath, TEST_FOLDERS)):
            yield from (str(folder / (n.format(path.stem) + path.suffix)) for n in TEST_NAMES)
