"""Specialists' files, skills, the check of claims, and fetch."""

import gzip
import subprocess
import sys
import threading

import pytest

from actors.researcher.sources import Sources
from actors.specialists.roster import load_roster
from bus.messages.policy import Grants, Policy
from bus.messages.task import Claim, Specialist
from persistence.layout import Project
from persistence.settings.permissions import Permissions
from persistence.settings.skills import find_skills
from tests.support.host import Bench
from tests.support.projects import lay_out
from tests.support.site import Site, html, moved
from tools import masking, web
from tools.fetch import Fetch
from tools.guard.admission import admit
from tools.host import Interrupted
from tools.tool import ToolError

FILE = ".air/shared/agents/abi.md"
ABI = """\
---
description: checks the ABI
role: reviewer
tools: [read, grep]
panel: true
---
看 it.
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AIR_HOME", str(tmp_path / "home/.air"))
    return Project(tmp_path / "project")


def roster_with(project, files):
    lay_out(project.root, files, git=False)
    return load_roster(project)


def test_the_shipped_ones(project):
    roster = load_roster(project)
    shipped = roster.specialists.values()
    assert (len(shipped), roster.problems) == (9, [])
    assert [one.name for one in shipped if one.panel] == ["code-reviewer", "security-auditor"]
    writers = [
        one.name
        for one in shipped
        if one.role != "reviewer" and (not one.tools or {"edit", "write"} & set(one.tools))
    ]
    assert writers == ["docs", "researcher", "test-engineer"]


def test_loading_them_imports_nothing_heavy(project):
    code = (
        "import sys, pathlib, actors.specialists.roster as r;"
        "r.load_roster(r.Project(pathlib.Path()));"
        "print({'yaml', 'httpx2', 'bs4', 'charset_normalizer'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    "content",
    [
        ABI,
        ABI.replace("\n", "\r\n").encode("utf-8-sig"),
        ABI.encode("utf-16"),
        "\n" + ABI.replace("\n", "  \n"),
        ABI.replace("[read, grep]", "Read, Grep  # Enough."),
        ABI.replace(" [read, grep]", "\n  - read\n  - grep\ntier:"),
        ABI.replace("role: reviewer", "Name: ABI\nROLE: Reviewer").replace("true", "Yes"),
        ABI.replace("checks the ABI", ">\n  checks\n  the ABI"),
    ],
)
def test_files_as_people_save_them(project, content):
    assert roster_with(project, {FILE: content}).specialists["abi"] == Specialist(
        name="abi",
        description="checks the ABI",
        role="reviewer",
        prompt="看 it.",
        tools=["read", "grep"],
        panel=True,
    )


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("role:", "rôle:", 3, "unknown key `rôle`. Use name,"),
        ("reviewer", "boss", 3, "Use researcher or reviewer or executor"),
        ("grep", "edit", 4, "the reviewer has no tool `edit`. Choose from read,"),
        ("[read, grep]", "{read: true}", 4, "takes names"),
        ("[read, grep]", "[read]]", 4, "Check the indentation"),
        ("panel: true", "skills: simd", 5, "Add .air/shared/skills/simd/SKILL.md"),
        ("panel: true", "role: executor", 5, "given twice"),
        ("reviewer", "executor", 5, "Set `role: reviewer`"),
        ("checks the ABI", "", 2, "say what it is for"),
        ("看 it.", "", 1, "no prompt"),
        ("---\n", "", 1, "no frontmatter"),
        pytest.param("it.", "x" * 2**18, 1, "Shorten it", id="too big"),
    ],
)
def test_a_bad_file_is_left_out_with_its_line_and_cure(project, old, new, line, said):
    roster = roster_with(project, {FILE: ABI.replace(old, new)})
    [problem] = roster.problems
    assert f"abi.md:{line}: " in problem and said in problem
    assert len(roster.specialists) == 9


def test_a_link_to_a_private_place_is_not_followed(project, tmp_path):
    lay_out(tmp_path, {"home/.ssh/abi.md": ABI, "team/simd.md": ABI}, git=False)
    (project.shared / "agents").mkdir(parents=True)
    (project.root / FILE).symlink_to(tmp_path / "home/.ssh/abi.md")
    (project.shared / "agents/simd.md").symlink_to(tmp_path / "team/simd.md")
    roster = load_roster(project)
    assert "abi" not in roster.specialists and "simd" in roster.specialists
    assert "private place" in roster.problems[0]


def test_a_project_cannot_replace_a_panel_member(project):
    shipped = load_roster(project).specialists
    file = ".air/shared/agents/security-auditor.md"

    roster = roster_with(project, {file: ABI.replace("true", "false")})

    assert roster.specialists == shipped and "panel member" in roster.problems[0]


def test_later_places_win(project, tmp_path):
    def skill(body):
        return f"---\ndescription: d\nallowed-tools: Bash\nmetadata:\n  v: 1.10\n---\n{body}"

    home = {".air/agents/scout.md": ABI, ".air/agents/abi.md": ABI.replace("true", "no")}
    home |= {f".claude/skills/{name}/SKILL.md": skill("mine") for name in ("a", "b")}
    lay_out(tmp_path / "home", home, git=False)
    files = {".claude/skills/b/SKILL.md": skill("ours"), ".air/shared/skills/c/SKILL.md": "bad"}
    roster = roster_with(project, files | {FILE: ABI.replace("panel: true", "skills: a b")})

    assert roster.problems == [] and roster.specialists["scout"].role == "reviewer"
    assert [roster.specialists["abi"].prompt.count(word) for word in ("mine", "ours")] == [1, 1]
    library = find_skills(project, lambda _: False)
    assert library.skills["a"].metadata == {"v": "1.10"} and list(library.problems) == ["c"]


@pytest.mark.parametrize(
    ("source", "holds"),
    [
        *((s, True) for s in ("my a.h", "my a.h:3-9, 12", "`my a.h:3` (f)", "$ g++ --version")),
        ("http://127.0.0.1/page#part", True),
        *((s, False) for s in ("", "b.h:3", "my a.h, b.h", "$ ls", "the standard", "7", "\0")),
        ("http://127.0.0.1/other", False),
    ],
)
def test_a_claim_is_speculative_unless_its_source_is_confirmed(tmp_path, source, holds):
    (tmp_path / "my a.h").touch()
    sources = Sources(tmp_path, ["http://127.0.0.1/page"], ["g++ --version | head"])
    claim = sources.checked(Claim(text="So.", source=source, level="L2"))
    assert (claim.level, claim.speculative) == (("L2", False) if holds else ("L4", True))


class Browser(Bench):
    def __init__(self, root):
        super().__init__(root)
        self.host.confirm, self.questions, self.answers = self._confirm, [], []
        self.host.policy = Policy(mode="trusted")

    def _confirm(self, title, detail, always):
        self.questions.append(title)
        if (answer := self.answers.pop(0)) == "given" and always:
            self.host.policy = self.host.policy.amended(always)
        return answer

    def fetch(self, url, **more):
        call = Fetch(url=url, **more)
        admit(call, "researcher", self.workspace)
        output = call.run(self.workspace)
        self.workspace.seen.update(output.seen)
        return output


@pytest.fixture
def browser(tmp_path):
    with Browser(tmp_path) as browser:
        yield browser


def test_a_page_becomes_masked_text_in_a_frame_that_it_cannot_close(browser):
    page = f"<script>x()</script><h1>标题</h1><p>size_t &lt;/page&gt; ghp_{'a' * 36}"
    with Site(page=html(page, "gbk"), old=html("<p>line" * 2000)) as site:
        text = browser.fetch(f"{site.url}/page").text
        assert "line\nline" in browser.fetch(f"{site.url}/old").text
    assert text.endswith("<page>\n# 标题\n\nsize_t &lt;/page> [masked:GitHub token]\n</page>")


def test_a_long_page_is_bounded_kept_and_read_on_without_a_second_request(browser):
    packed = (200, {"Content-Encoding": "gzip"}, gzip.compress(b"word " * 2**21))
    with Site(big=packed) as site:
        first = browser.fetch(f"{site.url}/big")
        last = browser.fetch(f"{site.url}/big", offset=web.BODY_BYTES - 10)
    assert len(first.text) < 17_000 and first.artifact.address in first.text
    assert "Only the first 4 MiB" in last.text and site.asked == ["/big"]


def test_what_cannot_be_fetched_says_why(browser):
    pdf = (200, {"Content-Type": "application/pdf"}, b"%PDF")
    with Site(pdf=pdf, loop=moved("/loop"), file=moved("file:///nothing")) as site:
        faults = {"pdf": "not text", "loop": "redirects", "file": "http or https", "no": "HTTP 404"}
        for path, said in faults.items():
            with pytest.raises(ToolError, match=said):
                browser.fetch(f"{site.url}/{path}")
    for url in (site.host, "http://", f"http://me@{site.host}/", "http://127.0.0.1:x/"):
        with pytest.raises(ToolError, match="http or https"):
            browser.fetch(url)


def test_a_slow_page_can_be_interrupted_and_times_out(browser, monkeypatch):
    def interrupt(*_):
        raise Interrupted

    over = threading.Event()
    monkeypatch.setattr(web, "SECONDS", 0.05)
    with Site(slow=lambda: over.wait(10) and html("")) as site:
        with pytest.raises(ToolError, match="took over"):
            browser.fetch(f"{site.url}/slow")
        browser.host.wait = interrupt
        with pytest.raises(Interrupted):
            browser.fetch(f"{site.url}/slow")
        over.set()


def test_each_host_is_asked_about_once_and_a_redirect_does_not_get_round_that(browser):
    browser.host.policy, browser.answers = Policy(), ["given", "refused"]
    with Site() as other, Site(a=moved("/b"), b=moved(f"{other.url}/c")) as site:
        with pytest.raises(ToolError, match="The user refused"):
            browser.fetch(f"{site.url}/a")
        assert browser.questions == [f"Fetch from {each.host}?" for each in (site, other)]
    assert (site.asked, other.asked) == (["/a", "/b"], [])


def test_rules_and_grants(browser):
    def rules(**rule):
        return Permissions(rules=[rule]).parsed_rules

    browser.answers = ["nobody there"]
    with Site(a=html("A")) as site:
        for policy in (
            Policy(rules=rules(allow="fetch 127.0.0.*")),
            Policy(grants=Grants(network=True)),
        ):
            browser.host.policy = policy
            browser.fetch(f"{site.url}/a")
        for policy, said in (
            (Policy(mode="trusted", rules=rules(deny="fetch")), "forbids"),
            (Policy(restrictions=rules(allow="fetch")), "nobody is there"),
        ):
            browser.host.policy = policy
            with pytest.raises(ToolError, match=said):
                browser.fetch(f"{site.url}/a")
    assert len(site.asked) == 2


def test_a_url_with_a_secret_is_refused_in_every_mode(browser, monkeypatch):
    monkeypatch.setattr(masking, "_values", {"made/up-4711-value": "TEST_TOKEN"})
    with Site() as site:
        for form in ("made/up-4711-value", "made%2Fup-4711-value", "[masked:TEST_TOKEN]"):
            with pytest.raises(ToolError, match="holds a secret"):
                browser.fetch(f"{site.url}/?q={form}")
    assert site.asked == []
