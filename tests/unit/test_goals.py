import pytest

from actors.goals.continuation import Continue, Pause, Wait, next_move
from actors.goals.plan_files import PlanFiles
from actors.goals.rules import approval, covers, goal_event, objection
from actors.goals.tracker import Sheet, TaskRow, TrackerError
from actors.main.calls import Delegate
from actors.main.goal_tool import GoalCall
from actors.main.pursuit import next_stage
from bus.messages import goal as said
from bus.messages.base import Failure
from bus.messages.conversation import Budget, Usage
from bus.messages.goal import GoalChange, GoalTerms
from bus.messages.job import JobPaused, JobResumed, JobStarted, Submit, Terms, UserHeard, UserSpoke
from bus.messages.task import Judged
from persistence.git import no_pulse
from persistence.layout import GOALS
from persistence.listing import list_files
from tests.support import projects
from tests.support.flow import Board, gate
from tools.tool import ToolError
from ui.tui.facts import Facts
from ui.tui.preferences import Preferences
from ui.tui.sidebar import sidebar

PAUSED = said.GoalPaused(reason="Why.")
COMPLETED = said.GoalCompleted(task="t1", tree="b", summary="s")
SHEET = Sheet(
    "Do it.\n\n## Stages\n> - [x] 工资", ["One\n- two", "Three"], ["design", "code"], ["design"]
)


def pursuing(*events, **terms):
    created = said.GoalCreated(goal="g", job="j1", objective="Aim.", terms=GoalTerms(**terms))
    return Board().apply(created, *events)


def spent(tokens, job="j1"):
    return said.GoalSpent(job=job, usage=Usage(input_tokens=tokens))


def perform(board, call):
    return board.apply(*call.perform(board.ledger, board.ledger.open_job, None).events)


def move(board, busy=False, quiet=True):
    return next_move(board.ledger.goal, busy=busy, quiet=quiet)


def test_a_continuation_never_names_a_release_as_the_next_stage():
    assert "`code`" in next_stage(pursuing(stages=["code", "release"]).ledger.goal)
    assert "without releasing" in next_stage(pursuing(stages=["release"]).ledger.goal)


def test_the_gates_hold_in_their_order():
    limit, cap = Budget(tokens=10), said.GoalContinued(count=50)
    blocked = pursuing(cap, spent(10), said.GoalBlocked(reason="Which?"), budget=limit)

    assert isinstance(move(blocked, busy=True), Wait) and isinstance(
        move(blocked, quiet=False), Wait
    )
    assert "Which?" in move(blocked).reason
    assert "budget" in move(pursuing(cap, spent(10), budget=limit)).reason
    assert isinstance(move(pursuing(cap, spent(9), budget=limit)), Pause)
    assert move(pursuing(said.GoalContinued(count=49))) == Continue(50)


def test_a_message_resets_the_count_and_the_report():
    spoke = UserSpoke(id="m", text="80", terms=Terms(), queued=False, review=False)
    board = pursuing(said.GoalContinued(count=50), said.GoalBlocked(reason="Which?"))

    assert move(board.apply(spoke, UserHeard(id="m", job="j1"))) == Continue(1)


def test_the_budget_sums_its_own_jobs_only():
    others = [JobStarted(job=job, text="x", terms=Terms()) for job in ("j2", "j3")]
    board = pursuing(spent(4), PAUSED, others[0], spent(99, "j2"), budget=Budget(tokens=10))
    board.apply(others[1], said.GoalResumed(job="j3"), spent(5, "j3"))

    assert board.ledger.goal.left == Budget(tokens=1)


def test_more_budget_for_its_job_resumes_it():
    limit = Budget(tokens=10)
    starved = JobPaused(job="j1", actor="main", reason="r", resumes=1)
    board = pursuing(JobResumed(job="j1", budget=limit), starved, spent(12), PAUSED, budget=limit)
    assert "budget" in objection(Submit(text="x", goal="resume"), board.ledger)

    goal = board.apply(JobResumed(job="j1", budget=limit)).ledger.goal
    assert (goal.status, goal.budget) == ("active", Budget(tokens=22))


