"""Finds the repairs in a verified job's events. No model is asked."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from posixpath import basename

from bus.messages.base import Envelope, Message
from bus.messages.builder import BuildFinished, TestsFinished
from bus.messages.conversation import EditIntended
from bus.messages.evidence import Diagnostic, Receipt, TestResult
from bus.messages.job import JobFinished, JobStarted
from bus.messages.task import AttemptFinished, AttemptStarted, DebuggerResult, ExecutorResult
from persistence.history.snapshots import Snapshots
from persistence.layout import Project
from persistence.memory.shelf import Entry, id_for
from persistence.secrets import may_hold_secrets
from persistence.text import brief

SOURCES = (JobStarted, BuildFinished, TestsFinished, EditIntended, AttemptStarted, AttemptFinished)
STUBBORN_RUNS = 3  # An error that outlives two tries is no slip.
MOST_SIGNATURES, MOST_FILES, DIFF_CHARACTERS = 20, 10, 1200
CONTEXT_LINES = 2  # More would crowd the change itself out.
USERS = "it was in the user's tree"


@dataclass
class Red:
    seq: int
    result: TestResult
    tree: str  # Empty for a build, whose tree is not recorded.
    why: str = ""  # What makes it worth a record.
    cause: str = ""  # The debugger's.
    account: str = ""  # The executor's, which stands in for it.


def repairs(
    project: Project, session: str, events: Sequence[Envelope], end: Envelope
) -> Iterator[Entry]:
    """`events` are those since the job before, so they hold the user's own runs too."""
    job = end.message
    if not (isinstance(job, JobFinished) and job.outcome == "verified" and job.receipt):
        return
    receipt, snapshots = job.receipt, Snapshots(project)
    known = _still_failing(events, receipt)
    # Snapshots hold every file as it is, those that no model may read included.
    edited = {entry.message.path for entry in events if isinstance(entry.message, EditIntended)}
    shown = {path for path in edited if not may_hold_secrets(basename(path))}
    for red in [red for red in _reds(events, receipt) if red.why]:
        errors = [error for error in red.result.errors if error.signature not in known]
        before = red.tree or receipt.start_tree
        files, diff = job.changed, ""
        if errors and snapshots.holds(before) and snapshots.holds(receipt.tree):
            moved = {change.path for change in snapshots.changes(before, receipt.tree)}
            files = [path for path in files if path in moved] or sorted(moved)
            blamed = {error.path for error in errors}
            files = sorted(files, key=lambda path: path not in blamed)[:MOST_FILES]
            diffed = [path for path in files if path in shown][:3]
            diff = "".join(
                snapshots.diff(before, receipt.tree, [path], CONTEXT_LINES) for path in diffed
            )
        if not (errors and files):  # It went green with no change, so nothing was repaired.
            continue
        known.update(error.signature for error in errors)
        place = f"{errors[0].path}:{errors[0].line}: " if errors[0].path else ""
        log = red.result.log or red.result.build.log
        detail = {
            "signatures": list(dict.fromkeys(e.signature for e in errors))[:MOST_SIGNATURES],
            "kept_because": red.why,
            "root_cause": brief(red.cause or red.account or job.summary, 400),
            "files": files[:MOST_FILES],
            "diff": _short(diff),
            "proof": f"The gate built the final tree. Tests: {receipt.passed} passed, 0 failed.",
            "commands": receipt.commands,
            "evidence": [f"event {red.seq}", f"event {end.seq}", *([log.address] if log else [])],
        }
        symptom = brief(place + errors[0].message, 300)
        id = id_for("repair", session, red.seq)
        yield Entry(id, "repair", session, job.job, end.time, symptom, detail)


def _run_of(event: Message) -> tuple[TestResult, str] | None:
    if isinstance(event, BuildFinished):
        return TestResult(build=event.result), ""
    return (event.result, event.tree) if isinstance(event, TestsFinished) else None


def _still_failing(events: Sequence[Envelope], receipt: Receipt) -> set[str]:
    """Those of excused tests."""
    runs = [e.message for e in events if isinstance(e.message, TestsFinished)]
    final = [run for run in runs if run.left == receipt.tree][-1:]
    return {error.signature for run in final for error in run.result.errors}


def _reds(events: Sequence[Envelope], receipt: Receipt) -> list[Red]:
    reds: list[Red] = []
    begun, edited, seen = False, set[str](), Counter[str]()
    for entry in events:
        match event := entry.message:
            case JobStarted():
                begun = True
            case EditIntended():
                edited.add(event.path)
            case AttemptStarted(role="debugger") if reds:
                reds[-1].why = reds[-1].why or "it took the debugger"
            case AttemptFinished(result=DebuggerResult(status="fixed") as found):
                for earlier in reds:
                    earlier.cause = earlier.cause or found.root_cause or found.summary
            case AttemptFinished(result=ExecutorResult(status="completed") as done):
                for earlier in reds:
                    earlier.account = earlier.account or done.summary
        if not (run := _run_of(event)) or not (errors := run[0].errors):
            continue
        red = Red(entry.seq, *run)
        at_start = red.tree == receipt.start_tree
        if not at_start and (not begun or getattr(event, "in_copy", False)):
            continue
        seen.update({error.signature for error in errors})
        if at_start or not (red.tree or edited):
            red.why = USERS
        elif red.result.cases and edited and edited <= set(receipt.edited_tests):
            proved = set(receipt.changed) - set(receipt.edited_tests)
            red.why = "a new test brought it out" if proved else ""
        elif red.result.cases and _was_hidden(errors, reds, edited):
            red.why = f"{USERS}, behind a build error"
        elif any(seen[error.signature] >= STUBBORN_RUNS for error in errors):
            red.why = "it kept coming back"
        reds.append(red)
    return reds


def _was_hidden(errors: Sequence[Diagnostic], earlier: Sequence[Red], edited: set[str]) -> bool:
    """Whether these are the first tests to run, and they fail in files that no model has edited."""
    first = any(red.why == USERS for red in earlier) and not any(r.result.cases for r in earlier)
    return first and all(error.path and error.path not in edited for error in errors)


def _short(diff: str) -> str:
    text = re.sub(r"(?m)^(diff --git |index |--- (a/|/dev/null)).*\n", "", diff).rstrip()
    if len(text) <= DIFF_CHARACTERS:
        return text
    return text[:DIFF_CHARACTERS].rpartition("\n")[0] + "\n[...]"
