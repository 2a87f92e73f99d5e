"""The installed `air` in a real terminal."""

import json
import os
import stat

import psutil
import pytest

from tests.support import projects
from tests.support.programs import needs
from tests.support.projects import APPROVES, BROKEN, DELEGATES, FIX, REPAIR, call, does, finish
from tests.support.rig import Gatepost
from tests.support.standin.model_server import Reply

pytestmark = needs("tmux")
READY = "gives you a receipt"
DESIGN = does(call("delegate", goal="Rename add.", scope="architecture"))
DESIGNED = REPAIR | {
    "architect": lambda _: does(finish("approved", "add becomes sum.")),
    "scheduler": [does(call("plan", tasks=[{"id": "a", "goal": "Do it.", "write_area": ["src"]}]))],
}


def say(terminal, text, key="Enter"):
    terminal.type(text)
    terminal.wait_for(text[-20:])
    terminal.press(key)


def leave(terminal):
    terminal.wait_for(lambda screen: "esc interrupts" not in screen)
    terminal.press("C-q")
    assert terminal.wait_exit() == 0


def answer(terminal, key):
    """A dialog that opens unasked is deaf until the keys have been still for a moment."""

    def closed(screen):
        if "Go ahead  " in screen:
            terminal.press(key) if closed.calls % 40 == 0 else None
        closed.calls += 1
        return "Go ahead  " not in screen

    closed.calls = 1
    terminal.wait_for(closed)


@pytest.mark.parametrize("theme", ["dark", "light"])
@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_a_repair_ends_in_a_receipt_and_quitting_ends_the_cluster(rig, size, theme):
    projects.lay_out(rig.root, BROKEN)
    (rig.home / "ui.json").write_text(json.dumps({"theme": theme}))
    rig.script = REPAIR

    with rig.terminal("Mend add.", size=size) as terminal:
        screen = terminal.wait_for("─ verified ─")
        assert "It is mended." in screen and "test ✓ 1/1" in screen
        assert ("48;2;255;255;255" in terminal.ansi()) == (theme == "light")
        if size[0] > 120:
            screen = terminal.wait_for("total")
            assert "tests/calc_test.cpp:5" in screen and "+    return a + b;" in screen
            assert "✓ t1 Mend add." in screen and "+1 -1" in screen and "approved" in screen
        leave(terminal)

    assert rig.listing("ps") == [] and rig.listing("sessions")[0]["status"] == "verified"


def test_main_answers_steers_and_queues_while_a_worker_runs(rig):
    projects.lay_out(rig.root, BROKEN)
    held = Gatepost(does(*FIX))
    steer = does(call("steer", guidance="Keep the signature."))
    rig.script = {
        "main": [
            DELEGATES[0],
            Reply("It is reading."),
            steer,
            DELEGATES[1],
            Reply("Queued reply."),
        ],
        "executor": [held, does(finish("completed"))],
        "reviewer": APPROVES,
    }

    with rig.terminal("Mend add.") as terminal:
        held.wait()
        say(terminal, "How is it going?")
        terminal.wait_for("It is reading.")
        say(terminal, "不要改函数签名")
        terminal.wait_for("● steer")
        say(terminal, "And afterwards?", "Tab")
        terminal.wait_for("queued And afterwards?")
        held.opened.set()
        terminal.wait_for("Queued reply.")
        leave(terminal)

    for role in ("executor", "reviewer"):
        assert "不要改函数签名" in rig.requests(role)[-1].text
        assert "And afterwards?" not in rig.requests(role)[-1].text
    assert rig.query("SELECT outcome FROM jobs") == [("verified",), ("answered",)]


@pytest.mark.parametrize("during", ["a command", "a model call", "a test"])
def test_esc_interrupts_keeps_the_work_and_leaves_a_valid_history(rig, during):
    begun = rig.root / "begun"
    hang = f"echo go >'{begun}'; sleep 999"
    test = f'add_test(NAME hang COMMAND sh -c "{hang}")\n'
    projects.lay_out(rig.root, BROKEN | {"CMakeLists.txt": projects.CMAKE + test})
    os.mkfifo(begun)
    held = Gatepost(Reply("Too late."))
    then = {"a command": does(call("shell", command=hang)), "a test": does(call("test"))}
    rig.script = {"main": [DELEGATES[0], Reply("Still here.")]}
    rig.script["executor"] = [does(*FIX), then.get(during, held)]

    with rig.terminal("Mend add.") as terminal:
        begun.read_text() if during in then else held.wait()
        terminal.wait_for("executor")
        terminal.press("Escape")
        assert "src/calc.cpp" in terminal.wait_for("─ interrupted ─")
        assert not rig.processes(lambda process: process.name() == "sleep")
        say(terminal, "Hello?")
        terminal.wait_for("Still here.")
        leave(terminal)

    held.opened.set()
    assert "a + b" in (rig.root / "src/calc.cpp").read_text()


