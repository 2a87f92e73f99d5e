"""From pytest's events and tracebacks to results."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from bus.messages.evidence import SEPARATOR
from toolchain.profile import Exit, Unavailable
from toolchain.suites.results import Frame, Results

RUNNER = "pytest"  # Stands for the test where a failure belongs to no file.
FRAME = re.compile(
    r'(\S.*?):(\d+): (?:in (.+)|\w+)$|(?:E)?\s+File "(.+)", line (\d+)(?:, in (.+))?'
)
DUMPED = re.compile(r'\s+File "(.+)", line (\d+) in (.+)')
CHAINED = re.compile(r"^(?:During handling of|The above exception was) .*$", re.MULTILINE)


def read_events(events: Iterable[dict[str, Any]], ended: Exit, results: Results) -> None:
    waiting: set[str] = set()
    running: dict[str, None] = {}
    for event in events:
        node, kind = event["node"], event["kind"]
        test, _, case = node.partition(SEPARATOR)
        if kind == "collected":
            waiting = set(event["nodes"])
        elif kind == "stale":
            raise Unavailable(
                f"The tests import an installed copy of {node}, which differs from its source. "
                "Install the package as editable, with `pip install -e` or `uv sync`."
            )
        elif kind == "started":
            waiting.discard(node)
            running[node] = None
        elif kind == "finished":
            running.pop(node, None)
        elif kind == "failed":
            said, stack = traceback(event["text"])
            results.fail(test or RUNNER, case, said, stack or [Frame(test, event.get("line", 0))])
            results.suite(test or RUNNER).seconds += event["seconds"]
        else:
            results.note(test, case or test, kind, event["seconds"])
    for node in running or ([RUNNER] if waiting else []):
        test, _, case = node.partition(SEPARATOR)
        results.stop(test, case, ended, len(waiting), _dumped(results.tail) or [Frame(test)])


def traceback(text: str) -> tuple[list[str], list[Frame]]:
    """The message and the stack of the exception that came last."""
    lines = CHAINED.split(text)[-1].split("\n")
    stack = [
        Frame(found[1] or found[4], int(found[2] or found[5]), found[3] or found[6] or "")
        for found in map(FRAME.match, reversed(lines))
        if found
    ]
    said = [line[1:] for line in lines if line.startswith("E ")]
    if said and FRAME.match(f"E{said[0]}"):  # A syntax error begins with its place.
        said = said[-1:]
    return said or [line for line in lines if not FRAME.match(line)][-8:], stack


def _dumped(output: Iterable[str]) -> Sequence[Frame]:
    """The last stack that faulthandler printed, which is that of the main thread."""
    stack: list[Frame] = []
    for line in output:
        if line.endswith("(most recent call first):"):
            stack = []
        elif found := DUMPED.match(line):
            stack.append(Frame(found[1], int(found[2]), found[3]))
    return stack
