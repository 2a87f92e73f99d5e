"""A job as plain lines: progress on standard error, the answer and receipt on standard output."""

import json
import shutil
import sys
import time
from typing import Any

import click

from actors.context.results import receipt_rows
from bus.messages.base import Envelope, tagged
from bus.messages.builder import BuildProgress
from bus.messages.conversation import ToolOutput, Usage
from bus.messages.job import JobFinished
from bus.messages.task import TaskPlaced
from ui.inert import inert, one_line
from ui.items import CLOSING_CALLS, Call, Handover, Item, Note, Speech, Verdict
from ui.team import short
from ui.words import duration, spending

# The rest are yellow.
COLOURS = {"verified": "green", "answered": "green", "documented": "green", "failed": "red"}
DIFF_COLOURS = {"+": "green", "-": "red"}
DETAIL_LINES = 12
SUMMARY_CHARACTERS = 400
PLAIN_PROGRESS_SECONDS = 10.0  # Without a terminal, each report of progress stays in the log.


class JsonPrinter:
    def show(self, entry: Envelope, items: list[Item]) -> None:
        self._print({**tagged(entry.message), "seq": entry.seq, "time": entry.time})

    def note(self, text: str) -> None:
        self._print({"type": "notice", "text": text})

    def end(self, finished: JobFinished, session: str, seconds: float) -> None:
        roles = {role: usage.model_dump() for role, usage in finished.usage.items()}
        self._print(
            {
                "type": "result",
                "outcome": finished.outcome,
                "session": session,
                "summary": finished.summary,
                "problem": finished.problem,
                "changed": finished.changed,
                "receipt": finished.receipt.model_dump() if finished.receipt else {},
                "usage": sum(finished.usage.values(), Usage()).model_dump() | {"roles": roles},
            }
        )

    def _print(self, row: dict[str, Any]) -> None:
        print(json.dumps(row), flush=True)


class LinePrinter:
    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._status_shown = False
        self._progress_at = 0.0
        self._held: Speech | None = None  # Main's latest words, which may be its answer.
        self._team: set[str] = set()  # The conversations of the workers that have company.
        self._tenants: dict[int, str] = {}  # The tag of each worktree's part.

    def show(self, entry: Envelope, items: list[Item]) -> None:
        if isinstance(progress := entry.message, BuildProgress):
            self._progress(progress, self._tenants.get(progress.worktree, ""))
        elif isinstance(placed := entry.message, TaskPlaced) and placed.worktree:
            self._tenants[placed.worktree] = short(placed.task)
        for item in items:
            if isinstance(item, Verdict):
                self._team.discard(item.conversation)
            elif item.tag and item.conversation != "main":
                self._team.add(item.conversation)
            if isinstance(item, Speech) and item.role == "main":
                self._release()
                self._held = item
            elif lines := _lines(item):
                self._release()
                self._emit(self._tagged(lines, item))

    def end(self, finished: JobFinished, session: str, seconds: float) -> None:
        if self._held and self._held.text != finished.summary:
            self._release()
        self._status("")
        if finished.summary != finished.problem:
            click.echo(inert(finished.summary))
        if finished.problem:
            click.secho(f"air: {inert(finished.problem)}", fg="red", err=True)
        if finished.outcome != "answered":
            click.echo("\n" + "\n".join(receipt_lines(finished)))
        usage = sum(finished.usage.values(), Usage())
        if usage.tokens:
            footer = f"{spending(usage)}, {duration(seconds)}; session {session}"
            click.secho(footer, dim=True, err=True)

    def note(self, text: str) -> None:
        self._emit(_lines(Note(text=text, level="warning")))

    def _release(self) -> None:
        held, self._held = self._held, None
        if held:
            self._emit(self._tagged(_lines(held), held))

    def _tagged(self, lines: list[str], item: Item) -> list[str]:
        mains = self._team and isinstance(item, Speech | Call) and item.conversation == "main"
        if not (tag := item.role if mains else item.tag):
            return lines
        prefix = click.style(f"[{one_line(tag)}]", fg="cyan")
        return [f"{prefix} {line.removeprefix('  ')}".rstrip() for line in lines]

    def _emit(self, lines: list[str]) -> None:
        if lines:
            self._progress_at = time.monotonic()
            self._status("")
            click.echo("\n".join(lines), err=True)

    def _progress(self, progress: BuildProgress, tag: str) -> None:
        text = f"{progress.stage} {progress.done} of {progress.total}"
        text = text if progress.total else progress.stage
        text = f"[{one_line(tag)}]   {text}" if tag else f"    {text}"
        if self._terminal:
            self._status(text)
        elif time.monotonic() - self._progress_at >= PLAIN_PROGRESS_SECONDS:
            self._progress_at = time.monotonic()
            self._emit([text])

    def _status(self, text: str) -> None:
        """One line that the next output replaces."""
        if text or self._status_shown:
            width = shutil.get_terminal_size().columns - 1
            click.echo("\r\x1b[K", nl=False, err=True, color=True)  # Or NO_COLOR strips it.
            click.secho(text[:width], dim=True, nl=False, err=True)
        self._status_shown = bool(text)


