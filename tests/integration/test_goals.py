"""A goal's way through the installed air."""

import contextlib

import psutil

from persistence.history.kept_trees import kept_trees
from persistence.history.snapshots import Snapshots
from persistence.layout import GOALS, Project
from tests.integration.test_tui import say
from tests.support import projects, team
from tests.support.programs import needs
from tests.support.projects import call, does, edits, finish
from tests.support.rig import Gatepost
from tests.support.standin.model_server import Fault, Reply

DELEGATE = does(call("delegate", goal="Mend a.", scope="task"))
DONE = does(call("goal", op="done"))
CREW = {
    "executor": [does(*edits("src/a.c", "0", "1"), finish("completed"))],
    "reviewer": projects.APPROVES,
}


def test_a_goal_outlives_a_red_gate_a_rejection_and_a_kill(rig):
    projects.lay_out(rig.root, team.modules(["a"]))
    post = Gatepost(DONE)
    unmet = [{"criterion": "It is one.", "met": False, "evidence": "Not shown."}]
    verdicts = iter([does(finish("verified", criteria=unmet)), does(finish("verified"))])
    rig.script = CREW | {
        "main": [does(call("goal", op="complete")), DONE, DELEGATE, DONE, post, Reply("Met.")],
        "verifier": [does(call("test")), lambda _: next(verdicts)],
    }

    process = rig.start("run", "--goal", "--criterion", "It is one.", "Mend a.")
    post.wait()
    for each in rig.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait()
    post.opened.set()
    result = rig.result_of(rig.start("resume", "--json"))

    assert (result["outcome"], result["changed"]) == ("verified", ["src/a.c"])
    told = rig.requests("main")[-1].text
    assert "Only the verifier" in told and "failing: a" in told and "NOT met: It is one." in told
    assert len(rig.requests("verifier")) == 4  # None on the red gate.
    assert "- It is one." in rig.requests("executor")[0].text
    assert not any("NOT met" in request.text for request in rig.requests("verifier"))
    (goal,) = rig.listing("goal")
    assert (goal["status"], goal["continuations"]) == ("complete", 2)
    record = (rig.root / goal["record"]).read_text()
    assert "(completed): Mend a." in record and "## Outcome\n\ncomplete" in record


def test_a_pause_says_why_and_a_new_session_goes_on_from_the_same_start(rig):
    projects.lay_out(rig.root, team.modules(["a"]))
    blocked = does(call("goal", op="blocked", reason="Which port?"))
    rig.script = CREW | {"main": [DELEGATE, blocked, Reply("Tell me the port.")]}

    first = rig.run("--goal", "Mend a.")
    assert (first["outcome"], first["exit"]) == ("blocked", 3)
    assert "Which port?" in first["problem"] and "air goal resume" in first["problem"]

    record = rig.root / rig.listing("goal")[0]["record"]
    record.write_text(record.read_text().replace("criteria\n", "criteria\n\n- Uses 80.\n"))
    assert rig.air("goal", "edit", "--budget", "$9").returncode == 0
    rig.script = {"main": [DONE, Reply("Met.")], "verifier": [does(finish("verified"))]}
    second = rig.result_of(rig.start("goal", "resume", "--new", "--json", "Port 80."))

    assert second["outcome"] == "verified" and second["session"] != first["session"]
    assert second["receipt"]["start_tree"] == first["receipt"]["start_tree"]
    assert "Tell me the port." in rig.requests("main")[-1].text
    assert "Uses 80." in rig.requests("verifier")[0].text
    assert "complete" in rig.air("goal", "pause").stderr
    assert not kept_trees(Project(rig.root))


def test_only_a_verdict_on_the_final_tree_and_a_known_start_completes_a_goal(rig):
    projects.lay_out(rig.root, team.modules(["a"]))
    rig.script = CREW | {"main": [DELEGATE, Fault("auth")]}
    refused = rig.run("--goal", "--flow", "Mend a.")
    assert (refused["outcome"], refused["receipt"]["verdict"]) == ("failed", "verified")

    Snapshots(Project(rig.root)).git(
        "update-ref", "-d", f"refs/trees/{refused['receipt']['start_tree']}"
    )
    (record,) = (file for file in rig.root.glob(f"{GOALS}/*.md") if "handoff" not in file.name)
    rig.script = {"main": [DONE, Reply("Met.")], "verifier": lambda _: does(finish("verified"))}
    lost = rig.result_of(rig.start("goal", "resume", "--record", str(record), "--json"))
    assert lost["outcome"] == "blocked" and "no longer stored" in lost["problem"]

    def meddle(_):
        (rig.root / "notes.txt").write_text("Later.\n")
        return Reply("Met.")

    rig.script["main"] = [DONE, Reply("Met."), DONE, meddle, DONE, Reply("Met.")]
    assert rig.result_of(rig.start("goal", "resume", "--json"))["outcome"] == "verified"
    assert len(rig.requests("verifier")) == 3


def test_the_budget_and_the_cap_pause_a_goal(rig):
    projects.lay_out(rig.root, {"a.txt": "a\n"})
    rig.script = {"main": [does(call("glob", pattern="*")), *[Reply("Nearly.")] * 51]}

    starved = rig.run("--goal", "--budget", "1", "Go.")
    assert starved["outcome"] == "blocked" and "budget is spent" in starved["problem"]

    capped = rig.result_of(rig.start("goal", "resume", "--budget", "$50", "--json"))
    assert capped["outcome"] == "blocked" and "50 times" in capped["problem"]
    assert len(rig.requests("main")) == 52
    assert "cancelled" in rig.air("goal", "cancel").stdout


@needs("tmux")
def test_in_the_tui_a_summary_becomes_the_handoff_and_a_pause_holds(rig):
    projects.lay_out(rig.root, {"a.txt": "a\n"})
    first, last = Gatepost(Reply("Nearly.")), Gatepost(DELEGATE)

    def main(request):
        handoffs = [file.read_text() for file in rig.root.glob(f"{GOALS}/*.handoff.md")]
        if "Start nothing" in request.text or len(rig.requests("main")) <= 3:
            return Reply("Here it stands.")
        return last(request) if any("The gist." in text for text in handoffs) else first(request)

    rig.script = {"main": main, "compactor": lambda _: Reply("The gist.")}

    with rig.terminal(size=(140, 40)) as terminal:
        terminal.wait_for("/help")
        say(terminal, "/goal Write it all.")
        first.wait()
        say(terminal, "/compact")
        terminal.wait_for(lambda _: rig.query("SELECT 1 FROM events WHERE type = 'summarised'"))
        first.opened.set()
        last.wait()
        say(terminal, "/goal pause")
        terminal.wait_for("You paused it.")
        last.opened.set()
        terminal.wait_for("blocked")
        assert not rig.requests("executor") and "<objective>" in rig.requests("main")[-1].text
        say(terminal, "/quit")
        terminal.wait_exit()