@pytest.mark.parametrize(
    ("events", "allowed"),
    [
        ([], "pause edit cancel"),
        ([PAUSED], "resume edit cancel"),
        ([COMPLETED], "create"),
        ([said.GoalCancelled()], "create"),
    ],
)
def test_what_the_user_may_do(events, allowed):
    ledger = pursuing(*events).ledger
    messages = {"create": GoalTerms(), "resume": "resume"}
    commands = {
        "pause": said.PauseGoal(),
        "edit": said.EditGoal(change=GoalChange(budget=Budget())),
        "cancel": said.CancelGoal(),
    }
    found = [n for n, aim in messages.items() if not objection(Submit(text="x", goal=aim), ledger)]
    found += [n for n, c in commands.items() if not isinstance(goal_event(c, ledger.goal), Failure)]

    assert found == allowed.split()


def test_a_model_only_adds_and_ticks():
    board = pursuing(criteria=["Mine."], stages=["design", "code"])
    perform(board, GoalCall(op="edit", criteria=["Its."]))
    goal = perform(board, GoalCall(op="stage", stage="design")).ledger.goal

    assert (goal.criteria, goal.stage) == (["Mine.", "Its."], "code")
    for wrong in ({"op": "complete"}, {"op": "edit", "budget": 9}, {"op": "stage", "stage": "x"}):
        with pytest.raises(ToolError):
            perform(board, GoalCall.parse(wrong))


@pytest.mark.parametrize("call", [Delegate(goal="x"), GoalCall(op="done")])
def test_a_paused_goal_starts_nothing(call):
    with pytest.raises(ToolError, match="paused"):
        perform(pursuing(PAUSED), call)


@pytest.mark.parametrize(
    ("verdict", "criteria", "approved"),
    [
        ("verified", [], True),
        ("verified", None, False),
        ("unverified", [], False),
        ("verified", [Judged(criterion="c", met=False)], False),
    ],
)
def test_only_a_judged_green_gate_approves(verdict, criteria, approved):
    board = perform(pursuing(), GoalCall(op="done"))
    result = gate(verdict).model_copy(update={"status": "verified", "criteria": criteria})

    assert bool(approval(board.play("t1", result))) == approved


def test_a_verdict_does_not_cover_a_later_criterion():
    board = perform(pursuing(), GoalCall(op="done"))
    assert covers(board["t1"], board.ledger.goal)

    board.apply(said.GoalEdited(change=GoalChange(criteria=["More."]), by="user"))
    assert not covers(board["t1"], board.ledger.goal)


def test_a_plan_file_reads_back_and_repeats_change_nothing(tmp_path):
    tracker, texts = PlanFiles(tmp_path), []
    for _ in range(2):
        record = tracker.open("g", SHEET)
        for status in ("running", "completed"):
            tracker.record_tasks(record, [TaskRow("t1", "Two\nlines", status)])
        tracker.close(record, "complete", "Met.")
        texts.append((tmp_path / record).read_text())

    assert tracker.read(record) == SHEET
    assert texts[0] == texts[1] and texts[0].count("t1") == 1


def test_a_plan_file_stays_in_its_folder(tmp_path):
    (tmp_path / GOALS).parent.mkdir(parents=True)
    (tmp_path / GOALS).symlink_to(tmp_path)

    with pytest.raises(TrackerError, match="link"):
        PlanFiles(tmp_path).open("g", SHEET)


def test_plan_files_are_no_part_of_the_tree_even_if_committed(tmp_path):
    projects.lay_out(tmp_path, {"a.c": "", f"{GOALS}/old.md": ""})
    PlanFiles(tmp_path).open("new", SHEET)
    listing = list_files(tmp_path, tmp_path, no_pulse)

    assert listing.tracked + listing.untracked == [b"a.c"]


def test_the_sidebar_shows_the_goal_its_stage_and_its_budget():
    facts = Facts(Preferences(hud="full", language="en", theme="dark"), "p")
    facts.view.ledger = pursuing(spent(1500), stages=["code"], budget=Budget(tokens=9000)).ledger

    assert "Goal Aim. active stage code 0/1 budget 1.5k/9.0k" in " ".join(
        sidebar(facts, 32, 30).plain.split()
    )
