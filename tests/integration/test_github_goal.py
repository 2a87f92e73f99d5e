"""Whole goals on GitHub, through the installed air."""

import os
import signal
import threading

import pytest

from tests.support.programs import needs
from tests.support.projects import call, does, edits, finish, lay_out
from tests.support.rig import WAIT_SECONDS
from tests.support.standin.github import TOKEN, git
from tests.support.standin.model_server import Reply
from tests.support.team import SOURCE, modules, part, plans, team

pytestmark = needs("gh", "cmake")
RED = "/home/runner/work/calc/calc/src/a.c:2:12: error: a magic number"


@pytest.fixture
def hosted(rig, github):
    lay_out(rig.root, modules("a"))
    github.host(rig.root)
    rig.env |= github.env
    (rig.home / "config.yaml").write_text("tracker: github\nworkers: 1\n")
    rig.script = team(plans(part("a"))) | {"verifier": [does(finish("verified"))]}
    return rig


def test_an_issue_is_carried_through_red_ci_and_a_kill(hosted, github):
    github.add_issue("Mend a", "It returns nought.\n\n## Acceptance criteria\n- One\n", login="eve")
    (hosted.root / "notes.txt").write_text("mine")
    github.ci = lambda sha: {"lint": "" if "Why" in github.git("show", f"{sha}:src/a.c") else RED}
    hosted.script["main"][1:] = [does(call("goal", op="done")), Reply("Mended.")]
    prying = [call("shell", command=command) for command in ("env", "gh pr merge 3")]
    hosted.script["executor"] = [
        does(*prying, *edits("src/a.c", "0", "1"), finish("completed")),
        does(*edits("src/a.c", "1;", "1; // Why."), finish("completed")),
    ]
    github.after["create_pull"] = lambda: os.kill(hosted.pid_of("merger"), signal.SIGKILL)

    def meanwhile():
        github.issues[1]["body"] += "- Added later\n"
        (hosted.root / "notes.txt").write_text("mine, and changed")

    github.after["merge"] = meanwhile

    result = hosted.run("--goal", "#1")

    assert result["outcome"] == "verified", result["summary"]
    assert [issue["state"] for issue in github.issues.values()] == ["closed"] * 3
    assert (github.children, list(github.pulls)) == ({1: [2]}, [3])
    assert github.git("diff", "--name-only", "main~", "main") == "src/a.c"
    assert [r["commit_id"] for r in github.reviews[3]] == [github.pulls[3]["head"]["sha"]]
    assert git(hosted.root, "rev-parse", "HEAD").strip() == github.git("rev-parse", "main")
    assert git(hosted.root, "status", "--short") == "?? notes.txt\n"
    told = str(hosted.requests("executor")[-1].body)
    assert "src/a.c:2: a magic number" in told
    assert "No worker may push" in told
    assert TOKEN not in told and "GH_TOKEN" not in told
    judged = str(hosted.requests("verifier")[0].body)
    assert "Added later" in judged and "third party" in judged
    assert "Not published: the verifier judged notes.txt as" in github.comments[1][0]["body"]
    assert result["summary"].startswith("Mended.\n\nNot published")
    assert "third party" in str(hosted.requests("main")[0].body)
    assert not hosted.query(
        "SELECT * FROM events WHERE type = 'user_spoke' AND body LIKE '%nought%'"
    )


def test_waiting_for_ci_can_be_interrupted(hosted, github):
    hosted.script |= team(scope="task")
    hosted.script["executor"] = [does(*edits("src/a.c", "0", "1"), finish("completed"))]
    github.ci, waiting = lambda _: {"build": None}, threading.Event()
    github.after["check_runs"] = waiting.set

    process = hosted.start("run", "--json", "--goal", "Mend a.")
    assert waiting.wait(WAIT_SECONDS)
    process.send_signal(signal.SIGINT)

    assert hosted.result_of(process)["outcome"] == "interrupted"
    assert [issue["state"] for issue in github.issues.values()] == ["open"] * 3
    assert (hosted.root / "src/a.c").read_text() == SOURCE


def test_nothing_starts_unless_gh_is_logged_in(hosted, github):
    del hosted.env["GH_TOKEN"], hosted.env["GH_ENTERPRISE_TOKEN"]
    done = hosted.air("run", "--goal", "Mend a.")
    assert (done.returncode, hosted.server.log) == (2, [])
    assert "gh auth login" in done.stderr
