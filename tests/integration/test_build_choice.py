"""Several build systems in one root, through the installed air."""

import os
import pty

from persistence.layout import Project
from persistence.settings.project_file import remember_system
from tests.support.projects import SOUND, call, does, lay_out
from tests.support.rig import WAIT_SECONDS

MAKEFILE = "t: src/calc.cpp tests/calc_test.cpp\n\t$(CXX) $^ -o $@\ncheck: t\n\t./t\n"


def test_with_nobody_to_ask_the_order_holds(rig):
    lay_out(rig.root, SOUND | {"Makefile": MAKEFILE})
    rig.script = {"main": [does(call("build"), call("test")), does(text="They pass.")]}
    result = rig.run("--direct", "Do the tests pass?")
    assert result["outcome"] == "answered"
    assert sum("Used CMake, not Make" in event.get("text", "") for event in result["events"]) == 1
    assert rig.requests("main")[-1].results[-1] == "1 test passed. Ran calc_test."


def test_the_remembered_system_builds_and_its_products_are_no_change(rig):
    lay_out(rig.root, SOUND | {"Makefile": MAKEFILE})
    remember_system(Project(rig.root), "make")
    rig.script = {"main": [does(call("test")), does(text="They pass.")]}
    result = rig.run("--direct", "Do the tests pass?")
    assert (result["outcome"], result["changed"]) == ("answered", [])
    assert (rig.root / "t").exists()


def test_air_build_asks_on_a_terminal(rig):
    lay_out(rig.root, SOUND | {"Makefile": MAKEFILE})
    typed, terminal = pty.openpty()
    process = rig.start("build", stdin=terminal, stderr=terminal)
    os.write(typed, b"make\n")
    assert "Build passed." in process.communicate(timeout=WAIT_SECONDS)[0]
    os.close(typed)
    os.close(terminal)
    assert (rig.root / "t").exists() and not rig.air("build").stderr.count("Used")
