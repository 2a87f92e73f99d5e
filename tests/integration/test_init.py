"""`air init`, skills and the context's commands, through the installed `air`."""

import json

from persistence.layout import PROJECT_FILE, Project
from tests.support.long_job import small_window, steps, summarises
from tests.support.projects import SOUND, call, does, lay_out
from tests.support.standin.model_server import Fault, Reply
from ui.export import as_markdown

PROPOSAL = {"summary": "A calculator.", "kind": "tool", "tests": {"excused": ["*"]}}


def saved(rig):
    return json.loads((rig.root / PROJECT_FILE).read_text())


def test_a_proposal_is_bought_once_and_corrected_by_the_field(rig):
    lay_out(rig.root, SOUND)
    rig.script = {"utility": [Reply(json.dumps(PROPOSAL))]}

    first = rig.air("init", "--set", "kind=library")
    before = saved(rig)
    second = rig.air("init", "--set", "languages=C")

    assert first.returncode == 0 and "may affect standard" in second.stderr
    [request] = rig.requests("utility")
    assert "calc_test.cpp" in request.text and "return a" not in request.text
    assert list(before) == ["schema_version", "project_id", "profile"]
    assert (before["profile"]["summary"], before["profile"]["kind"]) == ("A calculator.", "library")
    assert saved(rig) == before | {"profile": before["profile"] | {"languages": "C"}}
    assert rig.query("SELECT job, role FROM spending") == [("init", "utility")]


def test_with_no_key_code_proposes_and_with_nobody_there_nothing_waits(rig):
    lay_out(rig.root, SOUND, git=False)
    rig.env = {name: value for name, value in rig.env.items() if "_API_KEY" not in name}

    unconfirmed = rig.air("init")
    assert unconfirmed.returncode == 3 and not (rig.root / PROJECT_FILE).exists()
    assert "No model was asked" in rig.air("init", "--yes").stderr
    assert saved(rig)["profile"]["build_system"] == "CMake"


def test_on_a_terminal_it_takes_corrections_until_it_is_confirmed(rig):
    lay_out(rig.root, SOUND, git=False)
    rig.env = {name: value for name, value in rig.env.items() if "_API_KEY" not in name}
    with rig.terminal("init", size=(120, 50)) as terminal:
        terminal.wait_for("Save it?")
        for line, answer in (("what", "such as standard"), ("standard=C++20", "may affect")):
            terminal.type(line)
            terminal.press("Enter")
            terminal.wait_for(answer)
        terminal.press("Enter")
        terminal.wait_exit()
    assert saved(rig)["profile"]["standard"] == "C++20"


def test_the_users_skill_loads_in_stages_and_its_script_runs_in_the_sandbox(rig):
    lay_out(rig.root, SOUND | {".claude/skills/bad/SKILL.md": "No head."})
    files = {"SKILL.md": "---\ndescription: Greets.\n---\nRun hi.sh.", "hi.sh": "echo he''llo"}
    lay_out(rig.home / "skills/greet", files, git=False)
    runs = call("shell", command="sh .air/skill-copies/greet/hi.sh")
    rig.script = {"main": [does(call("read", path="skill:greet"), runs), Reply("Greeted.")]}

    result = rig.run("--direct", "Greet.")

    first, last = rig.requests("main")
    assert "- greet: Greets." in first.text and "hi.sh" not in first.text
    assert ".air/skill-copies/greet" in last.results[0] and "hello" in last.results[1]
    assert result["outcome"] == "answered"
    assert sum("skill is left out" in event.get("text", "") for event in result["events"]) == 1


def test_init_context_and_compact_in_the_tui(rig):
    lay_out(rig.root, SOUND | {"AGENTS.md": "Be brief."})
    small_window(rig, 32_000)
    summaries = iter([Fault("auth"), summarises(None)])
    rig.script = {
        "utility": [Reply(json.dumps(PROPOSAL))],
        "main": steps(3, 600),
        "compactor": lambda _: next(summaries),
    }
    with rig.terminal("--direct", "Count.", size=(100, 44)) as terminal:

        def enter(text, answer):
            terminal.type(text)
            terminal.wait_for(text)
            terminal.press("Enter")
            return terminal.wait_for(answer)

        terminal.wait_for("Counted.")
        screen = enter("/context", "compaction at")
        assert all(part in screen for part in ("rules", "project", "tool results", "22.4k"))
        enter("/compact", "stays whole")
        enter("/compact", "context compacted: about")
        enter("/context", "summary ")
        enter("/init", "Is this the project?")
        terminal.press("c")
        terminal.wait_for("Which field?")
        enter("standard", "clears it")
        enter("C++20", "This may affect languages")
        terminal.press("y")
        terminal.wait_for("Wrote .air/shared/project.json")
        terminal.press("C-c", "C-c")
        terminal.wait_exit()
    assert saved(rig)["profile"]["standard"] == "C++20"
    assert "".join(as_markdown(Project(rig.root).session())).count("context compacted") == 1
