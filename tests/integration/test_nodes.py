"""Workers on other machines, through the installed `air`."""

import signal

import psutil

from tests.support import projects
from tests.support.nodes import add_nodes, pid_on
from tests.support.projects import APPROVES, DELEGATES, FIX, call, does, edits, finish, lay_out
from tests.support.rig import Gatepost, events_until
from tests.support.standin.model_server import Reply
from tests.support.team import modules, part, plans, team


def nodes_of(result):
    started = (event for event in result["events"] if event["type"] == "attempt_started")
    return [(event["role"], event["node"]) for event in started]


def test_a_repair_is_made_on_a_node_that_has_no_key_and_comes_home(rig):
    lay_out(rig.root, projects.SOUND | {".gitignore": "*.gen\n", "AGENTS.md": "Mind the gap."})
    (rig.root / "src/calc.cpp").write_text(projects.SOURCE)  # Not committed.
    home = add_nodes(rig, "big")["big"]
    look = call("shell", command="git status --short; pwd; touch made.txt")
    held = Gatepost(does(*FIX, call("write", path="x.gen", content="x"), look))
    rig.script = {
        "main": DELEGATES,
        "executor": [does(call("test")), held, does(call("test")), does(finish("completed"))],
        "reviewer": APPROVES,
    }

    run = rig.start("run", "--json", "--on", "big", "Mend add.")
    held.wait()
    assert psutil.Process(pid_on(rig, "big", "executor")).environ()["AIR_HOME"] == str(home)
    held.opened.set()
    result = rig.result_of(run)

    assert (result["outcome"], result["receipt"]["node"]) == ("verified", "big")
    assert result["changed"] == ["made.txt", "src/calc.cpp", "x.gen"]
    assert nodes_of(result) == [(role, "big") for role in ("executor", "verifier", "reviewer")]
    first, tested, looked = rig.requests("executor")[:3]
    assert "Mind the gap." in first.text and "tests/calc_test.cpp:5" in tested.results[0]
    assert looked.results[-1].startswith(f"M src/calc.cpp\n{home}", 1)
    assert not list(rig.root.glob(".air/build/*"))
    assert rig.air("undo").returncode == 0
    assert (rig.root / "src/calc.cpp").read_text() == projects.SOURCE

    red = rig.air("test", "--on", "big")
    assert red.returncode == 1 and "tests/calc_test.cpp:5" in red.stdout
    assert [tree.name for tree in home.glob("workspaces/*/[0-9]*/*/.air/build")] == ["build"]
    assert len(rig.listing("sessions")) == 1


def test_a_node_that_cannot_be_started_is_an_error_with_its_cure(rig):
    lay_out(rig.root, projects.BROKEN)
    rig.script = {"main": DELEGATES}
    add_nodes(rig, "old", wrapper=["sh", "-c", "echo Welcome; echo air-node 0.0; cat"])
    old, unknown = rig.run("--on", "old", "Go."), rig.air("run", "--on", "other", "Go.")
    add_nodes(rig, "bare", air="/nowhere/air")
    bare = rig.air("build", "--on", "bare")

    assert old["outcome"] == "failed" and "another version" in old["problem"]
    assert "air node install old" in old["problem"] and not rig.requests("executor")
    assert unknown.returncode == 2 and "no node `other`" in unknown.stderr
    assert bare.returncode == 1 and "air node install bare" in bare.stderr


def test_a_broken_link_is_mended_and_a_lost_nodes_task_moves_with_its_work(rig):
    lay_out(rig.root, projects.BROKEN)
    add_nodes(rig, "big", patience=4)
    comment = edits("src/calc.cpp", "a + b;", "a + b;  // Sum.")
    cut, lost = Gatepost(does(call("test"))), Gatepost(does(*comment))
    rig.script = {
        "main": DELEGATES,
        "executor": [does(*FIX), cut, lost, does(*comment), does(finish("completed"))],
        "reviewer": APPROVES,
    }

    run = rig.start("run", "--json", "--on", "big", "Mend add.")
    cut.wait()
    psutil.Process(pid_on(rig, "big", "supervisor")).parent().kill()
    cut.opened.set()
    lost.wait()
    frozen = psutil.Process(pid_on(rig, "big", "supervisor")).parent()
    frozen.send_signal(signal.SIGSTOP)
    assert "is lost" in events_until(run, "node_lost")["reason"]
    lost.opened.set()
    result = rig.result_of(run)

    assert (result["outcome"], result["receipt"]["node"]) == ("verified", "")
    assert (rig.root / "src/calc.cpp").read_text().count("a + b;  // Sum.") == 1
    requests = rig.requests("executor")
    assert len(requests) == 5 and "1 test passed" in requests[2].results[0]
    assert ["was lost" in request.text for request in requests] == [False] * 3 + [True] * 2


def test_a_plan_is_spread_over_the_nodes(rig):
    lay_out(rig.root, modules("ab"))
    add_nodes(rig, "one", "two")

    def plan(request):
        while len({row["node"] for row in rig.listing("ps")}) < 3:
            pass
        return plans(part("a"), part("b"))

    rig.script = team(plan)

    result = rig.run("--on", "all", "Mend both.")

    assert (result["outcome"], result["receipt"]["passed"]) == ("verified", 2)
    assert {node for role, node in nodes_of(result) if role == "executor"} == {"one", "two"}


def test_the_users_own_edit_meanwhile_is_a_conflict_that_the_worker_settles(rig):
    lay_out(rig.root, {"a.txt": "old\n"})
    add_nodes(rig, "big")

    def meanwhile(request):
        (rig.root / "a.txt").write_text("mine\n")
        return does(*edits("a.txt", "old", "theirs"), finish("completed"))

    def settle(request):
        at_home.append((rig.root / "a.txt").read_text())
        return does(call("read", path="a.txt"), call("write", path="a.txt", content="both\n"))

    at_home, done = [], does(finish("completed"))
    replies = [meanwhile, done, settle, done]
    rig.script = {"main": DELEGATES, "executor": replies, "reviewer": APPROVES}

    assert rig.run("--on", "big", "Change it.")["outcome"] == "unverified"

    assert "conflict markers" in rig.requests("executor")[1].results[-1]
    assert at_home == ["mine\n"], "markers that are not settled stay on the node"
    assert "mine" in rig.requests("executor")[3].results[0]
    assert (rig.root / "a.txt").read_text() == "both\n"


def test_an_ignored_file_of_the_users_is_neither_overwritten_nor_shown_to_the_node(rig):
    lay_out(rig.root, {".gitignore": "local.txt\n", "a.txt": "old\n"})
    (rig.root / "local.txt").write_text("only at home\n")
    homes, done = add_nodes(rig, "big"), does(finish("completed"))
    writes = does(
        call("write", path="local.txt", content="theirs\n"), *edits("a.txt", "old", "new")
    )
    rig.script = {"main": DELEGATES, "executor": [writes, done, done], "reviewer": APPROVES}

    assert rig.run("--on", "big", "Change it.")["changed"] == ["a.txt"]

    assert "local.txt" in rig.requests("executor")[2].results[0]
    assert (rig.root / "local.txt").read_text() == "only at home\n"
    assert not list(homes["big"].rglob("local.txt"))


def test_direct_mode_builds_on_the_node_too(rig):
    lay_out(rig.root, projects.BROKEN)
    add_nodes(rig, "big")
    rig.script = {"main": [does(*FIX, call("test")), Reply("Mended.")]}

    result = rig.run("--direct", "--on", "big", "Mend add.")

    assert (result["outcome"], result["receipt"]["node"]) == ("verified", "big")
    assert not list(rig.root.glob(".air/build/*"))