def test_a_job_outlives_its_terminal_and_its_question_waits_for_whoever_attaches(rig):
    projects.lay_out(rig.root, BROKEN)
    held = Gatepost(DESIGN)
    rig.script = DESIGNED | {"main": [held, DELEGATES[1]]}
    with rig.terminal("Rename add.") as first:
        held.wait()
        first.hang_up()
    held.opened.set()

    with (
        rig.terminal("attach") as one,
        rig.terminal("attach") as other,
        rig.terminal("attach", "--observe") as observer,
    ):
        for terminal in (one, other):
            assert "add becomes sum." in terminal.wait_for("Go ahead with this design?")
        assert "observing" in observer.wait_for("needs your answer")
        observer.press("Escape")
        answer(one, "y")
        for terminal in (one, other, observer):
            assert "Go ahead  " not in terminal.wait_for("─ verified ─")
        leave(observer)
        leave(one)
        assert rig.listing("ps")
        leave(other)

    assert rig.listing("ps") == []


def test_with_nobody_there_a_design_question_blocks_unless_plans_are_confirmed(rig):
    projects.lay_out(rig.root, BROKEN)
    rig.script = DESIGNED | {"main": [DESIGN, Reply("I propose a new name.")]}

    alone, confirmed = rig.run("Rename add."), rig.run("--yes", "Rename add.")

    assert (alone["outcome"], confirmed["outcome"]) == ("blocked", "verified")
    assert "--yes" in alone["problem"]


def test_quitting_asks_about_a_busy_cluster_which_later_ends_by_itself(rig):
    held = Gatepost(Reply("Done at last."))
    rig.script = {"main": [held]}

    with rig.terminal("Go.") as terminal:
        held.wait()
        terminal.wait_for("esc interrupts")
        terminal.press("C-d")
        terminal.wait_for("A job is still running")
        terminal.press("l")
        assert terminal.wait_exit() == 0
    supervisor = psutil.Process(rig.pid_of("supervisor"))
    held.opened.set()
    supervisor.wait(60)

    with rig.terminal("attach") as terminal:
        terminal.wait_for("Done at last.")
        leave(terminal)


def test_the_commands_work_without_a_model_and_main_hears_of_a_shell_command(rig):
    projects.lay_out(rig.root, BROKEN)
    (rig.root / "新.txt").write_text("brand new\n")
    finding = {"path": "新.txt", "line": 1, "problem": "Needless."}
    rig.script = {
        "main": [Reply("One finding."), Reply("I saw it.")],
        "reviewer": [does(finish("changes_requested", findings=[finding]))],
    }

    with rig.terminal(size=(100, 40)) as terminal:
        terminal.wait_for(READY)
        for line, shown in [
            ("/build", "build ✓"),
            ("/test", "tests/calc_test.cpp:5"),
            ("!echo $((6 * 7))", "42"),
            ("/nonsense", "There is no /nonsense"),
            ("/model nobody/x", "Unknown provider"),
            ("/diff", "+brand new"),
        ]:
            say(terminal, line)
            terminal.wait_for(shown)
        terminal.press("Escape")
        terminal.wait_for("Unknown provider")
        assert rig.server.log == []
        for line, shown in [
            ("/review", "One finding."),
            ("/model openai/gpt-6.2-sol", "The model is"),
            ("/direct", "gpt-6.2-sol direct"),
            ("What did I run?", "I saw it."),
            ("/done", "Team mode"),
            ("/cost", "This session"),
            ("/context", "Main's context"),
            ("/export out.md", "Wrote"),
            ("/new", READY),
            ("/sessions", "Review my uncommitted"),
        ]:
            say(terminal, line)
            terminal.wait_for(shown)
        terminal.press("Enter")
        terminal.wait_for("I saw it.")
        leave(terminal)

    assert "+brand new" in rig.requests("reviewer")[0].text
    last = rig.requests("main")[-1]
    assert last.api == "responses" and "shell" in last.tools and "\n42\n" in last.text
    assert "新.txt:1: Needless." in (rig.root / "out.md").read_text()
    assert (rig.root / "out.md").read_text() in rig.air("export").stdout
    assert len(rig.listing("sessions")) == 1  # The unused one has gone.


