"""The gateway as a process, with a real broker and store."""

import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import apsw
import pytest

from actors.runtime import boot
from bus.client import Client, Refused
from bus.follower import Follower
from bus.line import Line
from bus.messages.base import Cancel, Done
from bus.messages.cluster import Launch
from bus.messages.conversation import Budget, ChooseModel, ModelReplied
from bus.messages.job import JobStarted, Terms
from bus.sockets import Addresses
from tests.support.gateway import KEY, Talk, settings_for
from tests.support.standin.model_server import Fault, ModelServer, Reply, ToolCall


class Rig:
    """Plays the supervisor and one asker."""

    def __init__(self, folder, server):
        self.folder, self.server, self.processes = folder, server, {}
        for role in ("gateway", "broker", "store"):
            self.start(role)
        self.bus = Client(Addresses(folder), "asker")
        self.talk, self.stored = Talk(None).say("Fix it."), 0

    def start(self, role, incarnation=0):
        ours, theirs = socket.socketpair()
        with theirs:
            command = boot.command("actors.runtime.template:become_actor", theirs.fileno())
            self.processes[role] = subprocess.Popen(command, pass_fds=[theirs.fileno()]), ours
        places = dict.fromkeys(("root", "sockets", "session"), str(self.folder))
        models = settings_for(self.server.url, "anthropic/claude-opus-5-6")
        keys = {"anthropic": KEY, "responses": KEY}
        Line(ours).send(
            Launch(
                name=role, role=role, incarnation=incarnation, models=models, keys=keys, **places
            )
        )

    def kill(self, role):
        process, line = self.processes.pop(role)
        process.kill()
        process.wait()
        line.close()

    def send(self):
        if unstored := self.talk.events[self.stored :]:
            self.bus.record(*unstored)
        self.stored = len(self.talk.events)
        return self.bus.send("gateway", self.talk.command())

    def ask(self, pending=None):
        pending = pending or self.send()
        self.until(lambda: pending.answer)
        if isinstance(pending.answer, ModelReplied):
            self.talk.events.append(pending.answer)
            self.talk.news, self.stored = [], len(self.talk.events)
        return pending.answer

    def until(self, condition):
        while not condition():
            self.bus.poll(0.05)


@pytest.fixture
def rig():
    reading = Reply("Reading.", [ToolCall("read", {"path": "a"})], thinking="Hm.")
    with ModelServer(lambda _: reading) as server, tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder), server)
        yield rig
        rig.bus.close()
        for role in list(rig.processes):
            rig.kill(role)
    assert server.violations == []


def test_replies_the_chosen_model_and_the_budget_outlive_the_gateway(rig):
    rig.bus.record(JobStarted(job="j", text="Fix it.", terms=Terms(budget=Budget(tokens=2000))))
    rig.talk.finish(rig.ask())
    for model, words in (("nobody/x", "Unknown provider"), ("chat/x", "TEST_KEY")):
        with pytest.raises(Refused, match=words):
            rig.bus.call("gateway", ChooseModel(model=model), Done)
    rig.bus.call("gateway", ChooseModel(model="responses/gpt-6.2-sol"), Done)
    asked, reply = rig.talk.command(), rig.ask()
    rig.kill("gateway")
    rig.start("gateway", incarnation=1)
    assert rig.bus.call("gateway", asked, ModelReplied) == reply
    rig.talk.finish(reply, "long " * 2000)
    rig.talk.finish(rig.ask())
    assert rig.ask().kind == "budget"
    apis = [exchange.request.api for exchange in rig.server.log]
    assert apis == ["anthropic", "responses", "responses"]
    assert "encrypted_content" in str(rig.server.log[2].request.body["input"])


def test_a_slow_reply_is_shown_drafted_and_can_be_cancelled(rig):
    deltas = []
    follower = Follower(
        rig.bus, lambda _: None, lossy=[b"live."], overhear=lambda _, e: deltas.append(e.message)
    )
    follower.reach()
    rig.server.policy = lambda _: Fault("stall")
    pending = rig.send()
    db = apsw.Connection(str(rig.folder / "session.db"), flags=apsw.SQLITE_OPEN_READONLY)
    rig.until(lambda: deltas and db.execute("SELECT text FROM message_drafts").get)
    assert db.execute("SELECT text FROM message_drafts").get.startswith(deltas[0].text)
    rig.bus.call("gateway", Cancel(command=pending.id), Done)
    assert rig.ask(pending).kind == "interrupted"

    asked, release = threading.Event(), threading.Event()
    rig.server.policy = lambda _: asked.set() or (release.wait() and Reply("Late."))
    pending = rig.send()
    rig.until(asked.is_set)
    rig.talk.say("Never mind.")
    rig.bus.record(rig.talk.events[-1])
    rig.stored += 1
    release.set()
    assert rig.ask(pending).kind == "conflict"
    assert rig.ask().text == "Late."
    assert rig.server.log[-1].request.text == "Fix it.\nNever mind."
    assert db.execute("SELECT count(*) FROM message_drafts").get == 0