def receipt_lines(finished: JobFinished) -> list[str]:
    outcome = finished.outcome
    rows = [("changed", ", ".join(finished.changed))] if finished.changed else []
    evidence = []
    if receipt := finished.receipt:
        commands = [("command", command) for command in receipt.commands]
        rows = [*receipt_rows(receipt), ("tree", receipt.tree[:12]), *commands]
        evidence = ["", inert(receipt.evidence)] if receipt.evidence else []
    return [
        click.style(outcome, fg=COLOURS.get(outcome, "yellow"), bold=True),
        *(f"  {click.style(f'{label:<16}', dim=True)}{inert(text)}" for label, text in rows),
        *evidence,
    ]


def _lines(item: Item) -> list[str]:
    match item:
        case Speech(done=True) if item.text:
            return [f"  {line}" for line in inert(item.text).splitlines()]
        case Handover() if item.task:
            return [click.style(one_line(f"{item.name} ({item.about})"), fg="cyan", bold=True)]
        case Call() if item.output is None and item.name not in CLOSING_CALLS:
            return [f"  {click.style(item.name, bold=True)} {one_line(item.subject)}".rstrip()]
        case Call() if item.output:
            return [f"    {line}" for line in _details(item.output)]
        case Verdict() if item.result.role != "runtime":
            return [f"  {line}".rstrip() for line in _verdict(item)]
        case Note(level="news"):
            return [f"  {one_line(item.text, SUMMARY_CHARACTERS)}"]
        case Note(level="warning"):
            return [click.style(f"  {line}", fg="yellow") for line in inert(item.text).splitlines()]
    return []


def _verdict(verdict: Verdict) -> list[str]:
    summary = verdict.result.summary
    if verdict.is_document:
        lines = [f"{verdict.status}:", *(f"  {line}" for line in inert(summary).splitlines())]
    elif verdict.result.role in ("verifier", "merger"):  # The runtime's words: all are needed.
        lines = f"{verdict.status}: {inert(summary)}".splitlines()
    else:
        lines = [f"{verdict.status}: {one_line(summary, SUMMARY_CHARACTERS)}"]
    return lines + [f"  - {one_line(point, SUMMARY_CHARACTERS)}" for point in verdict.points]


def _details(output: ToolOutput) -> list[str]:
    if output.diff:
        changed = [line for line in inert(output.diff).split("\n")[2:] if line[:1] in DIFF_COLOURS]
        lines = [click.style(line, fg=DIFF_COLOURS[line[0]]) for line in changed]
    elif output.is_error or output.signatures is not None:
        lines = [click.style(line, dim=True) for line in inert(output.text).splitlines()]
    else:
        return []
    more = len(lines) - DETAIL_LINES
    return lines if more <= 1 else [*lines[:DETAIL_LINES], f"… {more} more lines"]