def test_a_first_start_sets_up_a_key(rig):
    del rig.env["ANTHROPIC_API_KEY"], rig.env["OPENAI_API_KEY"]
    rig.script = {"main": [Reply("Hello there.")]}

    with rig.terminal("Hi.") as terminal:
        assert "air needs a model" in terminal.wait_for("Watch the demo")
        terminal.press("Enter")
        terminal.wait_for("Paste ANTHROPIC_API_KEY")
        terminal.paste("my-secret-key")
        assert "my-secret" not in terminal.wait_for("•••")
        terminal.press("Enter")
        terminal.wait_for("Hello there.")
        leave(terminal)

    assert "my-secret-key" in str(rig.server.log[0].request.headers)
    assert stat.S_IMODE((rig.home / "keys.yaml").stat().st_mode) == 0o600


def test_a_first_start_offers_the_demo_which_runs_in_the_tui(rig):
    del rig.env["ANTHROPIC_API_KEY"], rig.env["OPENAI_API_KEY"]

    with rig.terminal(size=(160, 70)) as terminal:
        terminal.wait_for("Watch the demo")
        terminal.press("Down", "Down", "Down", "Enter")
        assert "recorded replies" in terminal.wait_for("─ verified ─")
        leave(terminal)


def test_a_stopped_cluster_starts_again_with_the_next_message(rig):
    rig.script = {"main": [Reply("First."), Reply("Second.")]}

    with rig.terminal("One.") as terminal:
        terminal.wait_for("First.")
        rig.air("stop")
        terminal.wait_for("has been stopped")
        say(terminal, "Two.")
        assert "First." in terminal.wait_for("Second.")
        leave(terminal)


def test_without_a_terminal_it_names_air_run(rig):
    run = rig.air("Hello.")

    assert run.returncode == 2 and "air run" in run.stderr
    assert "air build" in rig.air("biuld").stderr


def test_a_drag_copies_the_text(rig):
    rig.script = {"main": [Reply("Take 这个 word.")]}

    with rig.terminal("Hi.") as terminal:
        terminal._tmux("set", "-g", "set-clipboard", "on")
        lines = terminal.wait_for("0% cached").split("\n")
        y = 1 + next(y for y, line in enumerate(lines) if "Take" in line)
        terminal.type(f"\x1b[<0;4;{y}M\x1b[<32;9;{y}M\x1b[<32;15;{y}M\x1b[<0;15;{y}m")
        terminal.wait_for(lambda _: "Take 这个 w" in terminal._tmux("list-buffers"))
        leave(terminal)


def test_what_is_typed_ahead_takes_effect_in_order(rig):
    rig.script = {"main": lambda request: Reply(f"Heard {request.parts[-1].text[-4:]}")}

    with rig.terminal("one.") as terminal:
        terminal.wait_for("Heard one.")
        terminal.type("/new \rtwo.\r")
        assert "one." not in terminal.wait_for("Heard two.")
        terminal.wait_for(lambda screen: "esc interrupts" not in screen)
        terminal.press("C-d", "C-d")
        assert terminal.wait_exit() == 0

    assert [session["title"] for session in rig.listing("sessions")] == ["two.", "one."]


def test_unsent_words_outlive_their_terminal(rig):
    rig.script = {"main": [Reply("Heard.")]}

    with rig.terminal("Hello.") as first:
        first.wait_for("Heard.")
        first.type("half a thought")
        first.wait_for("half a thought")
        tui = rig.processes(lambda process: process.name() == "air")
        first.hang_up()
        assert tui and not psutil.wait_procs(tui, timeout=30)[1]

    with rig.terminal("attach") as second:
        second.wait_for("Heard.")
        second.press("Up")
        assert "half a thought" in second.wait_for("thought")
    rig.air("stop")


def test_a_command_of_the_users_can_be_interrupted_from_another_terminal(rig):
    with rig.terminal() as first:
        first.wait_for(READY)
        say(first, "!echo $((6 * 7)); sleep 999")
        first.wait_for("42")

    with rig.terminal("attach") as second:
        assert "sleep 999" in second.wait_for("esc interrupts")
        second.press("Escape")
        second.wait_for("[interrupted]")
        leave(second)
