"""The scheduler's flow rules, with no process and no socket."""

import pytest

from actors.ledger import Ledger
from actors.scheduler.flow import DEBUG_ROUNDS, REVIEW_ROUNDS, decide
from bus.messages.cluster import AgentExited
from bus.messages.evidence import Receipt
from bus.messages.job import (
    Aborted,
    AttemptFinished,
    DebuggerResult,
    ExecutorResult,
    JobInterrupted,
    JobStarted,
    ReviewerResult,
    TaskCreated,
    TaskSteered,
    Terms,
    VerifierResult,
)


def executor(status="completed", **more):
    return ExecutorResult(status=status, summary="s", **more)


def gate(verdict, changed=("a.cpp",), **more):
    receipt = Receipt(verdict=verdict, tree="b", start_tree="a", scope="", changed=changed, **more)
    return VerifierResult(status="rejected", summary="s", receipt=receipt)


def debugger(status):
    return DebuggerResult(status=status, summary="s")


def reviewer(status):
    return ReviewerResult(status=status, summary="s")


def with_tasks(*names):
    ledger = Ledger()
    ledger.apply(JobStarted(job="j1", text="x", terms=Terms()))
    for number, name in enumerate(names):
        task = {"job": "j1", "task": name, "kind": "change", "goal": ""}
        ledger.apply(TaskCreated(**task, words=[], depends_on=names[:number]))
    return settled(ledger)


def settled(ledger):
    while decisions := decide(ledger):
        for decision in decisions:
            ledger.apply(decision)
    return ledger


def play(ledger, *results):
    for result in results:
        started = ledger.tasks["t1"].running.started
        assert result.role in (started.role, "runtime")
        ledger.apply(AttemptFinished(task="t1", attempt=started.attempt, result=result))
        settled(ledger)
    return ledger.tasks["t1"]


OLD_FAILURE = gate("unverified", failed=["t"], failed_before=["t"])


@pytest.mark.parametrize(
    ("results", "status"),
    [
        ([executor(), gate("verified"), reviewer("approved")], "completed"),
        ([executor(), gate("verified", changed=[])], "completed"),
        ([executor("blocked")], "blocked"),
        ([executor(), gate("verified"), reviewer("blocked")], "blocked"),
        ([executor(), gate("failed"), debugger("escalated"), gate("failed")], "failed"),
        (
            [executor(), *[gate("failed"), debugger("fixed")] * DEBUG_ROUNDS, gate("failed")],
            "failed",
        ),
        ([executor(), gate("verified"), reviewer("changes_requested")] * REVIEW_ROUNDS, "blocked"),
        (
            [executor(), OLD_FAILURE, debugger("fixed"), OLD_FAILURE, reviewer("approved")],
            "completed",
        ),
        ([executor("stuck"), debugger("escalated")], "failed"),
        ([*[executor("stuck"), debugger("fixed")] * DEBUG_ROUNDS, executor("stuck")], "failed"),
        ([executor(), Aborted(status="blocked", summary="No budget.")], "blocked"),
    ],
)
def test_each_way_through_a_task_ends_as_it_should(results, status):
    assert play(with_tasks("t1"), *results).finished.status == status


def test_writers_run_in_turn_and_not_after_a_failure():
    ledger = with_tasks("t1", "t2")
    assert ledger.tasks["t2"].attempts == []

    play(ledger, executor("failed"))

    assert (ledger.tasks["t2"].attempts, ledger.tasks["t2"].finished.status) == ([], "failed")


def test_a_correction_that_the_executor_missed_brings_it_back():
    ledger = with_tasks("t1")
    play(ledger, executor())
    ledger.apply(TaskSteered(task="t1", guidance="Also this.", words=[]))

    task = play(ledger, gate("verified"), executor(steering_heard=1))

    assert task.running.started.role == "verifier"


def test_an_interrupt_starts_nothing_more():
    ledger = with_tasks("t1", "t2")
    ledger.apply(JobInterrupted(job="j1"))

    play(ledger, executor())

    assert [task.finished.status for task in ledger.tasks.values()] == ["interrupted"] * 2


def test_a_worker_that_was_given_up_fails_its_task():
    ledger = with_tasks("t1")
    ledger.apply(AgentExited(name="t1-executor-1", error="it froze", restarting=True))
    assert decide(ledger) == []

    ledger.apply(AgentExited(name="t1-executor-1", error="it froze", restarting=False))

    assert "it froze" in settled(ledger).tasks["t1"].finished.problem
