"""Slash commands from Markdown files."""

import pytest

from bus.messages.policy import Policy, Rule
from persistence.errors import ConfigError
from persistence.layout import Project
from tests.support.projects import lay_out
from tests.support.standin.model_server import Reply
from ui.custom_commands import expand, find_commands

FIX = """\
---
allowed-tools: Bash(git status:*), Read
argument-hint: [issue] [priority]
description: >
  Fix: one issue
---
Fix issue $1 at $2 priority, as @notes.txt says. Ask @nobody.
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("AIR_HOME", str(tmp_path / "me/.air"))
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")


def write(project, name, text, place=".claude/commands"):
    file = project.root / place / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    ("body", "arguments", "prompt"),
    [
        ("Do $ARGUMENTS.", "a 'b' $1 !`id`", "Do a 'b' $1 !`id`."),
        ("$2, $1, $3, $100", '"a b" don\'t', "don't, a b, $3, $100"),
        ("$0 $1 $ARGUMENTS[2]", "a b c", "a b c"),
        ("---\narguments: [old, new]\n---\n$old>$new $HOME", "a", "a> $HOME"),
        ("Look.", "here", "Look.\n\nARGUMENTS: here"),
        ("Use `vec!`, then `x`.", "", "Use `vec!`, then `x`."),
    ],
)
def test_arguments(project, body, arguments, prompt):
    write(project, "go.md", body)
    assert expand(f"/go {arguments}", project, Policy()) == prompt


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_users_save_it(project, encoding):
    write(project, "Git/Fix Issue.MD", FIX.replace("\n", "\r\n").encode(encoding))
    (command,) = find_commands(project).commands.values()
    assert (command.name, command.hint) == ("git:fix-issue", "[issue] [priority]")
    assert command.description == "Fix: one issue"
    assert expand("/FIX-issue 7 high", project, Policy()).startswith("Fix issue 7 at high")


def test_names_and_places(project):
    write(project, "go.md", "user's", "../me/.claude/commands")
    write(project, "go.md", "project's", ".air/shared/commands")
    for name in ("a/x.md", "b/x.md", "design.md", "test.md"):
        write(project, name, name)
    write(project, "empty.md", "")

    names = set(find_commands(project, {"test"}).commands)

    assert names == {"go", "a:x", "b:x", "project:design", "project:test"}
    texts = ("/go", "/project:design", "/project:test", "/design it", "/tmp is full")
    prompts = [expand(text, project, Policy()) for text in texts]
    assert prompts == ["project's", "design.md", "test.md", "/design it", "/tmp is full"]
    for text, error in (("/x", "Use /a:x or /b:x"), ("/empty", "empty.md:1: it has no prompt")):
        with pytest.raises(ConfigError, match=error):
            expand(text, project, Policy())


def test_shell_lines_and_files_pass_trust_and_the_guard(project):
    write(project, "go.md", "Is !`echo $1; false`\n```!\necho a\necho b\n```")
    write(project, "key.md", "@~/.ssh/id")
    write(project, "id", "secret", "../me/.ssh")
    trusted = Policy(project_trusted=True)
    denying = trusted.model_copy(update={"rules": [Rule(action="deny", pattern="echo *")]})

    assert expand("/go x", project, trusted) == "Is x\n[exit code 1]\na\nb"
    for text, policy, error in (
        ("/go x", Policy(), "air trust"),
        ("/go x", denying, "A rule in permissions.yaml"),
        ("/key", trusted, "credentials"),
    ):
        with pytest.raises(ConfigError, match=error):
            expand(text, project, policy)


def test_in_the_tui(rig):
    lay_out(rig.root, {".claude/commands/fix.md": FIX})
    lay_out(rig.home, {"commands/mark.md": "Made !`touch made; ls made`."}, git=False)
    lay_out(rig.home, {"commands/slow.md": "!`touch begun; sleep 100`"}, git=False)
    rig.script = {"main": [Reply("Noted.\n```cpp\nint cut;")]}

    with rig.terminal("--permissions", "ask") as terminal:
        terminal.wait_for("/help")
        terminal.type("/fi")
        terminal.wait_for("[issue] [priority] Fix: one issue")
        terminal.press("C-c")
        terminal.wait_for("Ask, or say what to change")
        terminal.type("/slow\r")
        terminal.wait_for("touch begun")
        terminal.press("y")
        terminal.wait_for(lambda screen: (rig.root / "begun").exists() and "sleep" not in screen)
        terminal.press("Escape")
        terminal.wait_for("/slow is cancelled")
        terminal.type("/mark\r")
        terminal.wait_for("touch made")
        terminal.press("y")
        terminal.wait_for("Made made.")
        terminal.wait_for(lambda screen: "Noted." in screen and "esc interrupts" not in screen)
        terminal.type("/help\r")
        terminal.wait_for("Ctrl+P")
        terminal.type("/quit\r")
        assert terminal.wait_exit() == 0
    assert "int cut;\n```\n\n### Outcome" in rig.air("export").stdout
