"""The small sources that a request names, and their tests: a model would read them first."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath

from actors.context.prompts import joined, tagged
from bus.messages.conversation import ToolOutput
from persistence.listing import list_files
from toolchain.interfaces import is_build_configuration
from toolchain.language import languages
from toolchain.paths import PROSE, suffix
from tools import files
from tools.guard.paths import may_show
from tools.read import Read
from tools.tool import ToolError, Workspace

FILE_BYTES = 8000  # Of a longer one, the model chooses the part.
TOTAL_BYTES = 16_000
NAMES = 50  # A pasted log may name any number of files.
PATH = re.compile(r"(?<![\w./+-])[\w./+-]{1,200}\.[A-Za-z][\w+]{0,7}(?![\w/+-])")
TEST_NAMES = ("{}_test", "test_{}")
TEST_FOLDERS = ("test", "tests")


def named_files(request: str, workspace: Workspace, without: Collection[str] = ()) -> ToolOutput:
    """As `read` gives them.

    A request may name a file to warn of it, and a pasted log may name any. So what git ignores,
    data, settings and what needs the user's consent are left for the model to ask for.
    """
    root, policy = workspace.root, workspace.host.policy

    @cache
    def listed() -> set[str]:
        return set(list_files(root, root, lambda: workspace.host.wait([], 0)).names())

    pages, seen, room = [], dict[str, str](), TOTAL_BYTES
    for path in _candidates(request):
        with suppress(ToolError), files.faults_explained():  # Most words with a dot are no file.
            file = files.locate(workspace, path)
            name, size = files.name_of(workspace, file), file.stat().st_size
            if (
                _is_source(name)
                and size <= min(room, FILE_BYTES)
                and not (name in seen or name in without or name in workspace.seen)
                and may_show(policy, root, path)
                and name in listed()
            ):
                output = Read.parse({"path": name}).run(workspace)
                pages.append(tagged("already_read", f"{name}\n{output.text}"))
                seen, room = seen | output.seen, room - size
    return ToolOutput(text=joined(*pages), seen=seen)


def _is_source(path: str) -> bool:
    is_code = any(language.is_code(path) for language in languages().values())
    return is_code or is_build_configuration(path) or suffix(path) in PROSE


def _candidates(request: str) -> Iterator[str]:
    named = list(dict.fromkeys(PATH.findall(request)))[:NAMES]
    yield from named
    for path in map(PurePosixPath, named):
        for folder in (path.parent, *map(PurePosixPath, TEST_FOLDERS)):
            yield from (str(folder / (n.format(path.stem) + path.suffix)) for n in TEST_NAMES)
