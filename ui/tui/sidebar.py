"""The sidebar: the goal, tasks with their workers, changed files, and cost by role."""

from collections.abc import Iterator

from rich.text import Text

from bus.messages.conversation import Usage
from ui.inert import one_line
from ui.tui.facts import Facts
from ui.tui.graph import graph, spread
from ui.words import allowance, cost, count

FILES_SHOWN = 12
FRAME_ROWS = 4  # The project, the session and the graph's heading.
GRAPH_SHARE = 0.6  # Of the height, however much else there is to show.


def sidebar(facts: Facts, width: int, height: int) -> Text:
    rest = {"changed files": list(_files(facts, width)), "cost": list(_costs(facts, width))}
    goal = list(_goal(facts, width))
    left = height - FRAME_ROWS - sum(len(rows) + 2 for rows in (goal, *rest.values()) if rows)
    sections = {
        "goal": goal,
        "tasks": graph(facts, width, max(left, int(height * GRAPH_SHARE))),
        **rest,
    }
    lines = [Text(one_line(facts.project, width), "bold"), Text(facts.session, facts.palette.muted)]
    for title, rows in sections.items():
        lines += [Text(), Text(facts.say(title).capitalize(), "bold"), *rows] if rows else []
    return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)


def _goal(facts: Facts, width: int) -> Iterator[Text]:
    view, muted = facts.view, facts.palette.muted
    if (goal := view.ledger.goal) is None or goal.status == "cancelled":
        return
    colour = facts.palette.good if goal.status == "complete" else muted
    yield spread(Text(one_line(goal.objective, width)), Text(facts.say(goal.status), colour), width)
    if goal.status == "paused":
        yield Text(one_line(goal.reason, width), muted)
    if goal.stages:
        ticked = f"{len({*goal.done} & {*goal.stages})}/{len(goal.stages)}"
        yield spread(Text(facts.say("stage")), Text(f"{goal.stage} {ticked}".strip()), width)
    if goal.budget:
        usage = dict(goal.usage)
        if view.ledger.carried:  # The goal's own count waits for Main's next step.
            known = usage.get(goal.jobs[-1], Usage()), sum(view.status.job_usage.values(), Usage())
            usage[goal.jobs[-1]] = max(known, key=lambda each: each.tokens)
        spent = sum(usage.values(), Usage())
        used = cost(spent) if goal.budget.tokens is None else count(spent.tokens)
        limit = allowance(goal.budget).removesuffix(" tokens")
        yield spread(Text(facts.say("budget")), Text(f"{used}/{limit}"), width)


def _files(facts: Facts, width: int) -> Iterator[Text]:
    files, colours = facts.view.status.files, facts.palette
    for path, (added, removed) in list(files.items())[-FILES_SHOWN:]:
        lines = Text.assemble((f"+{added}", colours.good), (f" -{removed}", colours.bad))
        name = one_line(path, 1000)
        name = name if len(name) < width - 9 else f"…{name[10 - width :]}"
        yield spread(Text(name), lines if added or removed else Text(), width)
    if len(files) > FILES_SHOWN:
        yield Text(f"+{len(files) - FILES_SHOWN}", colours.muted)


def _costs(facts: Facts, width: int) -> Iterator[Text]:
    rows = facts.usage | ({"total": facts.total} if len(facts.usage) > 1 else {})
    for role, usage in rows.items():
        figures = Text.assemble((count(usage.tokens), facts.palette.muted), f" {cost(usage):>6}")
        yield spread(Text(facts.say(role)), figures, width)
