"""The delivery rules, seen by a client of a real cluster."""

import os
import signal

import pytest
import zmq

from actors.runtime.cluster import Cluster
from bus.broker import QUEUE_MESSAGES
from bus.client import Client, Refused
from bus.codec import pack
from bus.follower import Follower
from bus.messages.base import Done
from bus.messages.conversation import Ask, Delta, Notice
from bus.messages.job import JobFinished, Submit
from bus.messages.store import Fetch, Recorded
from bus.sockets import TAP, new_socket
from persistence.layout import Project
from tests.support.projects import call, does
from tests.support.standin.model_server import Reply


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


def test_bad_messages_crash_nobody(rig, connect):
    client = connect()
    with new_socket(zmq.DEALER) as raw:
        raw.connect(client.addresses.commands)
        for frames in ([b"store", b"\xc1"], [b"main", b""], [b"#job.notice", b"x"], [b"a"] * 5):
            raw.send_multipart(frames)
        with pytest.raises(Refused, match="does not take"):
            client.call("scheduler", Fetch(), Done)
        with pytest.raises(Refused, match="durable"):
            client.record(Delta(conversation="c", position=0, kind="text", text=""))

    assert {row["restarts"] for row in rig.listing("ps")} == {0}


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
