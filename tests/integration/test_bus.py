"""The delivery rules, seen by a client of a real cluster."""

import os
import signal

import msgpack
import pytest
import zmq

from actors.runtime.cluster import Cluster, ClusterGone
from bus.broker import QUEUE_MESSAGES
from bus.client import Client, Refused
from bus.codec import MAX_MESSAGE_BYTES, pack
from bus.follower import Follower
from bus.line import LENGTH
from bus.messages.base import Done, Event
from bus.messages.conversation import Ask, Budget, Delta, Notice
from bus.messages.job import JobFinished, JobResumed, Submit, UserHeard
from bus.messages.store import Fetch, Recorded
from bus.messages.task import TaskCreated, TaskFinished, TimeExtended
from bus.sockets import TAP, new_socket
from persistence.layout import Project
from tests.support.projects import call, does
from tests.support.standin.model_server import Reply

TASK = {"job": "j1", "task": "t9", "goal": "", "words": []}
UNSOUND = [
    (Delta(conversation="c", position=0, kind="text", text=""), "durable"),
    (Event(), "durable"),
    (JobResumed(job="j9", budget=Budget()), "unknown job"),
    (TaskFinished(task="t9", status="failed"), "unknown task"),
    (TaskCreated(**TASK, kind="part"), "unknown task"),
    (TaskCreated(**TASK, kind="change", depends_on=["t8"]), "unknown task"),
    (TaskCreated(**TASK, kind="change", minutes=float("nan")), "JSON"),
    (TimeExtended(attempt="a9", reason=""), "unknown attempt"),
    (UserHeard(id="m9", job="j1"), "unknown message"),
    (Notice(text="x" * 2**24), "over the limit"),
]


@pytest.fixture
def connect(rig):
    rig.script = {"main": [Reply("Hi.")]}
    rig.air("run", "--detach", "Hello.")
    rig.air("resume")
    cluster, clients = Cluster.find(Project(rig.root).session()), []

    def connect(name="probe", incarnation=0):
        clients.append(Client(cluster.addresses, name, incarnation))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()
    cluster.stop()


def notices(client):
    return [entry.message.text for entry in client.fetch(Fetch(types=["notice"]))]


def test_a_command_takes_effect_once_across_a_restart_of_the_store(rig, connect):
    client = connect()
    first = client.record(Notice(text="once"), id="same")

    os.kill(rig.pid_of("store"), signal.SIGKILL)

    assert client.record(Notice(text="once"), id="same") == first
    assert notices(client) == ["once"]


def test_an_earlier_incarnation_can_no_longer_write(connect):
    old, new = connect("worker/old"), connect("worker/new", incarnation=1)
    notices(new)

    with pytest.raises(Refused, match="restarted"):
        old.record(Notice(text="late"))


def test_bad_messages_are_reported_and_crash_nobody(rig, connect):
    client, refusals = connect(), []

    def overhear(_, entry):
        refusals.append((entry.sender, entry.message.reason))

    Follower(client, lambda entry: None, "job", 0, [b"live.message_refused"], overhear).reach()
    newer = msgpack.packb({"version": 2})
    with new_socket(zmq.DEALER) as raw:
        raw.connect(client.addresses.commands)
        for frames in ([b"#job.notice", b"x"], [b"store", b"\xc1"], [b"main", newer], [b"a"] * 5):
            raw.send_multipart(frames)
        while len(refusals) < 3:
            client.poll()
        raw.send_multipart([b"store", bytes(MAX_MESSAGE_BYTES + 1)])
        with pytest.raises(Refused, match="does not take"):
            client.call("scheduler", Fetch(), Done)
        with pytest.raises(Refused, match=r"too (big|large)"):
            client.call("store", Fetch(after=2**63), Done)
        for event, why in UNSOUND:
            with pytest.raises(Refused, match=why):
                client.record(Notice(text="lost"), event)

    reasons = dict(refusals)
    assert "malformed" in reasons["store"] and "wire version 2" in reasons["main"]
    assert "5 frames" in reasons["broker"]
    assert notices(client) == []
    assert {row["restarts"] for row in rig.listing("ps")} == {0}


def test_the_supervisor_hangs_up_on_a_bad_visitor_and_says_why(rig, connect):
    client, newer = connect(), msgpack.packb({"version": 2})
    for data, why in (
        (LENGTH.pack(1) + b"\xc1", "malformed"),
        (LENGTH.pack(len(newer)) + newer, "wire version 2"),
        (LENGTH.pack(2**31), "the limit is"),
        (LENGTH.pack(9) + b"half", "breaks off"),
    ):
        visitor = Cluster.find(Project(rig.root).session())
        visitor.line.connection.sendall(data)
        with pytest.raises(ClusterGone, match=why):
            visitor.hear_end()
        visitor.leave()

    assert {row["restarts"] for row in rig.listing("ps")} == {0}
    assert len(notices(client)) == 4


def test_a_follower_that_falls_behind_delays_nobody_and_misses_nothing(connect):
    slow, writer, seen = connect("slow"), connect("writer"), []
    follower = Follower(slow, lambda entry: seen.append(entry.seq))
    follower.reach()

    for _ in range(2 * QUEUE_MESSAGES // 500):
        last = writer.record(*[Notice(text="x" * 200)] * 500)[-1]
    follower.reach(last)

    assert seen == list(range(1, len(seen) + 1))


def test_traffic_for_a_step_does_not_grow_with_the_history(rig, connect):
    client, asks, events = connect(), [], []
    rig.script = {
        "main": [None, *(does(call("glob", pattern=f"*{n:02}")) for n in range(60)), Reply("Done.")]
    }

    def overhear(_, entry):
        if isinstance(entry.message, Ask):
            asks.append(len(pack(entry)))

    Follower(client, lambda e: events.append(e.message), "job", 0, [TAP], overhear).reach()
    client.call("main", Submit(text="Go."), Recorded)
    while sum(isinstance(event, JobFinished) for event in events) < 2:
        client.poll()

    assert len(asks) > 60 and max(asks[1:]) < min(asks[1:]) + 20
