"""Plans and designs through the installed `air`."""

import threading

from tests.support.projects import call, does, edits, finish, lay_out
from tests.support.rig import WAIT_SECONDS, Gatepost, events_until
from tests.support.standin.model_server import Reply
from tests.support.team import mends, module_of, modules, part, plans, team

ADR = ".air/shared/plan/docs/adr-0001-value.md"


def attempts(result):
    started = (event for event in result["events"] if event["type"] == "attempt_started")
    return [(event["task"], event["purpose"] or event["role"]) for event in started]


def test_an_invalid_plan_goes_back_and_four_writers_then_work_at_once(rig):
    lay_out(rig.root, modules("abcd"))
    together = threading.Barrier(4, timeout=WAIT_SECONDS)
    rig.script = team(
        plans(part("a", depends_on=["b"]), part("b", depends_on=["a", "z"])),
        plans(part("a", write_area=["../other"])),
        plans(*(part(name, tests=f"^{name}$", acceptance=["It gives 1."]) for name in "abcd")),
    ) | {"executor": lambda request: (together.wait(), mends(request))[1]}

    result = rig.run("Mend all four.")

    assert (result["outcome"], result["receipt"]["passed"]) == ("verified", 4)
    assert result["changed"] == [f"src/{name}.c" for name in "abcd"]
    cyclic, outside = (request.results[0] for request in rig.requests("scheduler")[1:])
    assert "cycle: a -> b -> a" in cyclic and "unknown id z" in cyclic
    assert "outside the project" in outside
    for told in ("Mend all four.", "It gives 1.", "Write area: src/"):
        assert all(told in request.text for request in rig.requests("executor"))
    assert attempts(result)[-2:] == [("t1", "verifier"), ("t1", "final")]


def test_a_command_spoils_the_test_run_of_its_own_worktree_only(rig):
    lay_out(rig.root, modules("ab"))
    tested, ran = (threading.Barrier(2, timeout=WAIT_SECONDS) for _ in range(2))

    def mend(request):
        name = module_of(request)
        turn = sum(each.task == request.task for each in rig.requests("executor"))
        if turn == 1:
            return does(*edits(f"src/{name}.c", "0", "1"), call("test", filter=name))
        if turn == 2:
            tested.wait()
            return does(call("shell", command="true") if name == "a" else call("glob", pattern="*"))
        ran.wait()
        return does(finish("completed"))

    rig.script = team(plans(part("a", tests="a"), part("b", tests="b"))) | {"executor": mend}

    events = rig.run("Mend both.")["events"]

    runs = [event["result"]["filter"] for event in events if event["type"] == "tests_finished"]
    assert (runs.count("a"), runs.count("b")) == (2, 1)


def test_parts_may_each_mend_a_share_of_a_broken_build(rig):
    lay_out(
        rig.root, modules("ab") | {f"src/{n}.c": f"int value() {{ return {n}0; }}" for n in "ab"}
    )
    (rig.home / "config.yaml").write_text("workers: 1\n")

    def mend(request):
        path = f"src/{module_of(request)}.c"
        written = call("write", path=path, content="int value() { return 1; }")
        return does(call("read", path=path), written, finish("completed"))

    rig.script = team(plans(part("a"), part("b"))) | {"executor": mend}

    assert rig.run("Mend both.")["outcome"] == "verified"
    assert not rig.requests("debugger")


def test_a_design_is_written_confirmed_and_reviewed_phase_by_phase(rig):
    lay_out(rig.root, modules("ab"))
    design = does(
        call("write", path=ADR, content="value gives 1.\n"),
        call("write", path="src/new.h", content="int value(void);\n"),
        call("write", path="docs/CMakeLists.txt", content="return()\n"),
        call("write", path="docs/conf.py", content="pass\n"),
        finish("approved", "value() will give 1."),
    )
    rig.script = team(plans(part("a"), part("b", depends_on=["a"])), scope="architecture")
    rig.script["architect"] = [design, does(finish("approved")), does(finish("approved"))]

    alone = rig.run("Change value.")
    assert (alone["outcome"], alone["changed"]) == ("blocked", [ADR])
    assert "--yes" in alone["problem"] and not rig.requests("scheduler")
    result = rig.run("--permissions", "trusted", "Change value.")

    assert result["outcome"] == "verified" and not (rig.root / "src/new.h").exists()
    own = [what for task, what in attempts(result) if task == "t1"]
    assert own == ["design", "planner", "phase", "verifier", "final"]
    assert attempts(result).index(("t1", "phase")) < attempts(result).index(("t1.b", "executor"))
    assert all("value() will give 1." in request.text for request in rig.requests("executor"))


def test_a_change_of_mind_revises_the_graph_and_keeps_finished_work(rig):
    lay_out(rig.root, modules("abc"))
    (rig.home / "config.yaml").write_text("workers: 1\n")
    held = Gatepost(does(call("shell", command="sleep 600")))
    rig.script = team(
        plans(part("a"), part("x"), part("b")),
        plans(part("a", goal="Otherwise."), part("b"), part("c")),
        plans(part("b"), part("c", depends_on=["a"])),
    )
    steer = call("steer", guidance="c, not x.", level="possible_design")
    rig.script["main"][1:1] = [does(steer)]
    rig.script["executor"] = lambda r: held(r) if module_of(r) == "x" else mends(r)

    first = rig.start("run", "--json", "Mend a, x and b.")
    held.wait()
    second = rig.start("run", "--json", "-c", "I meant c, not x.")
    events_until(second, "task_steered")
    held.opened.set()
    result = rig.result_of(first)

    assert (result["outcome"], rig.result_of(second)["outcome"]) == ("verified", "verified")
    assert [module_of(request) for request in rig.requests("executor")] == list("axbc")
    assert "I meant c, not x." in rig.requests("executor")[-1].text
    assert "a is complete" in rig.requests("scheduler")[2].results[0]
    assert dict(rig.query("SELECT id, status FROM tasks"))["t1.x"] == "cancelled"
    assert ("t1", "impact") in attempts(result)


def test_a_change_of_design_takes_a_single_task_to_the_architect(rig):
    lay_out(rig.root, modules("a"))
    held = Gatepost(Reply("Too late."))
    rig.script = team(plans(part("a")), scope="task")
    rig.script["main"][1:1] = [does(call("steer", guidance="A new API.", level="design"))]
    rig.script["executor"] = lambda r: held(r) if r.task == "t1" else mends(r)

    first = rig.start("run", "--json", "--yes", "Mend a.")
    held.wait()
    second = rig.run("-c", "Make it a new API.")
    held.opened.set()

    assert (rig.result_of(first)["outcome"], second["outcome"]) == ("verified", "verified")
    assert "Make it a new API." in rig.requests("architect")[0].text
