"""Actors that freeze or keep dying, and what a restarted one remembers."""

import os
import signal
import sys

import psutil

from actors.runtime.cluster import Cluster
from actors.step.bookmark import Bookmark
from actors.step.transcript import Transcript
from bus.messages.base import Done
from bus.messages.context import CompactNow
from bus.messages.job import Rewind, Submit
from bus.messages.store import Fetch, Recorded
from persistence.layout import Project
from persistence.session.journal import Journal
from tests.support.chaos_jobs import FILES
from tests.support.long_job import small_window, steps, summarises
from tests.support.long_session import lengthen
from tests.support.projects import DELEGATES, call, does, finish, lay_out
from tests.support.rig import MODELS, Gatepost, events_until
from tests.support.standin.model_server import Fault, Reply
from ui.link import Link

CHAT = ("-m", MODELS["chat"])  # Its SDK is the quicker to import.
HASTY = (
    "import runpy, sys, actors.runtime.process as process; process.HEARTBEAT_SECONDS = 0.15;"
    "sys.argv = sys.argv[-3:]; runpy.run_module('actors.runtime.boot', run_name='__main__')"
)


def kill(rig, name, how=signal.SIGKILL):
    os.kill(rig.query(f"SELECT pid FROM agents WHERE name = '{name}'")[0][0], how)


def test_a_frozen_actor_is_replaced_and_its_heartbeats_carry_on(rig):
    python = rig.root.parent / "python"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} -P -c "{HASTY}" "$@"\n')
    python.chmod(0o755)
    start = f"import sys, ui.entry; sys.executable = {str(python)!r}; ui.entry.main()"
    rig.command = [sys.executable, "-P", "-c", start]
    rig.add_chat_provider()
    held = Gatepost(Reply("Thawed."))
    rig.script = {"main": [does(call("glob", pattern="*")), held]}
    process = rig.start("run", "--json", *CHAT, "Look.")
    held.wait()

    kill(rig, "main", signal.SIGSTOP)
    events_until(process, "agent_exited", name="main", error="it froze", restarting=True)
    while not [row for row in rig.listing("ps") if row["name"] == "main" and row["tokens"]]:
        assert process.poll() is None
    [main] = (row for row in rig.listing("ps") if row["name"] == "main")
    held.opened.set()

    assert (main["state"], main["turns"]) == ("thinking", 1)
    assert rig.result_of(process)["summary"] == "Thawed." and len(rig.server.log) == 2


def test_an_actor_that_keeps_dying_ends_a_session_that_can_be_resumed(rig):
    rig.add_chat_provider()
    held = Gatepost(Reply("Late."))
    rig.script = {"main": [held]}
    process = rig.start("run", "--json", *CHAT, "Go.")
    held.wait()

    kill(rig, "scheduler")
    for again in range(1, 6):
        os.kill(events_until(process, "agent_started", incarnation=again)["pid"], signal.SIGKILL)
    ended = rig.result_of(process)
    held.opened.set()

    assert ended["exit"] == 1 and "The scheduler keeps dying (it was killed)" in ended["summary"]
    assert "air resume" in ended["summary"] and rig.end_leftovers() == []
    assert rig.result_of(rig.start("resume", "--json"))["summary"] == "Late."


def test_a_restarted_main_does_not_ask_again_for_what_was_refused(rig):
    rig.add_chat_provider()
    lay_out(rig.root, {"a.txt": "a\n"})
    held = Gatepost(does(finish("completed")))
    both = does(*DELEGATES[0].calls, call("glob", pattern="*"), call("nothing"))
    rig.script = {"main": [both, Fault("auth")], "executor": [held]}
    process = rig.start("run", "--json", *CHAT, "Go.")
    events_until(process, "model_refused")

    kill(rig, "main")
    events_until(process, "agent_started", name="main", incarnation=1)
    held.opened.set()
    rig.result_of(process)

    refusals = "SELECT body ->> 'position' FROM events WHERE type = 'model_refused'"
    told = "SELECT count(*) FROM events WHERE type = 'notice' AND body LIKE '%key was refused%'"
    assert len(set(rig.query(refusals))) == len(rig.query(refusals)) == 2  # Once more, to report.
    assert rig.query(told) == [(1,)]


