"""Which rules reach an agent, and when."""

from tests.support.projects import call, does, lay_out
from tests.support.standin.model_server import Reply

FILES = {
    "agents.MD": "Root rule, 规则.\r\n".encode("utf-16"),
    "CONTEXT.md": "A ledger is a list of entries.",
    ".air/shared/rules/general.md": "Shared rule.",
    ".air/shared/rules/headers.md": "---\npaths: ['**/*.h']\n---\nHeader rule.",
    ".air/shared/rules/broken.md": "---\npaths: src/{a\n---\nRule with a bad glob.",
    "src/CLAUDE.md": "Nested rule.",
    "src/deep/a.cpp": "int a;\n",
    "b.h": "int b;\n",
}


def test_rules_arrive_when_they_apply_and_again_when_they_change(rig):
    lay_out(rig.root, FILES)
    (rig.home / "preferences.md").write_text("I like tabs.")
    (rig.root / "CLAUDE.md").symlink_to(rig.home / "preferences.md")

    def change(request):
        (rig.root / "agents.MD").write_text("New rule.")
        (rig.root / "CONTEXT.md").write_text("An entry has a date.")
        (rig.root / ".air/shared/rules/general.md").unlink()
        return does(call("glob", pattern="*"))

    reads = [does(call("read", path=path)) for path in ("src/deep/a.cpp", "b.h")]
    rig.script = {"main": [*reads, change, does(call("glob", pattern="b*")), Reply("Seen.")]}

    assert rig.run("Look.")["outcome"] == "answered"

    texts = [request.text for request in rig.requests("main")]
    first_in = {
        "Root rule, 规则.": 0,
        "A ledger is": 0,
        "Shared rule.": 0,
        "a bad glob": 0,
        "I like tabs.": 0,
        "Nested rule.": 1,
        "Header rule.": 2,
        "New rule.": 3,
        "An entry has a date.": 3,
        "general.md no longer hold": 3,
    }
    for rule, first in first_in.items():
        assert [text.count(rule) for text in texts] == [0] * first + [1] * (5 - first), rule
    assert rig.query("SELECT count(*) FROM epochs") == [(1,)]
