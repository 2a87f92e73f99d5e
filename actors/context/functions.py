"""Widens the hunks of a diff to the short functions around them, which it tells by indentation."""

import re
from collections.abc import Callable

FUNCTION_LINES = 100
HUNK = re.compile(r"^@@ -(\d+),(\d+) \+(\d+),(\d+) @@.*\n((?:[ +\\-].*\n)*)", re.MULTILINE)
NEW_NAME = re.compile(r"^\+\+\+ b/([^\t\n]+)", re.MULTILINE)
HEADER = re.compile(r"\s*(?!(?:if|else|for|while|switch|catch|namespace|class|struct)\b)\w.*\(")
ASIDE = re.compile(r"\s*(?:$|#|//|[{):]|\w+:$)")  # Its indentation says nothing of its block.


def with_functions(diff: str, read: Callable[[str], str]) -> str:
    return "".join(_file(part, read) for part in re.split(r"(?m)^(?=diff --git )", diff))


def _file(section: str, read: Callable[[str], str]) -> str:
    if not (name := NEW_NAME.search(section)):
        return section
    lines, done = read(name[1]).split("\n"), 0

    def widened(hunk: re.Match[str]) -> str:
        nonlocal done
        old, olds, new, news = map(int, hunk.groups()[:4])
        body, first, end = hunk[5], new - 1, new - 1 + news
        kept = [line for line in body.split("\n") if line[:1] in (" ", "+")]
        if not old or [line[1:] for line in kept] != lines[first:end] or first < 0:
            return hunk[0]  # A new file, or one that is no longer as the diff has it.
        lead = len(re.findall(r"(?m)^ ", re.split(r"(?m)^[+-]", body)[0]))
        following = HUNK.search(section, hunk.end())
        start, stop = _function(lines, first + lead)
        before = lines[max(start, done) : first]
        after = lines[end : min(stop, int(following[3]) - 1 if following else stop)]
        done, back, more = end + len(after), len(before), len(before) + len(after)
        if not more:
            return hunk[0]
        head = f"@@ -{old - back},{olds + more} +{new - back},{news + more} @@\n"
        return head + _context(before) + body + _context(after)

    return HUNK.sub(widened, section)


def _function(lines: list[str], at: int) -> tuple[int, int]:
    """The range of the outermost short function around a line; empty if there is none."""
    found, depth = (at, at), None
    for start in range(min(at, len(lines) - 1), max(-1, at - FUNCTION_LINES), -1):
        if ASIDE.match(lines[start]) or (depth is not None and _indent(lines[start]) >= depth):
            continue
        depth = _indent(lines[start])
        block = range(start + 1, min(len(lines), start + FUNCTION_LINES))
        ends = (n for n in block if not ASIDE.match(lines[n]) and _indent(lines[n]) <= depth)
        if HEADER.match(lines[start]) and (end := next(ends, -1)) >= at:
            found = start, end + 1
    return found


def _indent(line: str) -> int:
    return len(line.expandtabs()) - len(line.expandtabs().lstrip())


def _context(lines: list[str]) -> str:
    return "".join(f" {line}\n" for line in lines)
