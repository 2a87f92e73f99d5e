"""The sidebar: tasks with their workers, changed files, and cost by role."""

from collections.abc import Iterator

from rich.style import Style
from rich.text import Text

from actors.tasks import Task
from ui.inert import one_line
from ui.tui.facts import Facts
from ui.words import cost, count

TASKS_SHOWN = 6
FILES_SHOWN = 12
MARKS = {"completed": "✓", "running": "◐", "waiting": "○"}


def sidebar(facts: Facts, width: int) -> Text:
    sections = {
        "tasks": list(_tasks(facts, width)),
        "changed files": list(_files(facts, width)),
        "cost": list(_costs(facts, width)),
    }
    lines = [Text(one_line(facts.project, width), "bold"), Text(facts.session, facts.palette.muted)]
    for title, rows in sections.items():
        lines += [Text(), Text(facts.say(title).capitalize(), "bold"), *rows] if rows else []
    return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)


def _spread(left: Text, right: Text, width: int) -> Text:
    left.truncate(width - right.cell_len - 1, overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)


def _tasks(facts: Facts, width: int) -> Iterator[Text]:
    tasks = list(facts.view.ledger.tasks.values())[-TASKS_SHOWN:]
    if earlier := len(facts.view.ledger.tasks) - len(tasks):
        yield Text(f"+{earlier}", facts.palette.muted)
    for task in tasks:
        state = task.finished.status if task.finished else "running" if task.attempts else "waiting"
        after = f"← {', '.join(task.created.depends_on)}" if task.created.depends_on else ""
        title = Text.assemble(
            (f"{MARKS.get(state, '✗')} {task.id} ", facts.palette.for_status(state)),
            one_line(task.created.goal),
        )
        yield _spread(title, Text(after, facts.palette.muted), width)
        if task.finished is None or task.created.job == tasks[-1].created.job:
            yield from _workers(task, facts, width)


def _workers(task: Task, facts: Facts, width: int) -> Iterator[Text]:
    for attempt in task.attempts:
        state = facts.state_of(attempt)
        colour = facts.palette.for_status(state) if attempt.result else facts.palette.accent
        branch = "└" if attempt is task.attempts[-1] else "├"
        name = Text.assemble((f"  {branch} ", facts.palette.rule), facts.say(attempt.started.role))
        row = _spread(name, Text(one_line(facts.say(state), 20), colour), width)
        row.stylize(Style(meta={"worker": attempt.started.conversation}))
        yield row


def _files(facts: Facts, width: int) -> Iterator[Text]:
    files, colours = facts.view.status.files, facts.palette
    for path, (added, removed) in list(files.items())[-FILES_SHOWN:]:
        lines = Text.assemble((f"+{added}", colours.good), (f" -{removed}", colours.bad))
        name = one_line(path, 1000)
        name = name if len(name) < width - 9 else f"…{name[10 - width :]}"
        yield _spread(Text(name), lines if added or removed else Text(), width)
    if len(files) > FILES_SHOWN:
        yield Text(f"+{len(files) - FILES_SHOWN}", colours.muted)


def _costs(facts: Facts, width: int) -> Iterator[Text]:
    rows = facts.usage | ({"total": facts.total} if len(facts.usage) > 1 else {})
    for role, usage in rows.items():
        figures = Text.assemble((count(usage.tokens), facts.palette.muted), f" {cost(usage):>6}")
        yield _spread(Text(facts.say(role)), figures, width)
