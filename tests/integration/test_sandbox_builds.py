"""A build that downloads, from a server of the test's own outside the sandbox."""

import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.support import projects
from tests.support.projects import SOUND, call, does
from tests.support.standin.model_server import Reply
from tools.sandbox.runners import sandbox_problem
from ui.tui.dialogs import QUIET_SECONDS

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason=f"needs bwrap: {sandbox_problem()}")
DOWNLOAD = """
file(DOWNLOAD http://127.0.0.1:%d/ ${CMAKE_BINARY_DIR}/got STATUS status)
if(NOT status MATCHES "^0;")
  message(FATAL_ERROR "${status}")
endif()
"""


@pytest.fixture
def downloads(rig):
    handler = partial(SimpleHTTPRequestHandler, directory=rig.root)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        cmake = projects.CMAKE + DOWNLOAD % server.server_port
        projects.lay_out(rig.root, SOUND | {"CMakeLists.txt": cmake})
        yield
        server.shutdown()


def test_air_build_names_the_grant_or_asks_on_a_terminal(rig, downloads):
    run = rig.air("build")
    assert run.returncode == 1 and "denied the network" in run.stdout

    with rig.terminal("build", size=(200, 24)) as terminal:
        terminal.wait_for("use the network?")
        terminal.type("yes")
        terminal.press("Enter")
        assert terminal.wait_for("Build passed")


def test_the_build_tool_asks_and_with_nobody_there_stays_offline(rig, downloads):
    rig.script = {"main": [does(call("build")), Reply("It needs the network.")]}

    result = rig.run("--direct", "Build it.")

    assert [event["type"] for event in result["events"]].count("question_asked") == 1
    assert "denied the network" in rig.requests("main")[1].results[0]


def test_one_yes_covers_the_job_s_later_builds(rig, downloads):
    rig.script = {"main": [does(call("build")), does(call("test")), Reply("All built.")]}

    with rig.terminal("--direct", "Build it.", size=(120, 40)) as terminal:
        terminal.wait_for("use the network?")
        time.sleep(2 * QUIET_SECONDS)  # A new question ignores keys, and shows no end of that.
        terminal.type("y")
        terminal.wait_for("All built.")
        rig.air("stop")

    assert "1 test passed" in rig.requests("main")[2].results[0]


def test_with_no_sandbox_the_user_s_build_runs_and_says_so(rig, downloads):
    refusing = ["bwrap", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    rig.command = [*refusing, "--dev-bind", "/", "/", *rig.command]

    run = rig.air("build")

    assert (run.returncode, run.stderr.count("\n")) == (0, 1) and "no sandbox" in run.stderr
