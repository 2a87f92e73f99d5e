"""`air tap` on real clusters."""

import json
import os
import pty
import select
import signal

import psutil

from bus.broker import QUEUE_MESSAGES
from bus.client import Client
from bus.messages.base import Done, Envelope
from bus.messages.store import Spent, Tally
from bus.sockets import Addresses
from persistence.layout import Project
from tests.support import projects
from tests.support.projects import APPROVES, DELEGATES, FIX, call, does, finish
from tests.support.rig import WAIT_SECONDS, Gatepost, events_until
from tests.support.standin.model_server import Reply


def listening(rig, *arguments, **options):
    tap = rig.start("tap", *arguments, **options)
    assert tap.stderr.readline().startswith("Listening")
    return tap


def rows_of(tap):
    out, err = tap.communicate(timeout=WAIT_SECONDS)
    assert tap.returncode == 0, err
    return [json.loads(line) for line in out.splitlines()]


def tapped(rig, *arguments):
    return rows_of(rig.start("tap", "--json", *arguments))


def seqs_of(rows):
    return [row["seq"] for row in rows if row["seq"]]


def all_seqs(rig):
    return [seq for (seq,) in rig.query("SELECT seq FROM events ORDER BY seq")]


def held_chat(rig, *replies):
    projects.lay_out(rig.root, projects.SOUND)
    held = Gatepost(replies[0])
    rig.script = {"main": [held, *replies[1:]]}
    run = rig.start("run", "--json", "Look around.")
    held.wait()
    return run, held


def test_a_repair_is_shown_live_and_explained_afterwards(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    held = Gatepost(does(call("test")))
    work = [held, does(*FIX), does(finish("completed"))]
    rig.script = {"main": DELEGATES, "executor": work, "reviewer": APPROVES}
    run = rig.start("run", "--json", "修一下 add.")
    held.wait()
    everything = listening(rig, "--json", "--from-start")
    task = listening(rig, "--json", "--task", "t1", "--actor", "builder")
    rates = listening(rig, "--json", "--rates")
    pending = tapped(rig, "--why", "t1-executor-1@0.1")
    assert (pending[1]["type"], pending[-1]["type"]) == ("user_spoke", "ask")
    held.opened.set()
    assert rig.result_of(run)["outcome"] == "verified"

    rows = rows_of(everything)
    assert seqs_of(rows) == all_seqs(rig) == seqs_of(tapped(rig, "--from-start"))
    ask = next(row for row in rows if row["topic"] == "command.ask")
    answers = (r for r in rows if r["cause"] == ask["id"] and r["to"] == ask["sender"])
    answer = next(row for row in answers if row["topic"] != "answer.working")
    assert (ask["to"], answer["topic"]) == ("gateway", "answer.model_replied")
    built = rows_of(task)
    assert {"command.run_tests", "job.tests_finished", "answer.tests_finished"} <= {
        row["topic"] for row in built
    }
    assert not any("main" in (row["sender"], row["to"]) for row in built)
    assert seqs_of(built) == seqs_of(tapped(rig, "--from-start", "--task=t1", "--actor=builder"))
    assert {rate["topic"]: rate["messages"] for rate in rows_of(rates)}["command.ask"] >= 4
    assert sum(rate["messages"] for rate in tapped(rig, "--rates")) == len(all_seqs(rig))

    end = next(row for row in rows if row["type"] == "job_finished")
    chain = tapped(rig, "--why", str(end["seq"]))
    assert [row["type"] for row in chain[:2]] == ["submit", "user_spoke"]
    assert (chain[1]["message"]["text"], chain[-1]) == ("修一下 add.", end)
    replies = [row["seq"] for row in rows if row["topic"] == "step.model_replied"]
    assert set(replies) <= set(seqs_of(chain))
    testers = [row["sender"] for row in chain if row["type"] == "run_tests"]
    assert testers == ["t1-executor-1", "t1-verifier-1"]
    text = rig.air("tap", "--why", end["id"]).stdout
    assert len(text.splitlines()) == len(chain) and "\x1b" not in text
    refused = rig.air("tap")
    assert refused.returncode == 2 and "--from-start" in refused.stderr


def overfill_queues(rig):
    """Route so much that the broker drops what comes next for a tap that does not read."""
    bus = Client(Addresses(Project(rig.root).session().sockets.readlink()), "flood")
    question = Envelope(id="", sender="nobody", time=0, message=Done())
    for number in range(2 * QUEUE_MESSAGES):
        if number % 500 == 0:  # A round trip, so that none is lost on the way to the broker.
            bus.call("store", Tally(), Spent)
        bus.answer(question, Done())
    bus.close()


def test_a_stopped_or_blocked_tap_stalls_nothing_and_misses_no_durable_event(rig):
    run, held = held_chat(rig, does(call("read", path="src/calc.cpp")), Reply("Seen."))
    stopped, blocked = (listening(rig, "--json", "--from-start") for _ in range(2))
    stopped.send_signal(signal.SIGSTOP)
    try:
        overfill_queues(rig)
        held.opened.set()
        assert rig.result_of(run)["outcome"] == "answered"
        assert psutil.Process(stopped.pid).status() == psutil.STATUS_STOPPED
        assert blocked.poll() is None  # Nobody has read its pipe, which is full.
    finally:
        stopped.send_signal(signal.SIGCONT)

    for tap in (stopped, blocked):
        rows = rows_of(tap)
        assert seqs_of(rows) == all_seqs(rig)
        assert 0 < sum(row["to"] == "nobody" for row in rows) < 1.5 * QUEUE_MESSAGES


def test_a_tap_does_not_keep_an_idle_cluster_alive(rig):
    projects.lay_out(rig.root, projects.SOUND)
    held = Gatepost(Reply("Hello."))
    rig.script = {"main": [held]}
    assert rig.air("run", "--detach", "Hello?").returncode == 0
    held.wait()
    tap = listening(rig, "--json")
    held.opened.set()

    assert events_until(tap, "job_finished")["message"]["outcome"] == "answered"
    assert tap.wait(WAIT_SECONDS) == 0
    assert rig.listing("ps") == []


def screen_until(terminal, wanted):
    shown = b""
    while wanted not in shown:
        assert select.select([terminal], [], [], WAIT_SECONDS)[0]
        shown += os.read(terminal, 4096)
    return shown


def test_a_terminal_gets_colours_and_rates_in_place(rig):
    run, held = held_chat(rig, Reply("Seen."))
    terminal, its_end = pty.openpty()
    lines = listening(rig, "--from-start", "--topic", "user_spoke", stdout=its_end)
    assert b"\x1b[32mjob.user_spoke" in screen_until(terminal, b'"Look around."')
    rig.env["NO_COLOR"] = "1"
    rates = listening(rig, "--rates", "--from-start", stdout=its_end)

    shown = screen_until(terminal, b"F\x1b[J")
    rates.send_signal(signal.SIGINT)
    shown += screen_until(terminal, b"Over ")

    assert b"job.user_spoke" in shown and b"\x1b[0m" not in shown
    assert rates.wait(WAIT_SECONDS) == 130
    held.opened.set()
    assert rig.result_of(run)["outcome"] == "answered"
    assert lines.wait(WAIT_SECONDS) == 0
    os.write(its_end, b"Plain:")
    screen_until(terminal, b"Plain:")
    plain = rig.start("tap", "--from-start", "--topic", "user_spoke", stdout=its_end)
    assert b"\x1b" not in screen_until(terminal, b'"Look around."')
    assert plain.wait(WAIT_SECONDS) == 0
    os.close(terminal)
    os.close(its_end)
