"""Memory across sessions, through the installed `air`."""

import json

from tests.support import projects
from tests.support.projects import DELEGATES, REPAIR, call, does, finish
from tests.support.rig import Gatepost, events_until
from tests.support.standin.model_server import Reply


def test_a_repair_meets_its_failure_again_and_is_mined_by_the_next_session(rig):
    projects.lay_out(rig.root, projects.BROKEN)
    rig.script = REPAIR
    assert rig.run("加法算错了").get("outcome") == "verified"
    assert not rig.requests("miner") and "memory:" not in rig.requests("main")[0].text

    (rig.root / "src/calc.cpp").write_text(projects.SOURCE)
    shown = rig.air("test").stdout
    assert "Past repair" in shown and "+    return a + b;" in shown
    (record,) = rig.listing("memory")
    assert record["files"] == ["src/calc.cpp"] and "tests/calc_test.cpp:5" in record["text"]

    lesson = {"text": "Check the operators in calc.cpp.", "evidence": [{"id": record["id"]}]}
    looks = does(call("test"), call("read", path="memory:加法"))
    rig.script = {
        "main": DELEGATES,
        "executor": [looks, held := Gatepost(does(finish("blocked", correction="No such file.")))],
        "miner": [Reply(json.dumps({"lessons": [lesson]}))],
    }
    process = rig.start("run", "--json", "Again.")
    while "The miner used" not in events_until(process, "notice")["text"]:
        pass
    held.wait()
    held.opened.set()

    assert "miner" not in rig.result_of(process)["usage"]["roles"]
    assert "dispatch: Mend add." in rig.requests("main")[2].text
    failure, found = rig.requests("executor")[-1].results
    assert f"Past repair {record['id']}" in failure and "加法算错了" in found
    (kept,) = json.loads(rig.air("memory", "search", "operator", "--json").stdout)
    assert f"evidence: repair {record['id']}" in rig.air("memory", "show", kept["id"]).stdout
    assert "correction" not in json.dumps(rig.requests("executor")[0].tools)
    assert "No such file." in rig.air("memory", "--kind", "correction").stdout


def test_a_damaged_memory_costs_one_notice(rig):
    projects.lay_out(rig.root, {".air/local/learned-memory.db": "junk" * 999}, git=False)
    rig.script = {"main": [does(call("read", path="memory:x")), Reply("Hello.")]}

    result = rig.run("Hi.")

    assert result["outcome"] == "answered"
    (notice,) = [event["text"] for event in result["events"] if event["type"] == "notice"]
    assert "learned-memory.db is damaged" in notice
    assert "Delete it" in rig.air("memory").stderr
