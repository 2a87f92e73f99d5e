"""`air doctor`, the logs, the project index and `air export`, through the installed `air`."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tarfile

import pyrage

from tests.support import projects
from tests.support.nodes import add_nodes
from tests.support.programs import needs
from tests.support.projects import call, does
from tests.support.rig import QUICK, Gatepost
from tests.support.standin.model_server import Reply

COLOUR = re.compile(r"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])[;m]")


def by_name(result):
    return {check["name"]: check for check in json.loads(result.stdout)}


@needs("c++", "bwrap")
def test_a_sound_machine_passes_and_the_bundle_holds_no_secret(rig):
    add_nodes(rig, "near")
    (rig.root / ".env").write_text("DB_PASSWORD=from-dot-env-123\n")
    (rig.home / "keys.yaml").write_text("SPARE: saved-key-456789\n")
    (rig.home / "models.yaml").write_text(
        "# was: commented-key-123\nproviders: {spare: {api: chat, key_env: pasted-key-123,\n"
        "  base_url: 'http://me:a@url-word-123@127.0.0.1:9/v1/?key=query-key-123'}}\n"
    )
    (rig.home / "permissions.yaml").write_text("rules:\n- allow: shell mysql -prule-key-123 *\n")
    (rig.home / "logs").mkdir()
    (rig.home / "logs/air.log").write_text("from-dot-env-123 saved-key-456789 test-key-anthropic\n")

    result = rig.air("doctor", "--json", "-o", "report.tar.gz")

    checks = by_name(result)
    assert result.returncode == 0, checks
    for name in ("compiler", "sandbox", "git", "key anthropic", "endpoint anthropic", "node near"):
        assert checks[name]["status"] == "ok", checks[name]
    assert "keys.yaml:1: no provider uses this" in checks["keys"]["found"]
    assert not rig.server.log and not (rig.root / ".air").exists()
    with tarfile.open(rig.root / "report.tar.gz") as archive:
        files = {each.name.partition("/")[2]: archive.extractfile(each).read() for each in archive}
    assert list(files) == re.findall(r" B  (\S+)", result.stderr.partition("Wrote")[0])
    assert {"doctor.json", "logs/air.log", "settings/home/models.yaml"} <= files.keys()
    assert not re.search(rb"-key-|env-123|url-word|AGE-SECRET", b"".join(files.values()))


@needs("bwrap", "cmake")
def test_it_leaves_nothing_in_a_project_whose_tools_it_tries(rig):
    projects.lay_out(rig.root, {"pyproject.toml": "[project]\n", "test_a.py": ""})

    checks = json.loads(rig.air("doctor", "--json").stdout)

    assert "pytest" in [check["name"] for check in checks]
    assert not (rig.root / ".air").exists()


def test_each_fault_is_found_beside_the_others_and_has_a_cure(rig):
    files = {
        ".air/shared/project.json": '{\n"build": {"prest": 1}}',
        "scripts/setup.py": "",
        "scripts/.venv/bin/python3": "#!/bin/sh\necho No module named pytest; exit 1\n",
        "core/CMakeLists.txt": "",
        "core/main.cpp": "",
    }
    projects.lay_out(rig.root, files, git=False)
    (rig.root / "scripts/.venv/bin/python3").chmod(0o755)
    (rig.home / "permissions.yaml").write_text("mode: auto\nrulez: []\n")
    (rig.home / "config.yaml").write_text("run_on: far\nnodes: {far: {launch: ['false', pw-1]}}\n")
    (rig.home / "models.yaml").write_text("fast: anthropic/small\n")
    del rig.env["ANTHROPIC_API_KEY"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://me:pw-1@127.0.0.1:{closed.getsockname()[1]}"
        rig.env |= {"CXX": "false", "OPENAI_BASE_URL": address}
        result = rig.air("doctor", "--json")
    failed = {name: c for name, c in by_name(result).items() if c["status"] == "fail"}
    assert result.returncode == 1 and all(check["cure"] for check in failed.values())
    assert "pw-1" not in result.stdout
    assert "-m pip install pytest" in failed.pop("pytest in scripts")["cure"]
    files = {"permissions.yaml", "project.json"}
    assert set(failed) == {*files, "compiler", "endpoint openai", "key anthropic", "node far"}
    assert all(f"{name}:2: unknown key" in failed[name]["found"] for name in files)


@needs("age", "asciinema", "tmux")
def test_what_a_session_leaves_in_the_logs_the_index_and_a_cast(rig, tmp_path):
    friend = pyrage.x25519.Identity.generate()
    (tmp_path / "friend.txt").write_text(f"{friend}\n")
    (rig.home / "log-recipients.txt").write_text(
        f"\ufeffnonsense\r\n{friend.to_public()} # Her\r\n"
    )
    (rig.home / "project-index.db").write_text("not a database " * 100)
    held = Gatepost(Reply("Counted."))
    rig.script["main"] = [does(call("shell", command="seq 5000; echo 完; exit 3")), held]
    running = rig.start("run", "--json", "--direct", *QUICK, "Count.")
    held.wait()
    os.kill(rig.pid_of("scheduler"), signal.SIGKILL)
    projects_before = rig.listing("sessions")
    held.opened.set()
    session = rig.result_of(running)["session"]
    assert rig.air("run", "-m", "test-key-anthropic", "Hello.").returncode == 2

    for_people = rig.air("log").stdout
    assert f"{session} supervisor: Restarting the scheduler: it was killed" in for_people
    assert "air run: '[masked:ANTHROPIC_API_KEY]' is not a model" in for_people
    assert "project-index.db was damaged" in for_people and "Traceback" not in for_people
    records = list(map(json.loads, rig.air("log", "--json").stdout.splitlines()))
    timed = {(r["process"], r["text"]): r["timings"] for r in records if r.get("timings")}
    names = {"supervisor", "template", "broker", "store", "gateway", "main", "scheduler", "ui"}
    assert names <= {name for name, _ in timed} and ("scheduler", "it was killed") in timed
    assert timed["main", "stopped"]["ask.n"] == 2
    decrypt = ["age", "-d", "-i", tmp_path / "friend.txt"]
    segments = (rig.home / "logs/developer").iterdir()
    text = "".join(subprocess.check_output([*decrypt, each], text=True) for each in segments)
    assert text.count("\n") == len(records) and "Traceback" in text and "test-key" not in text

    cast = rig.air("export", "--cast", "1").stdout
    header, _, (seconds, _, output) = map(json.loads, cast.splitlines())
    assert header["version"] == 2 and header["duration"] == seconds
    assert output.split("\r\n") == [*map(str, range(1, 5001)), "完", "[exit code 3]", ""]
    (tmp_path / "count.cast").write_text(cast)
    rig.command, air = (
        ["sh", "-c", 'asciinema play -s 100 "$0" && echo played && read x'],
        rig.command,
    )
    with rig.terminal(tmp_path / "count.cast") as terminal:
        assert "5000\n完\n[exit code 3]" in terminal.wait_for("played")
    rig.command = air

    first, rig.root = rig.root, tmp_path / "elsewhere"
    rig.root.mkdir()
    everywhere = json.loads(rig.air("sessions", "--all", "--json").stdout)
    assert [(row["id"], row["project"]) for row in everywhere] == [(session, str(first))]
    assert [row["id"] for row in projects_before] == [session]
    shutil.move(first, tmp_path / "moved")
    assert rig.air("sessions", "--all", "--json").stdout == "[]\n"


@needs("tmux")
def test_the_doctor_in_a_tui_with_no_colour(rig):
    rig.env["NO_COLOR"] = "1"
    del rig.env["ANTHROPIC_API_KEY"]  # As `QUICK` does, and for the doctor too.
    (rig.home / "ui.json").write_text('{"theme": "pink"}')
    with rig.terminal(size=(200, 60)) as terminal:
        terminal.wait_for("ui.json:1: `theme` should be dark or light")
        terminal.type("/doctor")
        terminal.wait_for("check the tools")
        terminal.press("Enter")
        terminal.wait_for("ok   endpoint openai")
        assert not COLOUR.search(terminal.ansi())
        terminal.press("C-x", "q")
        assert terminal.wait_exit() == 0
    rig.air("stop")


@needs("tmux")
def test_completion_in_bash_and_lines_with_no_colour(rig):
    (rig.home / "config.yaml").write_text("nodes: {bigbox: {launch: ['false']}}")
    rig.script["main"] = [does(call("read", path="missing")), Reply("Hello there.")]
    rig.env |= {"PATH": f"{os.path.dirname(rig.command[0])}:{rig.env['PATH']}", "NO_COLOR": "1"}
    rig.env["QUICK"] = " ".join(QUICK)
    projects.lay_out(rig.root, {".air/shared/project.json": '{"$schema": 1,\n"x": 1}'}, git=False)
    rig.env["HISTFILE"], rig.command = "/dev/null", ["bash", "--norc"]
    with rig.terminal() as terminal:
        terminal.type('eval "$(air completion bash)"; air run Hi $QUICK; echo "exit $?"\n')
        terminal.wait_for("exit 0")
        assert "read missing" in terminal.screen() and "\x1b" not in terminal.ansi()
        assert re.findall(r"json:\d: unknown key \S+", terminal.screen()) == [
            "json:2: unknown key `x`."
        ]
        [session] = os.listdir(rig.root / ".air/local/sessions")
        for typed, whole in (("air resu\t\t", f"air resume {session}"), ("air --on b\t", "bigbox")):
            terminal.type(typed)
            terminal.wait_for(lambda screen, whole=whole: screen.rstrip().endswith(whole))
            terminal.press("C-u")
