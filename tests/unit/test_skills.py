"""Skills as the store offers them."""

import pytest

from actors.context.assembly import BUDGETS
from actors.specialists.roster import load_roster
from actors.store.skills import Skills
from bus.messages.context import Remembered
from persistence.layout import Project
from tests.support.projects import lay_out

OURS, MINE = "project/.air/shared/skills", "home/.claude/skills"


def skill(more="", body="Body.", description="When to use it."):
    return f"---\ndescription: {description}\n{more}\n---\n{body}\n"


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AIR_HOME", str(tmp_path / "home/.air"))

    def shelf(files):
        lay_out(tmp_path, files, git=False)
        return Skills(Project(tmp_path / "project"))

    return shelf


def offer(skills, role="executor"):
    return skills.added_to(Remembered(layers={}), role)


def test_without_skills_the_layer_is_empty(shelf):
    assert offer(shelf({})) == Remembered(layers={"skills": ""})


def test_a_role_is_offered_and_given_only_its_own(shelf):
    skills = shelf(
        {
            f"{OURS}/all/SKILL.md": skill(),
            f"{OURS}/gdb/SKILL.md": skill("metadata:\n  roles: [Debugger, planner]"),
            f"{OURS}/ship/SKILL.md": skill("disable-model-invocation: true"),
        }
    )
    for role, names in (("executor", "all"), ("debugger", "all gdb"), ("scheduler", "gdb")):
        layer = offer(skills, role).layers["skills"]
        for name in ("all", "gdb", "ship"):
            assert (f"- {name}:" in layer) == bool(skills.open(name, role)) == (name in names)
        assert "Body" not in layer


def test_only_a_skills_own_files_can_be_read(shelf, tmp_path):
    files = {"SKILL.md": skill(), "references/x.md": "X", ".env": "A=b", "../note.md": "Outside"}
    skills = shelf({f"{MINE}/a/{name}": text for name, text in files.items()})
    (tmp_path / MINE / "a/link.md").symlink_to("../note.md")
    assert skills.open("a/references/x.md", "main") == b"X"
    for name in ("../note.md", "link.md", ".env", str(tmp_path / MINE / "note.md"), "\0", "x"):
        assert skills.open(f"a/{name}", "main") is None
    body = skills.open("a", "main").decode()
    assert "- references/x.md" in body and "link.md" not in body and ".env" not in body


def test_read_rules_cover_skills_and_their_files(shelf, tmp_path):
    rules = "rules:\n  - deny: read customers/\n  - ask: read b\n"
    files = {"a/SKILL.md": skill(), "a/x.md": "X", "a/customers/y.md": "Y", "b/SKILL.md": skill()}
    skills = shelf(
        {f"{MINE}/{name}": text for name, text in files.items()}
        | {"home/.air/permissions.yaml": rules}
    )
    (tmp_path / MINE / "a/link.md").symlink_to("customers/y.md")
    assert "- b:" not in offer(skills).layers["skills"]
    assert [skills.open(name, "main") for name in ("b", "a/customers/y.md", "a/link.md")] == [
        None
    ] * 3
    assert b"y.md" not in skills.open("a", "main") and skills.open("a/x.md", "main") == b"X"
    assert [file.name for file in (tmp_path / "project").rglob("*.md")] == ["x.md"]


def test_many_skills_stay_within_the_budget_and_can_all_be_found(shelf):
    skills = shelf({f"{OURS}/s{n}/SKILL.md": skill(description="x" * 900) for n in range(60)})
    layer = offer(skills).layers["skills"]
    assert len(layer) <= BUDGETS["skills"] and layer.endswith("more: read `skill:`.]")
    assert len(skills.open("", "executor").splitlines()) == 60


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("No head.", "two `---` lines"),
        (skill(description=""), "`description`"),
        (skill("name: ../up"), "`name`"),
        (skill("metadata:\n  roles: coder"), "use main,"),
    ],
)
def test_a_bad_skill_gives_one_notice(shelf, text, cure):
    skills = shelf({f"{OURS}/a/SKILL.md": text})
    [notice] = offer(skills).notices
    assert cure in notice and offer(skills, "main") == Remembered(layers={"skills": ""})


def test_a_project_cannot_shadow_the_skill_of_the_users_specialist(shelf, tmp_path):
    shelf(
        {
            "home/.air/agents/own.md": skill("skills: a"),
            f"{MINE}/a/SKILL.md": skill(body="Mine."),
            f"{OURS}/a/SKILL.md": skill(body="Theirs."),
        }
    )
    assert "Mine." in load_roster(Project(tmp_path / "project")).specialists["own"].prompt