def test_a_restarted_main_gets_the_summary_that_it_had_ordered(rig):
    small_window(rig, 16_000)
    summary, counting = Gatepost(summarises(None)), steps(100, 200)
    paused = Gatepost(does(call("glob", pattern="*")))

    def main(request):
        if "<summary>" in request.text:
            return Reply("Counted.")
        waits = summary.reached.is_set() and not paused.opened.is_set()
        return paused(request) if waits else counting(request)

    rig.script = {"main": main, "compactor": summary}
    process = rig.start("run", "--json", "--direct", "Count.")
    paused.wait()
    kill(rig, "main")
    events_until(process, "agent_started", name="main", incarnation=1)
    paused.opened.set()
    events_until(process, "tool_finished", name="shell")
    summary.opened.set()

    assert rig.result_of(process)["summary"] == "Counted."
    assert len(rig.requests("compactor")) == 1


def test_no_compiler_or_test_outlives_a_killed_supervisor(rig):
    rig.add_chat_provider()
    pipes = {program: rig.root / ".air/build" / f"for-{program}" for program in ("cc", "t")}
    waits = f'int main(void) {{ return fgetc(fopen("{pipes["t"]}", "r")); }}'
    lay_out(rig.root, FILES | {"src/a.c": f'#include <stdio.h>\n#include "{pipes["cc"]}"\n{waits}'})
    (rig.root / ".air/build").mkdir()
    rig.script = {"main": [does(call("test"))]}

    for program, command in (("cc", ("run", "--direct", *CHAT, "Test.")), ("t", ("resume",))):
        os.mkfifo(pipes[program])
        process = rig.start(*command)
        with pipes[program].open("w"):  # It opens once the program has, which then waits for input.
            [supervisor] = psutil.Process(process.pid).children()
            family = supervisor.children(recursive=True)
            assert program in [each.name() for each in family]
            supervisor.kill()
            alive = psutil.wait_procs(family, timeout=2)[1]
            assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
        process.communicate()
        pipes[program].unlink()
        pipes[program].touch()


def test_a_rewind_to_either_side_of_a_summary_holds_with_a_true_bookmark_or_a_false_one(rig):
    rig.add_chat_provider()
    rig.script = {"main": lambda _: Reply("Yes."), "compactor": lambda _: Reply("The gist.")}
    rig.run(*CHAT, "One.")
    lengthen(rig, 300)
    session, seen = Project(rig.root).sessions()[0], []
    rig.air("run", "--detach", "-c", "Two.")
    link = Link(Cluster.find(session), "probe")
    link.cluster.attend()
    [(spoke,)] = rig.query("SELECT max(seq) FROM events WHERE type = 'user_spoke'")
    link.follow(spoke, seen.append, live=[])

    def until(kind):
        while kind not in [entry.message.type for entry in seen]:
            link.bus.poll()
        seen.clear()

    def told_after(text, rewind=""):
        if rewind:
            link.bus.call("main", Rewind(job=rewind), Recorded)
        link.bus.call("main", Submit(text=text), Recorded)
        until("job_finished")
        told = rig.requests("main")[-1].text
        return [word for word in ("Two.", "gist.", "Three.", "Four.", "Five.") if word in told]

    def restart():
        kill(rig, "main")
        until("agent_exited")

    until("job_finished")
    folded = Transcript()
    for entry in Journal(session.database).read(Fetch(conversation="main")):
        folded.apply(entry.message)
    assert Bookmark(session.bookmark).load() == folded

    link.bus.call("main", CompactNow(), Done)
    until("epoch_opened")
    assert told_after("Three.") == ["Two.", "gist.", "Three."]
    assert told_after("Four.", rewind="j3") == ["Two.", "gist.", "Four."]
    restart()
    assert told_after("Five.", rewind="j2") == ["Five."]
    assert "It has read 299 times." in (before := rig.requests("main")[-1].text)
    restart()
    assert told_after("Six.") == ["Five."]

    folded.reply = folded.reply.model_copy(update={"position": 9000})  # Ahead of the journal.
    folded.position = 9001
    Bookmark(session.bookmark).advance(folded)
    restart()
    assert told_after("Seven.") == ["Five."] and rig.requests("main")[-1].text.startswith(before)
    link.bus.close()
    link.cluster.stop()
