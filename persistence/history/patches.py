"""The difference between two trees, as people and models read it."""

import difflib
import re
from collections.abc import Sequence

from persistence.git import Git
from persistence.text import decode, each_line, with_lf

PATCH = ("-p", "-M", "--full-index")
REVIEW_CONTEXT = 10  # Lines. With fewer, a reviewer reads the file.


def patch_between(git: Git, a: str, b: str, paths: Sequence[str], context: int) -> str:
    patch = git("diff-tree", "-r", *PATCH, f"-U{context}", a, b, "--", *paths)
    return "".join(_readable(git, part) for part in re.split(rb"(?m)^(?=diff --git )", patch))


def _readable(git: Git, section: bytes) -> str:
    """One file's part of a patch. Git cannot show UTF-16, and a hunk hides its code page."""
    index = re.search(rb"(?m)^index (\w+)\.\.(\w+).*\n", section)
    if not index:
        return section.decode(errors="replace")
    header, body = section[: index.start()], section[index.end() :]
    text = body.decode(errors="replace")
    if "\ufffd" in text or text.startswith("Binary files "):
        old, new = (decode(_blob(git, name)) for name in index.groups())
        if old and new:
            before, after = list(each_line(old.plain)), list(each_line(new.plain))
            hunks = difflib.unified_diff(before, after, lineterm="")
            text = "".join(f"{line}\n" for line in list(hunks)[2:])
            text = text or "Only its encoding or line ends differ.\n"
    return header.decode(errors="replace") + with_lf(text)


def _blob(git: Git, name: bytes) -> bytes:
    return git("cat-file", "blob", name.decode()) if name.strip(b"0") else b""
