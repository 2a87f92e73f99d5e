"""The main job through the installed `air`, with every role in a process of its own."""

import subprocess

import pytest

from tests.support import projects
from tests.support.projects import APPROVES, DELEGATES, FIX, REPAIR, call, does, edits, finish
from tests.support.rig import MODELS
from tests.support.standin.model_server import Fault, Reply

REQUEST = "add(2, 3) gives -1.  修一下!"


def roles_of(result):
    return [event["role"] for event in result["events"] if event["type"] == "attempt_started"]


@pytest.mark.parametrize("api", MODELS)
def test_a_repair_is_verified_on_every_api(rig, api):
    projects.lay_out(rig.root, projects.BROKEN | {"AGENTS.md": "Never touch third_party/."})
    rig.add_chat_provider()
    rig.script = REPAIR

    result = rig.run("--model", MODELS[api], REQUEST)

    assert (result["outcome"], result["exit"]) == ("verified", 0)
    assert (result["summary"], result["changed"]) == ("It is mended.", ["src/calc.cpp"])
    assert (result["receipt"]["passed"], result["receipt"]["mended"]) == (1, ["calc_test"])
    assert roles_of(result) == ["executor", "verifier", "reviewer"]
    assert {exchange.request.api for exchange in rig.server.log} == {api}
    assert result["usage"]["requests"] == len(rig.server.log) == 7
    assert result["usage"]["input_tokens"] == sum(e.input_tokens for e in rig.server.log)
    assert set(result["usage"]["roles"]) == {"main", "executor", "reviewer"}
    executor, reviewer = rig.requests("executor"), rig.requests("reviewer")[0]
    for told in (REQUEST, "Never touch third_party/.", "calc.cpp", "CMake", "Git: main, clean"):
        assert told in executor[0].text
    assert "tests/calc_test.cpp:5" in executor[1].results[0]
    assert "+    return a + b;" in reviewer.text and "<receipt>\nverified" in reviewer.text
    assert set(reviewer.tools) == {"read", "glob", "grep", "code", "analyze", "finish"}
    status = subprocess.run(["git", "status", "--short"], cwd=rig.root, capture_output=True)
    assert status.stdout == b" M src/calc.cpp\n"
    # The gate took the executor's last run, which was of the very same tree.
    assert sum(event["type"] == "tests_finished" for event in result["events"]) == 2
    seqs = [seq for (seq,) in rig.query("SELECT seq FROM events ORDER BY seq")]
    assert seqs == list(range(1, len(seqs) + 1))
    assert rig.query("SELECT status FROM tasks") == [("completed",)]
    assert rig.query("SELECT DISTINCT path FROM diagnostics") == [("tests/calc_test.cpp",)]


