"""The scheduler's rules for one change."""

import pytest

from actors.scheduler.change import DEBUG_ROUNDS, REVIEW_ROUNDS
from bus.messages.cluster import AgentExited
from bus.messages.job import JobInterrupted
from bus.messages.task import Aborted, Finding, Specialist, TaskSteered
from tests.support.flow import Board, debugger, executor, gate, reviewer

OLD_FAILURE = gate("unverified", failed=["t"], failed_before=["t"])
STALLED = Aborted(status="failed", summary="Circles.", stalled=True)
RED_ROUNDS = [executor(), *[gate("failed"), debugger()] * DEBUG_ROUNDS, gate("failed")]
RISKY = gate(changed=["include/a.h"])
PANEL = [
    Specialist(name=n, description="", role="reviewer", prompt="") for n in ("style", "safety")
]


@pytest.mark.parametrize(
    ("results", "status"),
    [
        ([executor(), gate(), reviewer()], "completed"),
        ([executor(), gate(changed=[])], "completed"),
        ([executor("blocked")], "blocked"),
        ([executor(), gate(), reviewer("blocked")], "blocked"),
        ([executor(), gate(), reviewer("changes_requested")] * REVIEW_ROUNDS, "blocked"),
        ([executor(), OLD_FAILURE, debugger(), OLD_FAILURE, reviewer()], "completed"),
        ([executor(), Aborted(status="failed", summary="No key.")], "failed"),
        ([executor(), gate(), STALLED], "failed"),
    ],
)
def test_each_way_through_a_task_ends_as_it_should(results, status):
    assert Board().add().play("t1", *results).status == status


@pytest.mark.parametrize(
    "results",
    [
        [executor("failed")],
        [STALLED],
        RED_ROUNDS,
        [executor(), gate("failed"), STALLED],
        [executor(), gate("failed"), debugger("escalated"), gate("failed")],
        [executor("stuck"), debugger("escalated")],
        [*[executor("stuck"), debugger()] * DEBUG_ROUNDS, executor("stuck")],
    ],
)
def test_a_task_gets_one_fresh_look_before_it_is_given_up(results):
    board = Board().add()
    task = board.play("t1", *results)

    assert board.running == {"t1": "fresh look"}
    assert task.attempts[-1].started.conversation != task.attempts[0].started.conversation
    assert board.play("t1", executor("failed")).status == "failed"


def test_writers_run_in_turn_and_not_after_a_failure():
    board = Board().add().add("t2", depends_on=["t1"])
    assert board.running == {"t1": "executor"}

    board.play("t1", executor("blocked"))

    assert (board["t2"].attempts, board["t2"].status) == ([], "blocked")


def test_a_correction_that_the_executor_missed_brings_it_back():
    board = Board().add()
    board.play("t1", executor())
    board.apply(TaskSteered(task="t1", guidance="Also this.", words=[]))

    board.play("t1", gate(), executor(steering_heard=1))

    assert board.running == {"t1": "verifier"}


def test_an_interrupt_starts_nothing_more():
    board = Board().add().add("t2", depends_on=["t1"]).apply(JobInterrupted(job="j1"))

    board.play("t1", executor())

    assert (board["t1"].status, board["t2"].status) == ("interrupted", "interrupted")


def test_a_worker_that_was_given_up_fails_its_task():
    board = Board().add()
    board.apply(AgentExited(name="t1-executor-1", error="it froze", restarting=True))
    assert board.running

    board.apply(AgentExited(name="t1-executor-1", error="it froze", restarting=False))

    assert "it froze" in board["t1"].finished.problem


def test_a_risky_change_meets_a_panel_whose_findings_are_merged():
    board = Board(panel=PANEL).add()
    task = board.play("t1", executor(), RISKY)
    assert [attempt.title for attempt in task.running] == ["reviewer", "style", "safety"]
    leak, name = (Finding(path="a.h", line=3, problem=text) for text in ("It leaks.", "Bad name."))

    objections = [reviewer("changes_requested", findings=f) for f in ([leak], [leak, name])]
    board.play("t1", objections[0], reviewer(), objections[1])

    [finding] = task.outcomes[-1].findings
    assert finding.problem == "[reviewer, safety] It leaks. [safety] Bad name."
    board.play("t1", executor(), RISKY)
    assert [attempt.title for attempt in task.running] == ["reviewer", "style", "safety"]
    assert board.play("t1", reviewer(), reviewer(), reviewer()).status == "completed"


def test_a_panel_keeps_to_the_number_of_workers():
    board = Board(workers=1, panel=PANEL).add()

    task = board.play("t1", executor(), RISKY, reviewer(), reviewer())

    assert [attempt.title for attempt in task.running] == ["safety"]
