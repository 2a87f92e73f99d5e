"""What the front ends make of several workers at once."""

import pytest

from bus.messages import builder
from bus.messages.base import Envelope
from bus.messages.conversation import Budget, Delta, ToolFinished, ToolOutput, ToolStarted
from bus.messages.evidence import BuildResult
from bus.messages.job import JobPaused, JobResumed, JobStarted, Terms
from bus.messages.task import (
    ArchitectResult,
    AttemptFinished,
    AttemptStarted,
    Finding,
    PlannerResult,
    Specialist,
    TaskCancelled,
    TaskCreated,
    TaskFinished,
    TaskPlaced,
    TimeExtended,
)
from tests.support.flow import executor, merger, reviewer
from ui.printer import LinePrinter
from ui.tap.filters import Filter
from ui.tap.row import Row
from ui.tui.facts import Facts
from ui.tui.hud import activity, hud
from ui.tui.painter import Painter
from ui.tui.preferences import Preferences
from ui.tui.sidebar import sidebar

DIFF = "--- a\n+++ b\n@@ -1 +1,2 @@\n-old\n+new\n+newer\n"


class Stage:
    def __init__(self, kind="plan", language="en"):
        self.facts = Facts(Preferences("essential", language, "dark"), "calc")
        self.printer, self.items = LinePrinter(), {}
        self.play(JobStarted(job="j1", text="x", terms=Terms()))
        self.play(TaskCreated(job="j1", task="t1", kind=kind, goal="All.", words=[]))

    def play(self, *events):
        for event in events:
            entry = Envelope(id="e", sender="s", time=0, message=event)
            items = self.facts.view.apply(entry)
            self.printer.show(entry, items)
            self.items |= dict.fromkeys(items)

    def part(self, name, **more):
        fields = {"job": "j1", "kind": "part", "plan": "t1", "goal": "Do it.", "words": []}
        self.play(TaskCreated(task=f"t1.{name}", **fields, **more))

    def start(self, task, role="executor", number=1, **more):
        name = f"{task}-{role}-{number}"
        self.play(AttemptStarted(task=task, attempt=name, role=role, conversation=name, **more))
        return name

    def writer(self, name):
        self.part(name)
        worker = self.start(f"t1.{name}", isolated=True)
        self.play(TaskPlaced(task=f"t1.{name}", worktree=1, base="a"))
        return worker

    def end(self, worker, result):
        self.play(AttemptFinished(task=worker.rsplit("-", 2)[0], attempt=worker, result=result))

    def edit(self, worker, path):
        call = {"conversation": worker, "call": "c", "name": "edit"}
        output = ToolOutput(text="ok", diff=DIFF, seen={path: "h"})
        self.play(
            ToolStarted(**call, subject=path), ToolFinished(**call, position=1, output=output)
        )

    def transcript(self, width=80, unfolded=False):
        paint = Painter(self.facts.palette)
        return [row.text.rstrip() for item in self.items for row in paint(item, width, unfolded)]


def test_every_printed_line_of_a_team_says_whose_it_is(capsys):
    stage = Stage()
    parser, writer = stage.writer("parser"), stage.writer("writer")
    stage.edit(parser, "a.cpp")
    stage.play(TimeExtended(attempt=writer, reason="Slow\ntests."))
    stage.end(parser, executor())
    stage.end(stage.start("t1.parser", "merger"), merger("conflict"))
    stage.play(TaskCancelled(task="t1.writer", reason="No use."))

    assert capsys.readouterr().err.splitlines() == [
        "[parser] executor (t1.parser)",
        "[writer] executor (t1.writer)",
        "[parser] edit a.cpp",
        "[parser]   -old",
        "[parser]   +new",
        "[parser]   +newer",
        "[writer] more time: Slow tests.",
        "[parser] completed: s",
        "[parser] merger (t1.parser)",
        "[parser] conflict: It is conflict.",
        "[writer] cancelled: No use.",
    ]


