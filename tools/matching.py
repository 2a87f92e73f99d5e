"""Finds what an edit names: exactly, or with spaces standing for tabs, and in no other way."""

import difflib
import heapq
import re
from itertools import islice

from persistence.text import each_line
from tools.masking import mask
from tools.read import numbered
from tools.splice import Span, narrowed
from tools.tool import ToolError

MOST_MATCHES = 10_000  # Keeps one replace_all from stalling the worker.
CANDIDATES_SHOWN = 10
CLOSEST_SHOWN = 20
LINES_COMPARED = 2000  # Keeps the search for a near miss quick in a huge file.
COMPARED_CHARS = 200
GAP = re.compile(r"([ \t]+)")


def replacements(plain: str, old: str, new: str, everywhere: bool) -> tuple[list[Span], list[int]]:
    """The spans to change, and where each match starts."""
    pattern = re.compile(re.escape(old) if old in plain else _with_tabs(old))
    matches = list(islice(pattern.finditer(plain), MOST_MATCHES + 1))
    if not matches and old.endswith("\n") and old.strip() and plain.endswith(old[:-1]):
        start = len(plain) - len(old) + 1  # `read` does not show that the last newline is missing.
        return list(narrowed(start, old[:-1], new.removesuffix("\n"))), [start]
    if not matches:
        raise ToolError(f"old_string is not in the file. {_closest(mask(plain), old)}")
    if len(matches) > MOST_MATCHES:
        raise ToolError(f"old_string occurs over {MOST_MATCHES} times. Use a longer one, or sed.")
    if not everywhere:
        overlapping = pattern.search(plain, matches[0].start() + 1)
        if overlapping:
            raise _ambiguous(plain, matches if matches[1:] else [*matches, overlapping])
    changes = {
        found: list(narrowed(0, found, new if found == old else _retabbed(old, found, new)))
        for found in {match[0] for match in matches}
    }
    spans = [
        Span(match.start() + span.start, match.start() + span.end, span.new)
        for match in matches
        for span in changes[match[0]]
    ]
    return spans, [match.start() for match in matches]


def _with_tabs(old: str) -> str:
    """A pattern in which each gap with a space also matches any gap with a tab."""
    return "".join(
        rf"(?>(?<![ \t]) *\t[ \t]*|{re.escape(part)})" if " " in part else re.escape(part)
        for part in GAP.split(old)
    )


def _retabbed(old: str, found: str, new: str) -> str:
    """`new`, with tabs where the file has them and the model wrote spaces."""
    said, real, result = old.split("\n"), found.split("\n"), new.split("\n")
    indents = {_indent(a): _indent(b) for a, b in zip(said, real, strict=True)}
    for kind, a, a_end, b, b_end in difflib.SequenceMatcher(None, said, result).get_opcodes():
        if kind == "equal":
            result[b:b_end] = real[a:a_end]
            continue
        for at, line in enumerate(result[b:b_end]):
            body = line.lstrip(" \t")
            if a + at < a_end:
                body = _regapped(body, said[a + at].lstrip(" \t"), real[a + at].lstrip(" \t"))
            result[b + at] = _reindented(_indent(line), indents) + body
    return "\n".join(result)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _reindented(indent: str, known: dict[str, str]) -> str:
    if indent in known:
        return known[indent]
    widths = [
        (said.count(" ") - real.count(" ")) // tabs
        for said, real in known.items()
        if (tabs := real.count("\t") - said.count("\t")) > 0
    ]
    width = max(widths, default=0)
    return indent.replace(" " * width, "\t") if width > 0 else indent


def _regapped(body: str, said: str, real: str) -> str:
    """Keeps the tabs that align the inside of a changed line."""
    parts = GAP.split(body)
    for at, (old, found) in enumerate(zip(GAP.split(said), GAP.split(real), strict=True)):
        if at < len(parts) and parts[at] == old:
            parts[at] = found
    return "".join(parts)


def line_number(plain: str, at: int) -> int:
    return plain.count("\n", 0, at) + 1


def _ambiguous(plain: str, matches: list[re.Match[str]]) -> ToolError:
    def shown(match: re.Match[str]) -> str:
        start = match.end() - len(match[0].lstrip("\n"))
        line = plain[plain.rfind("\n", 0, start) + 1 :].partition("\n")[0]
        return numbered(line_number(plain, start), mask(line)[:COMPARED_CHARS])

    candidates = "\n".join(dict.fromkeys(map(shown, matches[:CANDIDATES_SHOWN])))
    return ToolError(
        f"old_string occurs {len(matches)} times. Add neighbouring lines to pick one, "
        f"or set replace_all.\n{candidates}"
    )


def _closest(plain: str, old: str) -> str:
    if all(re.match(r"\d+\|", line) for line in each_line(old)):
        return "Leave out the NUMBER| that read puts before each line."
    wanted = [line.strip()[:COMPARED_CHARS] for line in each_line(old)]
    bare = [line.strip()[:COMPARED_CHARS] for line in each_line(plain)]
    anchor = max(wanted, key=len)
    words = set(anchor.split())
    likely = heapq.nlargest(
        LINES_COMPARED, dict.fromkeys(bare), key=lambda line: len(words.intersection(line.split()))
    )
    similar = difflib.get_close_matches(anchor, likely, n=1)
    # Every line that is found votes for the place where old_string would start.
    offsets = {line: wanted.index(anchor) for line in similar}
    offsets.update({line: at for at, line in enumerate(wanted) if line})
    votes: dict[int, int] = {}
    for at, line in enumerate(bare):
        if line in offsets:
            votes[at - offsets[line]] = votes.get(at - offsets[line], 0) + len(line)
    if not votes:
        return "Nothing is close to it. Read the file again."
    start = max(votes, key=votes.__getitem__)
    wrong = (at for at, line in enumerate(wanted, start) if bare[at : at + 1] != [line])
    end = start + len(wanted) + 1
    first = max(start - 1, min(next(wrong, start) - 2, end - CLOSEST_SHOWN), 0)
    shown = islice(enumerate(each_line(plain), 1), first, max(min(end, first + CLOSEST_SHOWN), 0))
    heading = "The closest lines are:"
    if bare[start : end - 1] == wanted:
        heading = "These lines match but for their indentation or trailing spaces:"
    return "\n".join([heading, *(numbered(*line) for line in shown)])
