"""The scheduler's rules for a task graph."""

import pytest

from actors.planner.actor import _has_ended, _is_done
from actors.scheduler.areas import overlap
from actors.scheduler.plan import REWORK_ROUNDS
from bus.messages.job import JobInterrupted
from bus.messages.task import Aborted, TaskCancelled, TaskSteered
from tests.support.flow import Board, architect, debugger, executor, gate, merger, reviewer

STOPPED = Aborted(status="cancelled", summary="Stopped.")


def planned(workers=4, **parts):
    return Board(workers).add(kind="plan").plan(**parts)


def designed(**parts):
    board = Board().add(kind="plan", level="design")
    assert board.running == {"t1": "design"}
    board.play("t1", architect())
    return board.plan(**parts)


def steer(level):
    return TaskSteered(task="t1", guidance="Otherwise.", words=[], level=level)


@pytest.mark.parametrize(
    ("one", "other", "meet"),
    [
        ("src/a.cpp", "src/b.cpp", False),
        ("src/a.cpp", "src/A.cpp", True),
        ("src", "src/a.cpp", True),
        ("src", "src2/a.cpp", False),
        ("src/a*", "src/b*", False),
        ("src/*.h", "src/*.cpp", False),
        ("src/*.h", "src/a.cpp", False),
        ("src/a.*", "src/*.cpp", True),
        ("**/*.cpp", "a.cpp", True),
        ("**/*.cpp", "lib", True),
        ("src/{a,b}.cpp", "src/b.cpp", True),
        ("**", "docs/a.md", True),
    ],
)
def test_write_areas_overlap_if_a_file_could_be_in_both(one, other, meet):
    assert overlap([one], [other]) == overlap([other], [one]) == meet


def test_four_run_at_once_and_the_merged_tree_is_gated_and_reviewed():
    board = planned(**dict.fromkeys("abcde", {}))  # noqa: RUF024
    assert list(board.running) == list("abcd")

    for part in "abcde":
        board.complete(part)

    assert all(board[part].isolated for part in "abcde")
    assert board.running == {"t1": "verifier"}
    assert board.play("t1", gate(), architect()).status == "completed"


@pytest.mark.parametrize(
    ("workers", "second"),
    [(4, {"write_area": ["a.*"]}), (4, {"alone": True}), (4, {"depends_on": ["a"]}), (1, {})],
)
def test_parts_that_cannot_share_run_in_turn_in_the_checkout(workers, second):
    board = planned(workers, a={}, b=second)
    assert list(board.running) == ["a"]

    board.complete("a")

    assert list(board.running) == ["b"] and not (board["a"].isolated or board["b"].isolated)


def test_a_plan_of_one_part_needs_no_architect():
    board = planned(a={})
    board.complete("a")

    assert board.play("t1", gate()).status == "completed"


def test_a_repair_of_the_merged_tree_is_reviewed():
    board = planned(a={}, b={})
    board.complete("a"), board.complete("b")

    plan = board.play("t1", gate("failed"), debugger(), gate(), reviewer(), architect())

    assert plan.status == "completed"


def test_what_a_dropped_part_left_in_the_checkout_is_reviewed():
    board = planned(a={}).apply(steer("execution"))
    board.plan(TaskCancelled(task="a", reason="Dropped."), b={}).play("a", STOPPED)
    board.complete("b")

    assert board.play("t1", gate(), reviewer()).status == "completed"


def test_the_edits_that_a_plan_takes_over_are_reviewed():
    board = Board().add("t0").apply(TaskCancelled(task="t0", reason="t1 takes over."))
    board.add(kind="plan", depends_on=["t0"]).play("t0", STOPPED)
    board.plan(a={}).complete("a")

    assert board.play("t1", gate(), reviewer()).status == "completed"


def test_a_repair_is_reviewed_though_the_plan_was_revised_after_it():
    board = planned(a={})
    board.complete("a")
    board.play("t1", gate("failed"))
    board.apply(steer("execution")).play("t1", debugger())

    assert board.plan().play("t1", gate(), reviewer()).status == "completed"


def test_a_part_that_gives_its_worktree_back_is_not_done_for_the_planner():
    part = planned(a={}, b={}).play("a", executor("blocked"))

    assert _has_ended(part) and not _is_done(part)


def test_a_conflict_goes_to_the_executor_and_through_the_gate_again():
    board = planned(a={}, b={})

    part = board.play("a", executor(), gate(), reviewer(), merger("conflict"))
    board.complete("a")

    assert part.status == "completed"


def test_a_blocked_part_keeps_its_worktree_and_stops_only_what_depends_on_it():
    board = planned(a={}, b={}, c={"depends_on": ["a"]})

    board.play("a", executor("blocked"), merger("kept"))
    board.complete("b")

    assert [board[id].status for id in ("b", "c", "t1")] == ["completed", "blocked", "blocked"]
    assert "It is kept." in board["t1"].finished.problem


def test_under_a_design_each_phase_is_reviewed_before_the_next():
    board = designed(a={}, b={}, c={"depends_on": ["a"]})
    board.complete("a")
    assert list(board.running) == ["b"]
    board.complete("b")
    assert board.running == {"t1": "phase"}

    board.play("t1", architect())
    board.complete("c")
    board.play("t1", gate())

    assert board.running == {"t1": "final"}


def test_the_architects_findings_become_tasks_but_not_for_ever():
    board = designed(a={})
    board.complete("a")

    for round in range(1, REWORK_ROUNDS):
        board.play("t1", gate(), architect("changes_requested"))
        board.plan(**{f"fix{round}": {"depends_on": ["a"]}}).complete(f"fix{round}")

    assert board.play("t1", gate(), architect("changes_requested")).status == "blocked"


@pytest.mark.parametrize(
    ("level", "first"), [("execution", None), ("possible_design", "impact"), ("design", "design")]
)
def test_a_change_of_mind_holds_merges_and_new_parts_until_the_plan_is_revised(level, first):
    board = planned(a={}, b={}, c={}, d={"depends_on": ["a"]})
    board.complete("a")
    board.play("b", executor(), gate())
    board.apply(steer(level)).play("b", reviewer())
    if first:
        assert board.running["t1"] == first
        board.play("t1", architect())
    assert board.running == {"t1": "planner", "c": "executor", "d": "executor"}

    board.plan(TaskCancelled(task="c", reason="Dropped."), e={})
    board.play("c", STOPPED, merger("released"))
    board.play("b", merger())
    board.complete("d"), board.complete("e")

    assert board.play("t1", gate(), architect()).status == "completed"
    assert len(board["a"].attempts) == 4


def test_a_refused_design_stops_the_parts_first():
    board = planned(a={}, b={}).apply(steer("design"))

    board.play("t1", architect("blocked"))
    assert board["t1"].finished is None
    for part in "ab":
        board.play(part, STOPPED, merger("released"))

    assert board["t1"].status == "blocked"


def test_an_interrupt_merges_nothing_more():
    board = planned(a={}, b={}, c={"depends_on": ["a"]})
    board.play("a", executor(), gate())
    board.apply(JobInterrupted(job="j1"))

    board.play("a", reviewer(), merger("kept"))
    board.play("b", executor(), merger("kept"))

    assert {board[id].status for id in ("t1", "a", "b", "c")} == {"interrupted"}
