"""What keeps a job from running away: loops, time, tiers and the budget."""

from tests.support import projects
from tests.support.projects import APPROVES, DELEGATES, FIX, call, does, edits, finish
from tests.support.standin.model_server import Reply

NOTES = {"a.txt": "a\n", "b.txt": "b\n"}
TIERS = "deep: anthropic/claude-opus-5-6\ndefault: anthropic/claude-sonnet-5-6\n"
GIVES_UP = does(finish("blocked", "I stop."))


def depths(rig, role):
    return "".join("D" if "opus" in request.model else "-" for request in rig.requests(role))


def test_circles_draw_a_nudge_then_a_fresh_look_then_the_end(rig):
    projects.lay_out(rig.root, NOTES)
    (rig.home / "models.yaml").write_text(TIERS)
    rig.script = {
        "main": DELEGATES,
        "executor": lambda request: does(call("read", path=list(NOTES)[request.step % 2])),
    }

    result = rig.run("Go.")

    assert result["outcome"] == "failed" and "same calls" in result["problem"]
    assert depths(rig, "executor") == "-" * 10 + "D" * 10
    nudged = ["3 times in a row" in request.text for request in rig.requests("executor")[:10]]
    assert nudged.index(True) == 6
    assert "same calls" in rig.requests("executor")[10].text
    assert "same calls" in rig.requests("main")[-1].text


def test_main_is_stopped_too_but_not_for_honest_repetition(rig):
    projects.lay_out(rig.root, {"a.txt": "0\n"})
    honest = [does(*edits("a.txt", str(n), str(n + 1))) for n in range(30)]
    rig.script = {"main": [*honest, *[does(call("glob", pattern="*"))] * 9]}

    result = rig.run("--direct", "Count.")

    assert result["outcome"] == "failed" and "same calls" in result["problem"]
    assert len(rig.requests("main")) == 35 and (rig.root / "a.txt").read_text() == "30\n"


def test_work_moves_to_the_deep_tier_for_each_of_its_reasons(rig):
    projects.lay_out(rig.root, NOTES)
    (rig.home / "models.yaml").write_text(TIERS)
    miss = does(*edits("a.txt", "absent", "x"))
    files = [does(call("write", path=f"{n}.txt", content="x")) for n in range(4)]
    doubt = does(call("ask_for", need="deeper_model", reason="Unsure."))

    for replies, expected in (([miss, miss], "--D"), (files, "----D"), ([doubt], "-D")):
        rig.server.log.clear()
        rig.script = {"main": DELEGATES, "executor": [*replies, GIVES_UP]}
        run = rig.air("run", "Go.")
        assert (depths(rig, "executor"), depths(rig, "main")) == (expected, "--")
        assert "works with anthropic/claude-opus-5-6, as" in run.stderr

    rig.server.log.clear()
    rig.run("Think hard, then go.")
    assert (depths(rig, "executor"), depths(rig, "main")) == ("DD", "DD")


def test_a_soft_limit_warns_and_can_be_extended_and_a_hard_one_kills(rig):
    projects.lay_out(rig.root, NOTES)
    (rig.home / "config.yaml").write_text("minutes: 0.05\n")

    def dawdle(request):
        if "You have 0.05 minutes more" in request.text:
            return does(call("shell", command="sleep 600", timeout=900))
        if "call `ask_for`" in request.text:
            return does(call("ask_for", need="time", reason="Nearly there."))
        return does(call("shell", command=f"sleep 0.3; echo {request.step}"))

    rig.script = {"main": DELEGATES, "executor": dawdle}

    result = rig.run("Go.")

    assert result["outcome"] == "failed" and "after 0.15 minutes" in result["problem"]
    assert [e["reason"] for e in result["events"] if e["type"] == "time_extended"] == [
        "Nearly there."
    ]
    assert any("has used its 0.05 minutes" in e.get("text", "") for e in result["events"])


def test_the_clock_stands_still_during_a_build(rig):
    settings = '{"build": {"command": "sleep 7", "test": "true"}}'
    projects.lay_out(rig.root, {".air/shared/project.json": settings})
    (rig.home / "config.yaml").write_text("minutes: 0.05\n")
    rig.script = {"main": DELEGATES, "executor": [does(call("build")), GIVES_UP]}

    assert rig.run("Go.")["problem"] == "I stop."


def test_a_spent_budget_pauses_the_job_until_it_is_given_more(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    executor = [does(*FIX), does(finish("completed"))]
    rig.script = {"main": DELEGATES, "executor": executor, "reviewer": APPROVES}

    paused = rig.run("--budget", "2000", "Mend it.")
    again = rig.result_of(rig.start("resume", "--json"))
    assert len(rig.server.log) == 2
    more = rig.result_of(rig.start("resume", "--json", "--budget", "1"))
    assert len(rig.server.log) == 3
    done = rig.result_of(rig.start("resume", "--json", "--budget", "$5"))

    assert [(run["outcome"], run["exit"]) for run in (paused, again, more)] == [("blocked", 3)] * 3
    assert "--budget" in paused["problem"] and paused["changed"] == ["src/calc.cpp"]
    assert (done["outcome"], done["usage"]["requests"]) == ("verified", 5)


def test_a_message_resumes_a_paused_job(rig):
    rig.script = {"main": [does(call("glob", pattern="*")), *[Reply("Nothing.")] * 2]}

    paused, done = rig.run("--budget", "1", "Look."), rig.run("-c", "Go on.")

    assert (paused["outcome"], done["outcome"]) == ("blocked", "answered")
    assert "Go on." in rig.requests("main")[-1].text
