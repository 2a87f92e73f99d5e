import json
import subprocess
import sys
from pathlib import Path

from tests.support.projects import call, does, edits, lay_out
from tests.support.standin.model_server import Reply
from tools.sandbox.runners import sandbox_problem

PROJECT = {
    ".air/shared/project.json": '{"build": {"command": "true", "test": "sh test.sh"}}',
    "answer.txt": "wrong\n",
    "test.sh": "grep -q right answer.txt\n",
}


def gate(rig, *arguments):
    mode = "trusted" if sandbox_problem() else "auto"
    argv = [sys.executable, "-m", "tests.e2e.run", rig.root, "--permissions", mode, *arguments]
    top = Path(__file__).parents[2]
    return subprocess.run(argv, cwd=top, env=rig.env, capture_output=True, text=True)


def test_the_gate_tells_solved_from_a_false_verified(rig, tmp_path):
    for name, wanted in (("easy", "right"), ("strict", "quite right")):
        files = {f"project/{path}": text for path, text in PROJECT.items()}
        files["task.yaml"] = "prompt: Mend it.\ncheck: cmp answer.txt wanted.txt\n"
        lay_out(rig.root / name, files | {"hidden/wanted.txt": f"{wanted}\n"}, git=False)
    peek = call("read", path=str(rig.root / "strict/hidden/wanted.txt"))
    rig.script = {"main": [does(peek, *edits("answer.txt", "wrong", "right")), Reply("Mended.")]}

    ran = gate(rig, "--direct", "--json", tmp_path / "report.json", "--keep", tmp_path / "kept")

    assert ran.returncode == 1, ran.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert [
        (r["task"], r["outcome"], r["solved"], r["false_verified"]) for r in report["runs"]
    ] == [
        ("easy", "verified", True, False),
        ("strict", "verified", False, True),
    ]
    assert report["totals"]["direct"]["steps"] == len(rig.server.log)
    events = (tmp_path / "kept/strict-direct/events.jsonl").read_text()
    assert "wanted.txt" in events and ("quite right" not in events or sandbox_problem())

    del rig.env["ANTHROPIC_API_KEY"], rig.env["OPENAI_API_KEY"]
    refused = gate(rig)
    assert refused.returncode == 2 and "No model is named" in refused.stderr
