"""The sidebar's task graph. When it is too tall, the rows that matter least give way."""

from collections.abc import Iterator
from enum import IntEnum

from rich.style import Style
from rich.text import Text

from actors.jobs.tasks import Attempt, Task
from ui.inert import one_line
from ui.team import short
from ui.tui.facts import Facts

TASKS_SHOWN = 6  # Of Main's that have ended.
MARKS = {"completed": "✓", "running": "◐", "waiting": "○", "cancelled": "-", "paused": "‖"}


class Rank(IntEnum):
    RUNNING = 0
    OPEN = 1  # It waits, or has gone wrong.
    ENDED = 2
    PAST = 3


Row = tuple[Rank, Text]


def spread(left: Text, right: Text, width: int) -> Text:
    right.truncate(width // 2, overflow="ellipsis")
    left.truncate(width - right.cell_len - 1, overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)


def graph(facts: Facts, width: int, height: int) -> list[Text]:
    """Only running work may take more than `height` rows."""
    every = [task for job in facts.view.ledger.jobs.values() for task in job.tasks]
    tasks = [task for task in every[:-TASKS_SHOWN] if not task.finished] + every[-TASKS_SHOWN:]
    rows = [row for task in tasks for row in _rows(task, tasks[-1].created.job, facts, width)]
    hidden = len(every) - len(tasks)
    if len(rows) + bool(hidden) > height:
        room = max(height - 1, sum(rank == Rank.RUNNING for rank, _ in rows))
        kept = sorted(range(len(rows)), key=lambda at: rows[at][0])[:room]
        hidden, rows = hidden + len(rows) - len(kept), [rows[at] for at in sorted(kept)]
    return [text for _, text in rows] + [Text(f"+{hidden}", facts.palette.muted)] * bool(hidden)


def _rows(task: Task, latest_job: str, facts: Facts, width: int) -> Iterator[Row]:
    if task.finished and task.created.job != latest_job:
        yield Rank.PAST, _title(task, "", facts, width)
        return
    yield _rank(task), _title(task, "", facts, width)
    for attempt in task.attempts:
        branch = "└" if attempt is task.attempts[-1] else "├"
        rank = Rank.PAST if attempt.result else Rank.RUNNING
        yield rank, _worker(attempt, f"  {branch} ", facts, width)
    for part in task.parts:
        yield _rank(part), _title(part, "  ", facts, width)
        for attempt in part.running:
            branch = "└" if attempt is part.running[-1] else "├"
            yield Rank.RUNNING, _worker(attempt, f"    {branch} ", facts, width)


def _rank(task: Task) -> Rank:
    if task.status == "running":
        return Rank.RUNNING
    return Rank.ENDED if task.status in ("completed", "cancelled") else Rank.OPEN


def _title(task: Task, indent: str, facts: Facts, width: int) -> Text:
    colours, state = facts.palette, task.status
    if state == "running" and facts.paused:
        state = "paused"
    colour = colours.muted if state in ("waiting", "cancelled") else colours.for_status(state)
    title = Text.assemble(
        (f"{indent}{MARKS.get(state, '✗')} {one_line(short(task.id))} ", colour),
        one_line(task.created.goal),
    )
    after = ", ".join(map(short, task.created.depends_on))
    note = facts.say(state) if task.finished and state != "completed" else after and f"← {after}"
    row = spread(title, Text(one_line(note), colours.muted), width)
    return _leading_to(task.attempts[0], row) if task.attempts else row


def _worker(attempt: Attempt, branch: str, facts: Facts, width: int) -> Text:
    state = facts.state_of(attempt)
    colour = facts.palette.for_status(state) if attempt.result else facts.palette.accent
    name = Text.assemble((branch, facts.palette.rule), facts.name_of(attempt))
    return _leading_to(attempt, spread(name, Text(one_line(facts.say(state)), colour), width))


def _leading_to(attempt: Attempt, row: Text) -> Text:
    row.stylize(Style(meta={"worker": attempt.started.conversation}))
    return row
