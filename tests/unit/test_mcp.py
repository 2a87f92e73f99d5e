"""Reading MCP config, judging calls, and servers that do not answer."""

import asyncio
import json
import os

import psutil
import pytest

from actors.mcp.pool import Pool
from bus.messages.mcp import McpTool
from bus.messages.policy import Policy, Rule
from persistence.errors import ConfigError
from persistence.layout import Project, Session
from persistence.settings import trust
from persistence.settings.mcp_servers import configured, set_session_servers
from tests.support.mcp_servers import write_servers
from tools.guard.servers import verdict


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("AIR_HOME", str(tmp_path))
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")


def test_a_projects_servers_count_only_while_it_is_trusted(project, tmp_path):
    def commands(session=None):
        return {s.name: s.held or s.entry({}).command for s in configured(project, session)}

    write_servers(tmp_path / "mcp.json", a={"command": "mine"}, off={"disabled": True})
    write_servers(project.root / ".mcp.json", a={"command": "theirs"}, b={"command": "b"})
    assert commands()["a"] == "mine" and "not trusted" in commands()["b"]
    trust.grant(project, trust.config_of(project))
    assert commands() == {"a": "theirs", "b": "b"}
    set_session_servers(project, session := Session(tmp_path / "s1"), {"b": {"command": "${x}"}})
    assert commands(session) == {"a": "theirs", "b": "${x}"}
    write_servers(project.root / ".mcp.json", a={"command": "changed"})
    assert commands() == {"a": "mine"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_variables_are_filled_in_and_a_mistake_costs_one_server(project, tmp_path, encoding):
    good = {"command": "${A}", "args": ["${B:-é}", "${EMPTY:-d}", "$A", 80], "oauth": {}}
    servers = {"good": good, "unset": {"url": "${B}"}, "vague": {"type": "http"}}
    text = json.dumps({"mcpServers": servers}, indent="\t", ensure_ascii=False)
    text = f"// Mine.\n{text[:-1]},}}"
    (tmp_path / "mcp.json").write_text(text, encoding, newline="\r\n")
    good, unset, vague = configured(project)
    entry = good.entry({"A": "a", "EMPTY": ""})
    assert (entry.command, entry.args) == ("a", ["é", "d", "$A", "80"])
    for server, cure in ((unset, "needs the variable B"), (vague, "`command` or a `url`")):
        with pytest.raises(ConfigError, match=cure):
            server.entry({})
    (tmp_path / "mcp.json").write_text('{\n"mcpServers": {]', encoding)
    assert "mcp.json:2:" in configured(project)[0].held


@pytest.mark.parametrize(
    ("mode", "may_change", "rule", "verdicts"),
    [
        ("auto", True, None, "allow ask ask"),
        ("ask", True, None, "ask ask ask"),
        ("trusted", True, None, "allow allow allow"),
        ("trusted", True, ("deny", "Git"), "deny deny deny"),
        ("auto", True, ("allow", "git/w*"), "allow ask allow"),
        ("read-only", True, ("allow", "*"), "allow allow deny"),
        ("trusted", False, ("allow", "*"), "allow allow deny"),
    ],
)
def test_modes_rules_and_roles(mode, may_change, rule, verdicts):
    rules = [Rule(action=rule[0], tool="mcp", pattern=rule[1])] if rule else []
    blank = {"server": "git", "description": "", "input_schema": {}}
    tools = [
        McpTool(**blank, name=name, reads_only=name != "write", reaches_out=name == "search")
        for name in ("read", "search", "write")
    ]
    policy = Policy(mode=mode, rules=rules)
    assert [verdict(tool, policy, may_change) for tool in tools] == verdicts.split()


def test_a_server_that_hangs_or_dies_at_its_start_is_explained_and_ended(project, tmp_path):
    write_servers(
        tmp_path / "mcp.json",
        hangs={"command": "sleep", "args": ["600"], "startupTimeout": 200},
        dies={"command": "sh", "args": ["-c", "echo No licence >&2; exit 3"]},
    )
    before = psutil.Process().children(recursive=True)
    hangs, dies = asyncio.run(Pool(project, None, os.environ).survey())
    assert "did not answer within 0.2 s" in hangs.problem
    assert "No licence [exit code 3]" in dies.problem
    assert psutil.Process().children(recursive=True) == before
