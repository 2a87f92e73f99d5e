"""The stages, through the installed `air run`."""

import subprocess

from tests.support.projects import call, does, finish, lay_out
from tests.support.standin.model_server import Reply
from tests.support.team import mends, modules, part, plans

PRD = call("prd", title="One value", objective="Return one.", criteria=["value() is 1"])


def told(rig, role):
    return "".join(str(request.body) for request in rig.requests(role))


def test_a_feature_goes_from_its_prd_to_its_review_one_stage_at_a_time(rig):
    lay_out(rig.root, modules(["a"]))
    record = call("write", path=".air/shared/plan/docs/adr-0001-one.md", content="One.\n")
    rig.script = {
        "main": [does(PRD), Reply("Is it right?"), does(PRD), *[Reply("Done.")] * 6],
        "architect": [does(record, finish("approved", "It returns a constant."))],
        "scheduler": [plans(part("a"))],
        "executor": mends,
        "reviewer": lambda _: does(finish("approved")),
    }
    asked = rig.run("/requirements  It should be one.")
    assert (asked["outcome"], asked["changed"]) == ("blocked", [])
    confirmed = rig.run("-c", "--yes", "Yes.")
    assert (confirmed["outcome"], confirmed["exit"]) == ("documented", 0)
    assert "1. value() is 1" in (rig.root / ".air/shared/plan/prd/one-value.md").read_text()

    assert rig.run("-c", "--yes", "/design")["outcome"] == "documented"
    assert not rig.requests("scheduler")
    assert rig.run("-c", "/tasks")["outcome"] == "answered"
    assert not rig.requests("executor")
    assert rig.run("-c", "/code")["outcome"] == "verified"
    assert len(rig.requests("architect")) == len(rig.requests("scheduler")) == 1
    author = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *author, "commit", "-qam", "One"], cwd=rig.root, check=True)
    reviewed = rig.run("-c", "/review")
    assert "+    return 1;" in rig.requests("reviewer")[-1].text
    assert reviewed["outcome"] == "answered"

    (*_, ticked) = (event for event in reviewed["events"] if event["type"] == "goal_edited")
    assert ticked["change"]["done"] == ["requirements", "design", "tasks", "code", "review"]

    marks = {
        "architect": "real alternative",
        "scheduler": "vertical slices",
        "executor": "Red: write a test",
        "reviewer": "two axes",
    }
    for role in marks:
        assert [other for other, mark in marks.items() if mark in told(rig, role)] == [role]
        assert "value() is 1" in told(rig, role)
    assert "It returns a constant." in told(rig, "executor")


def test_flow_sends_research_down_a_light_path(rig):
    lay_out(rig.root, modules(["a"]))
    notes = call("write", path="docs/research/a.md", content="It is 0.\n")
    rig.script = {
        "main": [does(call("delegate", goal="Look.", specialist="researcher")), Reply("It is 0.")],
        "researcher": [does(notes, finish("completed"))],
    }
    result = rig.run("--flow", "Find out what it returns.")
    assert (result["outcome"], result["changed"]) == ("documented", ["docs/research/a.md"])
    assert "hotfix" in told(rig, "main") and "<method>" not in told(rig, "researcher")


def test_a_release_runs_no_command_unasked_even_when_trusted(rig):
    lay_out(rig.root, modules(["a"]))
    rig.script = {"main": [does(call("shell", command="git tag v1")), Reply("I may not.")]}
    result = rig.run("--yes", "--permissions", "trusted", "/release 1")
    assert result["outcome"] == "blocked"
    assert subprocess.check_output(["git", "tag"], cwd=rig.root) == b""


def test_setup_leaves_the_rest_of_agents_md_alone(rig):
    own = b"# Caf\xe9\r\nOur rules."
    lay_out(rig.root, {"AGENTS.md": own})
    items = [{"name": "Test", "value": "ctest"}]
    rig.script = {"main": [does(call("profile", items=items)), Reply("Recorded.")]}
    assert rig.run("--yes", "/setup")["outcome"] == "documented"
    written = (rig.root / "AGENTS.md").read_bytes()
    assert written.startswith(own) and b"- **Test**: ctest\r\n" in written