def test_a_lone_worker_has_no_tag_but_a_panel_has(capsys):
    stage = Stage("change")
    stage.end(stage.start("t1", purpose="fresh look"), executor())
    critic = Specialist(name="critic", description="", role="reviewer", prompt="")
    found = [Finding(path="a.h", line=3, problem="It leaks.")]
    judge = stage.start("t1", "reviewer", purpose="panel", specialist=critic)
    stage.end(judge, reviewer("changes_requested", findings=found))

    assert capsys.readouterr().err.splitlines() == [
        "executor (t1, fresh look)",
        "  completed: s",
        "[t1 critic] critic (t1, panel)",
        "[t1 critic] changes_requested: s",
        "[t1 critic]   - a.h:3 It leaks.",
    ]


def test_the_design_and_the_plan_are_shown_whole(capsys):
    stage, lines = Stage(), [f"line {number} of many" for number in range(99)]
    design = ArchitectResult(status="approved", summary="\n".join(lines))
    stage.end(stage.start("t1", "architect", purpose="design"), design)
    stage.end(stage.start("t1", "planner"), PlannerResult(summary="\n".join(lines)))

    for shown in (capsys.readouterr().err.splitlines(), stage.transcript()):
        assert [line.strip() for line in shown if "of many" in line] == lines * 2


@pytest.mark.parametrize("width", [30, 80])
def test_four_streams_take_a_line_each_until_unfolded(width):
    stage = Stage()
    workers = [stage.writer(name) for name in "abcd"]
    for worker in workers * 20:
        text = "[bold]中文[/] \x1b[2J\n\n"
        stage.play(Delta(conversation=worker, position=0, kind="text", text=text))
    stage.edit(workers[0], "src/a.cpp")

    rows = stage.transcript(width)

    assert [row[0] for row in rows] == list("abcdabcda")
    assert "".join(rows).isprintable() and rows[-1].endswith("+2 -1")
    assert any("+newer" in row for row in stage.transcript(width, unfolded=True))
    assert activity(stage.facts, True).plain.count("executor: thinking") == 4


def test_running_parts_stay_in_a_full_sidebar():
    stage = Stage()
    stage.start("t1", "planner")
    for number in range(30):
        stage.part(f"done{number}")
        stage.play(TaskFinished(task=f"t1.done{number}", status="completed"))
    stage.writer("parser")
    stage.part("docs", depends_on=["t1.parser"])

    text = sidebar(stage.facts, 36, 22).plain

    assert len(text.splitlines()) <= 22
    assert "◐ t1 All." in text and "  ◐ parser Do it." in text and "← parser" in text
    assert "tasks 30/32" in hud(stage.facts, 200).plain


def test_a_worktree_is_not_taken_for_the_checkout():
    stage = Stage()
    worker, status = stage.writer("a"), stage.facts.view.status
    stage.edit(worker, "a.cpp")
    stage.play(builder.BuildProgress(stage="build", done=3, total=9, worktree=1))
    assert "a  executor: build 3/9" in activity(stage.facts, True).plain

    stage.play(builder.BuildFinished(result=BuildResult(status="failed"), worktree=1))
    assert (status.build, status.files) == (None, {})

    stage.end(stage.start("t1.a", "merger"), merger())
    assert status.files == {"a.cpp": (2, 1)}


@pytest.mark.parametrize(("language", "word"), [("en", "paused"), ("zh", "已暂停")])
def test_a_job_shows_as_paused_once_every_worker_rests(language, word):
    stage = Stage(language=language)
    for worker in [stage.writer("a"), stage.writer("b")]:
        assert not stage.facts.paused
        stage.play(JobPaused(job="j1", actor=worker, reason="$5.10 of $5.00. Add.", resumes=0))
    assert activity(stage.facts, True).plain.startswith(f"‖ {word}: $5.10 of $5.00\n")

    stage.play(JobResumed(job="j1", budget=Budget(dollars=5)))
    assert word not in activity(stage.facts, True).plain


@pytest.mark.parametrize(
    ("wanted", "heard"), [("t1", [1, 1, 1, 0]), ("t1.io", [0, 1, 0, 0]), ("t1.IO-x", [0, 0, 1, 0])]
)
def test_the_tap_tells_a_plan_from_its_parts(wanted, heard):
    names = ["t1-planner-1", "t1.io-executor-1", "t1.IO-x-executor-1", "t10.io-executor-1"]
    events = [TimeExtended(attempt=name, reason="") for name in names]
    rows = [Row.of(Envelope(id="e", sender="s", time=0, message=event)) for event in events]

    assert [Filter(tasks=[wanted]).passes(row) for row in rows] == heard
