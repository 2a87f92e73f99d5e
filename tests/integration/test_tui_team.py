"""A plan of several parts, in a real terminal."""

from tests.integration.test_tui import answer, say
from tests.support import projects
from tests.support.programs import needs
from tests.support.projects import call, does, finish
from tests.support.rig import Gatepost
from tests.support.standin.model_server import Reply

pytestmark = needs("tmux")
NAMES = ("parser", "writer", "lexer", "cache")
PARTS = [
    {"id": name, "goal": f"Write the {name}.", "write_area": [f"{name}.txt"]} for name in NAMES
]
DOCS = {"id": "docs", "goal": "Tell.", "write_area": ["docs"], "depends_on": ["parser"]}
DESIGN = "\n".join(f"Decision {number}." for number in range(1, 21))


def test_a_pause_a_design_four_workers_and_a_late_attach(rig):
    projects.lay_out(rig.root, projects.SOUND)
    reads = does(call("read", path="src/calc.cpp"), text="First the source.")
    held = Gatepost(Reply("Too late."))
    rig.script = {
        "main": [does(call("delegate", goal="Split it.", scope="architecture"))],
        "architect": [does(finish("approved", DESIGN))],
        "scheduler": [does(call("plan", tasks=[*PARTS, DOCS]))],
        "executor": [reads, held],
    }

    with rig.terminal("--budget", "1", "Split it.") as terminal:
        assert "esc interrupts" not in terminal.wait_for("‖ paused: ")
        assert rig.listing("sessions")[0]["status"] == "paused"
        say(terminal, "/budget $5")

        screen = terminal.wait_for("PgDn show the rest")
        assert "Decision 1." in screen and "Decision 20." not in screen and "No, let me" in screen
        terminal.press("PageDown")
        terminal.wait_for("Decision 20.")
        answer(terminal, "y")
        terminal.wait_for(lambda screen: screen.count("● read src/calc.cpp") == 4)

        with rig.terminal("attach", size=(160, 50)) as late:
            screen = late.wait_for("executor×4")
            late.wait_for(lambda screen: screen.count("● read src/calc.cpp") == 4)
            assert "tasks 0/5" in screen and "← parser" in screen
            assert all(f"◐ {name} Write" in screen for name in NAMES)

        terminal.press("Escape")
        terminal.wait_for("interrupted · ")
        held.opened.set()
        terminal.press("C-q")
        assert terminal.wait_exit() == 0

    exported = rig.air("export").stdout
    assert DESIGN in exported and "docs (after parser): Tell." in exported
    assert "**[lexer]**" in exported
