"""A pytest plugin that selects cases, and writes each event at once, to outlive a crash."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

HERE = Path(__file__).parent
CHECKOUT, TREE = Path(os.environ["AIR_CHECKOUT"]), Path(os.environ["AIR_TREE"])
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


def pytest_sessionfinish() -> None:
    """`pip install .` leaves a copy of the project, which tests may import instead of it."""
    modules = [module for module in list(sys.modules.values()) if isinstance(module, type(sys))]
    # Not `getattr`, which would load a lazy module.
    used = {str(object.__getattribute__(one, "__dict__").get("__file__")) for one in modules}
    for folder in map(Path, sys.path):
        for origin in folder.glob("*.dist-info/direct_url.json"):
            place = Path(unquote(urlparse(json.loads(origin.read_text())["url"]).path)).resolve()
            if CHECKOUT in (place, *place.parents) and place.is_dir():
                project = TREE / place.relative_to(CHECKOUT)
                record = origin.with_name("RECORD").read_text(errors="replace")
                for name in re.findall(r"(.+\.py),", record):
                    if str(folder / name) in used and is_stale(folder, name, project):
                        tell("stale", name)


def is_stale(folder: Path, name: str, project: Path) -> bool:
    sources = [one for depth in range(3) for one in project.glob("*/" * depth + name)]
    own = [one.read_bytes() for one in sources if one.relative_to(project).parts[0] != "build"]
    return bool(own) and (folder / name).read_bytes() not in own


def pytest_runtest_logstart(nodeid: str) -> None:
    tell("started", nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    if report.outcome != "rerun" and (report.when == "call" or not report.passed):
        line = (report.location[1] or 0) + 1
        text = report.longreprtext if report.failed else ""
        tell(report.outcome, report.nodeid, text=text, seconds=report.duration, line=line)


def pytest_runtest_logfinish(nodeid: str) -> None:
    tell("finished", nodeid)
