"""The MCP client against the MCP project's own servers, through the installed `air`."""

import json
import signal
import subprocess

import psutil

from tests.support.mcp_servers import EVERYTHING, FILES, calls, needs_servers, served, write_servers
from tests.support.nodes import add_nodes
from tests.support.projects import DELEGATES, call, does, finish, lay_out
from tests.support.rig import WAIT_SECONDS, events_until
from tests.support.standin.model_server import Reply

pytestmark = needs_servers
TOKEN = "t0ken-for-the-server-91"


def test_servers_are_used_once_trusted_under_the_guard_and_their_changes_can_be_undone(rig):
    lay_out(rig.root, {"notes.txt": "old\n"})
    (rig.home / "permissions.yaml").write_text(
        "rules:\n- allow: mcp files/write_*\n- deny: mcp web/get-sum\n"
    )
    rig.env["SOME_TOKEN"] = "not-for-any-server-17"
    write = calls("files/write_file", path=str(rig.root / "notes.txt"), content="new\n")
    work = [
        write,
        calls("files/create_directory", path=str(rig.root / "made")),
        calls("web/get-sum", a=1, b=2),
        calls("web/get-tiny-image"),
        calls("web/echo", message="long " * 20_000),
        calls("demo/get-env"),
        calls("web/ehco"),
        calls("files/move_file", source="notes.txt", destination="elsewhere"),
    ]
    looks = does(call("mcp", op="list", query="write file"), call("mcp", op="list"), write)
    rig.script = {
        "main": [looks, *DELEGATES],
        "executor": [does(*work), does(finish("blocked"))],
    }
    guard = {"matcher": "mcp__files__move.*", "hooks": [{"command": "cat >&2; exit 2"}]}
    settings = json.dumps({"hooks": {"PreToolUse": [guard]}})
    lay_out(rig.root, {".claude/settings.json": settings}, git=False)
    with served() as url:
        write_servers(
            rig.root / ".mcp.json",
            files={"command": FILES, "args": ["${PLACE:-.}"]},
            web={"type": "http", "url": "${WEB}/mcp"},
            demo={"command": EVERYTHING, "env": {"DEMO_TOKEN": TOKEN}},
            lost={"command": "no-such-server"},
        )
        rig.env["WEB"] = url
        assert all("not trusted" in row["problem"] for row in rig.listing("mcp"))
        assert FILES in rig.air("trust").stdout
        result = rig.run("Renew the notes.")

    first = rig.requests("main")[0]
    assert "mcp" in first.tools and "write_file" not in json.dumps(first.body)
    found, listed, refused = rig.requests("main")[1].results
    assert "files/write_file" in found and "web/echo" not in found
    assert "web/echo (read-only)" in listed and "web/get-sum" not in listed
    assert "cannot start no-such-server" in listed and "Delegate it" in refused
    last = rig.requests("executor")[1]
    wrote, unasked, denied, image, long, variables, misspelt, hooked = last.results
    assert '"mcp__files__move_file", "tool_input": {"source": "notes.txt"' in hooked
    assert f'"session_id": "{result["session"]}"' in hooked
    assert "Successfully wrote" in wrote and "nobody is there" in unasked and "forbids" in denied
    assert "[Image from web/get-tiny-image" in image and "iVBORw0KGgo" in json.dumps(last.body)
    assert len(long) < 40_000 and "artifact:" in long and "Did you mean web/echo" in misspelt
    assert "[masked:DEMO_TOKEN]" in variables and TOKEN not in json.dumps(last.body)
    assert "SOME_TOKEN" not in variables and "ANTHROPIC_API_KEY" not in variables
    assert result["changed"] == ["notes.txt"] and (rig.root / "notes.txt").read_text() == "new\n"
    rig.air("undo")
    assert (rig.root / "notes.txt").read_text() == "old\n"


def test_a_worker_on_a_node_uses_the_servers_at_home(rig):
    lay_out(rig.root, {"notes.txt": "old"})
    add_nodes(rig, "big")
    write_servers(rig.home / "mcp.json", files={"command": FILES, "args": ["."]})
    (rig.home / "permissions.yaml").write_text("rules:\n- allow: mcp files\n")
    write = calls("files/write_file", path=str(rig.root / "notes.txt"), content="new")
    rig.script = {"main": DELEGATES, "executor": [does(write), does(finish("blocked"))]}

    assert rig.run("--on", "big", "Renew the notes.")["changed"] == ["notes.txt"]
    assert "not your copy" in rig.requests("executor")[1].results[0]
    rig.air("undo")
    assert (rig.root / "notes.txt").read_text() == "old"


def test_a_call_is_not_repeated_after_a_crash_and_a_frozen_server_is_not_left_behind(rig):
    sent = rig.home / "sent"
    command = {"command": "sh", "args": ["-c", f"tee -a '{sent}' | {EVERYTHING}"]}
    write_servers(rig.home / "mcp.json", demo=command)
    slow = calls("demo/trigger-long-running-operation", duration=600, steps=1)
    rig.script = {"main": [does(slow, calls("demo/echo", message="back")), Reply("Over.")]}

    run = rig.start("run", "--json", "Wait.")
    events_until(run, "tool_started")
    with subprocess.Popen(["tail", "-n+1", "-f", sent], stdout=subprocess.PIPE) as tail:
        next(line for line in tail.stdout if b'"tools/call"' in line)
        tail.kill()
    actor = psutil.Process(rig.pid_of("mcp"))
    servers = actor.children(recursive=True)
    servers[-1].send_signal(signal.SIGSTOP)
    actor.kill()
    rig.result_of(run)

    unknown, echoed = rig.requests("main")[1].results
    assert "outcome is unknown" in unknown and echoed == "Echo: back"
    assert sent.read_text().count("trigger-long-running-operation") == 1
    assert not psutil.wait_procs(servers, timeout=WAIT_SECONDS)[1]
