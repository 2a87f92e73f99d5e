"""The status lines under the prompt, and the activity lines above it."""

import time
from collections import Counter

from rich.text import Text

from actors.jobs.tasks import Attempt
from ui.inert import one_line
from ui.team import at
from ui.tui.facts import Facts
from ui.words import cost, count, duration

BAR_CELLS = 10
YELLOW_FROM, RED_FROM = 0.70, 0.85
TOOL_TALLIES = 4
AGENTS_SHOWN = 3
WAITING_SHOWN = 3
WORKERS_SHOWN = 6
SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


def hud(facts: Facts, width: int) -> Text:
    """The session's line, and then as many lines as the preset's parts need."""
    preset = facts.preferences.hud
    session: list[Text | None] = [_model(facts), _context(facts)]
    work = []
    if preset != "minimal":
        session += [_place(facts), _nodes(facts), Text(cost(facts.total), facts.palette.muted)]
        work = [_tasks(facts), _agents(facts), _build(facts), _tests(facts), _debug(facts)]
    if preset == "full":
        work = [_session(facts), *work, _tools(facts)]
    lines = [*_filled(session, width, facts), *_filled(work, width, facts)]
    return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)


def activity(facts: Facts, busy: bool) -> Text:
    colours, view, lines = facts.palette, facts.view, []
    job, progress = view.ledger.open_job, view.status.progress
    if busy and facts.paused:
        lines += _pause(facts)
    elif busy:
        line = Text(f"{SPINNER[int(time.time() * 5) % len(SPINNER)]} ", colours.accent)
        if asking := job and job.open_questions:
            line.append(facts.say("needs your answer"), colours.warn)
        elif progress and progress.total:
            line.append(f"{facts.say(progress.stage)} {progress.done}/{progress.total} ")
            line.append(_bar(progress.done / progress.total, colours.accent, facts))
        else:
            line.append(facts.say(progress.stage) if progress else _doing(facts))
        elapsed = [duration(max(0, time.time() - view.status.job_started))] if job else []
        hints = [*elapsed, *[facts.say("esc interrupts")] * (not (facts.observing or asking))]
        lines.append(line.append("".join(f" · {hint}" for hint in hints), colours.muted))
        lines += _workers(facts)
        lines += [
            Text(f"  & {one_line(f'{address} {command}')}", colours.muted)
            for (_, address), command in list(view.status.background.items())[:WORKERS_SHOWN]
        ]
    for spoke in list(view.ledger.unheard.values())[-WAITING_SHOWN:] if job else ():
        state = facts.say("queued" if spoke.queued or spoke.review else "sent")
        lines.append(
            Text.assemble((f"↳ {state} ", colours.warn), (one_line(spoke.text), colours.muted))
        )
    return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)


def _pause(facts: Facts) -> list[Text]:
    ways = () if facts.observing else ("a message or /budget AMOUNT resumes", "esc ends it")
    reason = one_line(facts.paused.partition(". ")[0])  # The rest names the cure.
    return [
        Text(f"‖ {facts.say('paused')}: {reason}", facts.palette.warn),
        *[Text(f"  {' · '.join(map(facts.say, ways))}", facts.palette.muted)] * bool(ways),
    ]


def _workers(facts: Facts) -> list[Text]:
    """A line that stays in place for each of those that work side by side."""
    team, colours = facts.view.team, facts.palette
    tags = {name: one_line(tag, 30) for name, tag in list(team.tags.items())[:WORKERS_SHOWN]}
    width = max(map(len, tags.values()), default=0)
    return [
        Text.assemble(
            (f"  {tag:<{width}}  ", colours.worker),
            (_step(team.attempts[name], facts), colours.muted),
        )
        for name, tag in sorted(tags.items())
    ]


def _step(attempt: Attempt, facts: Facts) -> str:
    conversation = attempt.started.conversation
    step = facts.say(facts.state_of(attempt))
    place = facts.view.team.apart(conversation)
    if place and (build := facts.view.status.builds.get(place.worktree)):
        step = facts.say(build.stage) + f" {build.done}/{build.total}" * bool(build.total)
    elif call := facts.view.calls.get(conversation):
        step += f" {call.subject}"
    return one_line(f"{facts.say(attempt.started.role)}{at(attempt)}: {step}")


def _filled(parts: list[Text | None] | list[Text], width: int, facts: Facts) -> list[Text]:
    lines: list[Text] = []
    for part in filter(None, parts):
        if lines and lines[-1].cell_len + 3 + part.cell_len <= width:
            lines[-1] = Text.assemble(lines[-1], (" │ ", facts.palette.rule), part)
        else:
            lines.append(part)
    return lines