def test_a_false_claim_meets_the_gate_and_then_the_debugger(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    rig.script = {
        "main": DELEGATES,
        "executor": [does(finish("completed", "All tests pass."))],
        "debugger": [does(*FIX), does(finish("fixed", root_cause="A minus for a plus."))],
        "reviewer": APPROVES,
    }

    result = rig.run(REQUEST)

    assert result["outcome"] == "verified"
    assert roles_of(result) == ["executor", "verifier", "debugger", "verifier", "reviewer"]
    assert "tests/calc_test.cpp:5" in rig.requests("debugger")[0].text
    assert "A minus for a plus." in rig.requests("main")[-1].text


def test_the_outcome_follows_the_gate_whatever_the_models_say(rig):
    projects.lay_out(rig.root, projects.SOUND)
    harm = edits("src/calc.cpp", "a + b", "a * b")
    rig.script = {
        "main": [DELEGATES[0], Reply("Everything is fine.")],
        "executor": [does(call("test")), does(*harm, finish("completed", "All tests pass."))],
        "debugger": [does(finish("escalated"))],
    }

    run = rig.air("run", REQUEST)

    assert run.returncode == 1
    assert "Everything is fine.\n\nfailed\n" in run.stdout
    assert "Tests fail that did not fail before." in run.stdout
    assert "tests/calc_test.cpp:4" in run.stdout
    assert "executor (t1)" in run.stderr and "+    return a * b;" in run.stderr


def test_findings_go_back_to_the_executor(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    finding = {"path": "src/calc.cpp", "line": 2, "problem": "Say why."}

    def review(request):
        good = "// A sum." in request.text
        return does(finish("approved") if good else finish("changes_requested", findings=[finding]))

    rig.script = {
        "main": DELEGATES,
        "executor": [
            does(*FIX, finish("completed"), call("shell", command="touch too-late")),
            does(*edits("src/calc.cpp", "a + b;", "a + b;  // A sum."), finish("completed")),
        ],
        "reviewer": review,
    }

    result = rig.run(REQUEST)

    assert (result["outcome"], result["changed"]) == ("verified", ["src/calc.cpp"])
    assert roles_of(result) == ["executor", "verifier", "reviewer"] * 2
    assert "src/calc.cpp:2: Say why." in rig.requests("executor")[1].text


def test_an_error_that_keeps_coming_back_starts_the_debugger(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    rig.script = {
        "main": DELEGATES,
        "executor": [*[does(call("test"))] * 5, does(finish("completed"))],
        "debugger": [does(*FIX, finish("fixed"))],
        "reviewer": APPROVES,
    }

    result = rig.run(REQUEST)

    assert result["outcome"] == "verified"
    assert roles_of(result) == ["executor", "debugger", "executor", "verifier", "reviewer"]


def test_a_blocked_executor_blocks_the_job(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    rig.script = {"main": DELEGATES, "executor": [does(finish("blocked", "The ABI forbids it."))]}

    result = rig.run(REQUEST)

    assert (result["outcome"], result["exit"]) == ("blocked", 3)
    assert result["problem"] == "The ABI forbids it."


def test_a_worker_that_only_talks_is_nudged_and_then_given_up(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    rig.script = {"main": DELEGATES, "executor": lambda _: Reply("I ran cmake and it passed.")}

    result = rig.run(REQUEST)

    assert result["outcome"] == "failed"
    assert "without calling a tool" in result["problem"]
    assert "called no tool" in rig.requests("executor")[1].text


def test_a_question_is_answered_in_one_call_and_runs_nothing(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    rig.script = {"main": [Reply("It adds.\x1b]0;pwned\x07")]}

    run = rig.air("run", "-", input="What does it do?\r\n")

    assert (run.returncode, run.stdout) == (0, "It adds.\n")
    assert len(rig.server.log) == 1
    assert "edit" not in rig.requests("main")[0].tools
    assert not list(rig.root.glob(".air/build/*"))


def test_bad_calls_get_errors_that_say_how_to_mend_them(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    cut = Reply(calls=[call("write", path="a.cpp", content="int a;" * 50)], truncated=True)
    bad = does(call("bash", command="ls"), call("read", file="x"))
    rig.script = {"main": [bad, cut, Reply("Sorry.")]}

    result = rig.run("--direct", "Go.")

    assert result["outcome"] == "answered"
    unknown, misspelt = rig.requests("main")[1].results
    assert "no tool 'bash'" in unknown and "shell" in unknown
    assert "read(path, offset?, limit?)" in misspelt
    assert not (rig.root / "a.cpp").exists()


def test_the_first_request_is_lean_and_later_ones_hit_the_cache(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    steps = [does(call("shell", command=f"echo {number}")) for number in range(30)]
    rig.script = {"main": [*steps, Reply("Done.")]}

    assert rig.run("--direct", "Go.")["outcome"] == "answered"

    assert rig.server.log[0].input_tokens <= 2100
    later = rig.server.log[1:]
    assert sum(e.cached_tokens for e in later) > 0.9 * sum(e.input_tokens for e in later)


def test_a_session_goes_on_with_another_provider_and_mode(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    rig.script = {"main": [does(call("read", path="src/calc.cpp")), *[Reply("Seen.")] * 3]}

    first = rig.run("Look.")
    second = rig.run("-c", "--direct", "--model", MODELS["responses"], "Again.")
    third = rig.run("-c", "And again.")

    assert first["session"] == second["session"] == third["session"]
    last = rig.requests("main")[-1]
    assert last.api == "responses" and "edit" in last.tools and "a - b" in last.text
    assert rig.query("SELECT epoch FROM epochs") == [(0,), (1,)]
    assert [(s["status"], s["title"], s["jobs"]) for s in rig.listing("sessions")] == [
        ("answered", "Look.", 3)
    ]


def test_passing_faults_are_retried_in_sight(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    answers = iter([Fault("rate_limit", 0.01), Fault("empty"), Fault("disconnect"), Reply("Hi.")])
    rig.script = {"main": lambda _: next(answers)}

    run = rig.air("run", "Hello.")

    assert (run.returncode, run.stdout) == (0, "Hi.\n")
    assert run.stderr.count("Try ") == 3


@pytest.mark.parametrize("role", ["main", "executor"])
def test_a_fatal_fault_ends_the_run_at_once(rig, role):
    projects.lay_out(rig.root, projects.BROKEN)
    rig.script = {"main": DELEGATES} | {role: lambda _: Fault("auth")}

    run = rig.air("run", "Hello.")

    assert run.returncode == 1
    assert "ANTHROPIC_API_KEY" in run.stderr and "Traceback" not in run.stderr
    assert rig.server.log[-1].request.role == role and len(rig.requests(role)) == 1
