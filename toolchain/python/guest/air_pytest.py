"""A pytest plugin that selects cases, and writes each event at once, to outlive a crash."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
WANTED = json.loads((HERE / "selection.json").read_text())
# Under xdist, the controller hears of everything.
EVENTS = None if "PYTEST_XDIST_WORKER" in os.environ else os.open(HERE / "events", os.O_WRONLY)
write, dumps = os.write, json.dumps  # Tests may replace these.


def tell(kind: str, node: str, **more: object) -> None:
    if EVENTS is not None:
        write(EVENTS, dumps({"kind": kind, "node": node, **more}).encode() + b"\n")


def is_wanted(node: str) -> bool:
    test, _, case = node.partition("::")
    if WANTED["names"]:
        return test in WANTED["names"]
    return any(re.search(WANTED["filter"], name) for name in (test, case, node))


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    items[:] = [item for item in items if is_wanted(item.nodeid)]


def pytest_collection_finish(session: Any) -> None:
    tell("collected", "", nodes=[item.nodeid for item in session.items])


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        tell(report.outcome, report.nodeid, text=report.longreprtext, seconds=0)


def pytest_runtest_logstart(nodeid: str) -> None:
    tell("started", nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    if report.outcome != "rerun" and (report.when == "call" or not report.passed):
        line = (report.location[1] or 0) + 1
        text = report.longreprtext if report.failed else ""
        tell(report.outcome, report.nodeid, text=text, seconds=report.duration, line=line)


def pytest_runtest_logfinish(nodeid: str) -> None:
    tell("finished", nodeid)