def _doing(facts: Facts) -> str:
    job = facts.view.ledger.open_job
    if facts.view.awaited and job and job.tasks and not job.running:
        return one_line(f"{facts.say('waiting for')} {', '.join(facts.view.awaited)}")
    if facts.view.team.tags:
        return facts.say("running")
    for running in job.running if job else ():
        return one_line(
            f"{facts.say(running.title)}{at(running)}: {facts.say(facts.state_of(running))}"
        )
    call = next(reversed(facts.view.calls.values()), None)
    return one_line(call.name) if call else facts.say("thinking" if job else "running")


def _labelled(facts: Facts, name: str, *parts: str | Text | tuple[str, str]) -> Text:
    return Text.assemble((f"{facts.say(name)} ", facts.palette.muted), *parts)


def _bar(share: float, colour: str, facts: Facts) -> Text:
    full = round(min(share, 1) * BAR_CELLS)
    return Text.assemble(("━" * full, colour), ("━" * (BAR_CELLS - full), facts.palette.rule))


def _model(facts: Facts) -> Text:
    text = Text(one_line(facts.view.status.model.partition("/")[2], 32), facts.palette.accent)
    ledger = facts.view.ledger
    permissions = (
        ledger.open_job.started.terms.policy.mode if ledger.open_job else facts.permissions
    )
    for mode, on in (
        ("direct", ledger.direct),
        (permissions, permissions != "auto"),
        ("observing", facts.observing),
    ):
        if on:
            text.append(f" {facts.say(mode)}", f"bold {facts.palette.warn}")
    return text


def _context(facts: Facts) -> Text:
    status, colours = facts.view.status, facts.palette
    if status.context and not status.window:
        return _labelled(facts, "context", count(status.context))
    share = status.context / (status.window or 1)
    colour = (
        colours.bad if share >= RED_FROM else colours.warn if share >= YELLOW_FROM else colours.good
    )
    tokens = f" {count(status.context)}/{count(status.window)}" if share >= RED_FROM else ""
    return _labelled(
        facts, "context", _bar(share, colour, facts), (f" {share:.0%}{tokens}", colour)
    )


def _place(facts: Facts) -> Text:
    git = f" {one_line(facts.git, 30)}" if facts.git else ""
    return Text.assemble(one_line(facts.project, 30), (git, facts.palette.worker))


def _nodes(facts: Facts) -> Text | None:
    job = facts.view.ledger.open_job
    names = one_line(", ".join(job.started.terms.nodes if job else facts.nodes), 30)
    return _labelled(facts, "on", (names, facts.palette.worker)) if names else None


def _session(facts: Facts) -> Text:
    age = duration(max(0, time.time() - facts.opened))
    return _labelled(facts, "session", f"{facts.session[-4:]} {age} {count(facts.total.tokens)}")


def _tasks(facts: Facts) -> Text | None:
    job = facts.view.ledger.open_job
    if not job or not job.tasks:
        return None
    tasks = [each for task in job.tasks for each in task.live_parts or [task]]
    done = sum(task.status == "completed" for task in tasks)
    return _labelled(facts, "tasks", f"{done}/{len(tasks)}")


def _agents(facts: Facts) -> Text | None:
    job = facts.view.ledger.open_job
    titles = Counter(attempt.title for attempt in job.running) if job else Counter()
    roles = [one_line(facts.say(title), 20) + f"×{n}" * (n > 1) for title, n in titles.items()]
    more = f" +{len(roles) - AGENTS_SHOWN}" if roles[AGENTS_SHOWN:] else ""
    names = ", ".join(roles[:AGENTS_SHOWN]) + more
    return _labelled(facts, "agents", (names, facts.palette.worker)) if roles else None


def _tools(facts: Facts) -> Text | None:
    tallies = facts.view.status.tools.most_common(TOOL_TALLIES)
    text = " ".join(f"{one_line(name, 20)}×{number}" for name, number in tallies)
    return _labelled(facts, "tools", text) if text else None


def _build(facts: Facts) -> Text | None:
    if (build := facts.view.status.build) is None:
        return None
    errors = sum(each.severity == "error" for each in build.diagnostics) + build.more_errors
    text = {"passed": "✓", "failed": f"✗ {errors}"}.get(build.status, facts.say(build.status))
    return _labelled(facts, "build", (text, facts.palette.for_status(build.status)))


def _tests(facts: Facts) -> Text | None:
    tests = facts.view.status.tests
    if tests is None or tests.build.status != "passed":
        return None
    colour = facts.palette.for_status("passed" if tests.green else "failed" if tests.cases else "")
    mark = "✓" if tests.green else "✗"
    return _labelled(facts, "test", (f"{mark} {tests.count('passed')}/{tests.total}", colour))


def _debug(facts: Facts) -> Text | None:
    job = next(reversed(facts.view.ledger.jobs.values()), None)
    attempts = [attempt for task in (job.every_task if job else ()) for attempt in task.attempts]
    if not (rounds := [attempt for attempt in attempts if attempt.started.role == "debugger"]):
        return None
    state = facts.state_of(rounds[-1])
    return _labelled(
        facts, "debug", (f"#{len(rounds)} {facts.say(state)}", facts.palette.for_status(state))
    )
