"""Write areas: lists of files, folders and globs, relative to the project."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

WILDCARD = re.compile(r"\*+/?|\?|\[.*\]|\{.*\}")


def covers(area: Sequence[str], path: str) -> bool:
    """A wildcard also matches `/`, which errs on the side of running in turn."""
    globs = (WILDCARD.sub("*", pattern.lower()) for pattern in area)
    return any(fnmatchcase(path.lower(), glob + end) for glob in globs for end in ("", "/*"))


def overlap(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether a file could be in both, even one that does not exist yet."""
    return any(_meet(a.lower(), b.lower()) for a in one for b in other)


def _meet(a: str, b: str) -> bool:
    if covers([a], b) or covers([b], a):
        return True
    if not ((ends := _ends(a)) and (other_ends := _ends(b))):
        return False
    (head, tail), (other_head, other_tail) = ends, other_ends
    heads = head.startswith(other_head) or other_head.startswith(head)
    return heads and (tail.endswith(other_tail) or other_tail.endswith(tail))


def _ends(pattern: str) -> tuple[str, str] | None:
    """How the paths in a folder or a glob begin and end. None for a single file."""
    head, *rest = WILDCARD.split(pattern)
    if rest:
        return head, rest[-1]
    return None if "." in head.rpartition("/")[2] else (f"{head}/", "")
