"""What a node may say and hear, and where attempts are placed."""

import pytest

from actors.nodes.permit import Permit
from bus.messages.base import Cancel, Envelope
from bus.messages.builder import CommandStarted, RunCommand
from bus.messages.cluster import AgentExited, StartActor
from bus.messages.context import OpenAddress
from bus.messages.conversation import Ask, ChooseModel, MessageAdded, ModelReplied, Usage
from bus.messages.job import JobInterrupted, QuestionAnswered, QuestionAsked, Submit
from bus.messages.mcp import CallMcp, McpTool
from bus.messages.nodes import Chunk, Land, NodeJoined, NodeLost, Withheld
from bus.messages.store import Record
from bus.messages.task import AttemptFinished
from tests.support.flow import Board, executor, gate

OWN, OTHER = "a-executor-1", "b-executor-1"
GIB = 2**30


def joined(node, cores=8, memory=64 * GIB, compilers=("g++",)):
    return NodeJoined(node=node, cores=cores, memory=memory, compilers=compilers)


def lost(node, midway=True):
    return NodeLost(node=node, reason=f"{node} is gone.", midway=midway)


def places(board):
    return [attempt.node for attempt in board.ledger.open_job.running]


def two_nodes():
    board = Board(nodes=["big", "far"]).apply(joined("big"), joined("far"))
    return board.add(kind="plan").plan(a={}, b={})


def sent(message, sender=OWN, id="0123456789ab-1"):
    return Envelope(id=id, sender=sender, time=0, message=message)


def ask(conversation):
    return Ask(conversation=conversation, job="j1", role="executor", epoch=0, position=1, news=[])


def said(conversation):
    return MessageAdded(conversation=conversation, position=0, text="x")


def records(event):
    return Record(events=[event])


def land(worktree):
    first = Chunk(tree="", have=[], data=b"", size=0)
    return Land(job="j1", worktree=worktree, base="", first=first)


REPLY = ModelReplied(
    conversation=OWN, position=1, job="j1", role="", model="", content=[], usage=Usage()
)


@pytest.mark.parametrize(
    ("destination", "envelope", "allowed"),
    [
        ("gateway", sent(ask(OWN), id=f"{OWN}@0.1"), True),
        ("gateway", sent(ask("main")), False),
        ("gateway", sent(ask(OWN), id="main@0.1"), False),
        ("gateway", sent(ask(OTHER), OTHER), False),
        ("gateway", sent(Cancel(command="main@0.1")), False),
        ("gateway", sent(ChooseModel(model="a/b")), False),
        ("store", sent(records(said(OWN))), True),
        ("store", sent(records(said("main"))), False),
        ("store", sent(records(REPLY)), False),
        ("store", sent(records(AttemptFinished(task="a", attempt=OWN, result=executor()))), True),
        ("store", sent(records(AttemptFinished(task="a", attempt=OWN, result=gate()))), False),
        (
            "store",
            sent(records(AttemptFinished(task="b", attempt=OTHER, result=executor()))),
            False,
        ),
        ("store", sent(records(QuestionAnswered(question="q", choice="always"))), False),
        ("store", sent(records(JobInterrupted(job="j1")), "builder@big/7"), False),
        (
            "store",
            sent(records(AgentExited(name=OTHER, error="x", restarting=False)), "supervisor@big"),
            False,
        ),
        (
            "store",
            sent(OpenAddress(address="history:", conversation="main", role="executor")),
            False,
        ),
        ("main", sent(Submit(text="x")), False),
        ("supervisor", sent(StartActor(name="x", role="executor")), False),
        ("builder", sent(RunCommand(tool="shell", command="id"), "builder@big"), False),
        ("builder", sent(land(1), "builder@big"), True),
        ("builder", sent(land(0), "builder@big"), False),
    ],
)
def test_a_node_speaks_only_as_its_own_workers(destination, envelope, allowed):
    assert Permit("big", two_nodes().ledger).allows(destination, envelope) == allowed


def test_a_node_calls_only_the_mcp_tools_that_the_guard_at_home_would_pass():
    board = two_nodes()

    def allows(reads_only, position=3, **arguments):
        tool = McpTool(
            server="s",
            name="t",
            description="",
            input_schema={},
            reads_only=reads_only,
            reaches_out=False,
        )
        order = CallMcp(tool=tool, arguments=arguments, life="", job="j1", away=True)
        return Permit("big", board.ledger).allows("mcp", sent(order, id=f"{OWN}@{position}:mcp"))

    assert allows(True) and not allows(False)
    asked = QuestionAsked(
        question=f"{OWN}@3:ab",
        job="j1",
        role="executor",
        kind="permission",
        title="Call s/t?",
        detail="{}",
        choices={},
    )
    for event in (asked, QuestionAnswered(question=asked.question, choice="yes")):
        board.ledger.apply(event)
    assert allows(False) and not allows(False, position=4) and not allows(False, other=1)


def test_a_node_hears_only_its_own_conversations_and_none_of_the_users_commands():
    permit = Permit("big", two_nodes().ledger)
    events = [said(OWN), said(OTHER), said("main"), CommandStarted(id="", tool="", command="ls")]

    shown = [permit.shown(sent(event, "main")).message for event in events]

    assert shown == [events[0], *[Withheld()] * 3]


def test_a_lost_nodes_attempt_moves_and_is_no_longer_heard_from_there():
    board = two_nodes().apply(lost("big"))
    assert places(board) == ["far", "far"]
    assert not Permit("big", board.ledger).may_speak(OWN)

    assert places(board.apply(lost("far"))) == ["", ""]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (joined("far"), ["big", "far", "big"]),
        (joined("far", cores=64), ["far"] * 3),
        (joined("far", cores=64, memory=2 * GIB), ["big"] * 3),
        (joined("far", cores=64, compilers=()), ["big"] * 3),
        (lost("far", midway=False), ["big"] * 3),
    ],
)
def test_tasks_are_placed_by_cores_memory_and_compilers(second, expected):
    board = Board(nodes=["big", "far"]).apply(joined("big"), second)

    assert places(board.add(kind="plan").plan(a={}, b={}, c={})) == expected


def test_a_task_waits_for_its_node_and_fails_if_that_never_starts():
    board = Board(nodes=["big"]).add()
    assert not board.running

    assert board.apply(lost("big", midway=False))["t1"].finished.problem == "big is gone."
