"""Specialists through the installed `air`."""

import json
import threading

from tests.support.projects import DELEGATES, SOUND, call, does, edits, finish, lay_out
from tests.support.site import Site, html
from tests.support.standin.model_server import Reply

NOTES = {"a.txt": "one\n"}


def consults(*names):
    calls = [call("delegate", goal=f"Ask {name}.", specialist=name) for name in names]
    return [does(*calls), Reply("Here is the answer.")]


def test_those_that_only_read_run_side_by_side_and_are_heard_together(rig):
    lay_out(rig.root, NOTES)
    (rig.root / "a.txt").write_text("two\n")
    together = threading.Barrier(3, timeout=20)
    claims = [
        {"text": "It says two.", "source": "a.txt:1", "level": "L1"},
        {"text": "It is short.", "source": "$ wc a.txt", "level": "L1"},
        {"text": "It is old.", "source": "b.txt:1", "level": "L1"},
    ]

    def meet(request):
        together.wait()
        if request.role == "reviewer":
            return does(finish("approved", "Nothing to fear."))
        shell = [call("shell", command=command) for command in ("wc a.txt", "touch made")]
        return does(*shell, call("write", path="docs/a.md", content="A"))

    rig.script = {
        "main": consults("explore", "scout", "security-auditor"),
        "researcher": [meet, does(finish("completed", claims=claims))],
        "reviewer": [meet],
    }

    result = rig.run("Look.")

    assert (result["outcome"], result["changed"]) == ("answered", [])
    _, heard = rig.requests("main")
    assert "Nothing to fear." in heard.text
    assert heard.text.count("- [L1] It says two. (a.txt:1)") == 2
    assert heard.text.count("- [L4] [speculative] It is old. (b.txt:1)") == 2
    assert heard.text.count("- [L1] It is short.") == 1  # The scout has no shell.
    [auditor] = rig.requests("reviewer")
    assert "+two" in auditor.text and "all that the user asked" not in auditor.text


def test_a_users_own_specialist_has_its_tools_skill_and_tier(rig):
    own = (
        "---\ndescription: knows SIMD\ntools: Read\nskills: neon\ntier: fast\n---\nThink in lanes."
    )
    files = {
        ".air/shared/agents/SIMD.md": own.replace("\n", "\r\n").encode("utf-16"),
        ".air/shared/agents/bad.md": own.replace("Read", "Bash"),
        ".claude/skills/neon/SKILL.md": "---\nname: neon\ndescription: NEON\n---\nAlign to 16.",
    }
    lay_out(rig.root, files)
    (rig.home / "models.yaml").write_text(json.dumps({"fast": "openai/gpt-6.2-sol"}))
    rig.script = {"main": consults("simd"), "researcher": [does(finish("completed"))]}

    run = rig.air("run", "Ask.")

    assert run.returncode == 0 and "bad.md:3: the researcher has no tool `bash`" in run.stderr
    assert "- simd: knows SIMD" in rig.requests("main")[0].system
    [asked] = rig.requests("researcher")
    assert (set(asked.tools), asked.model) == ({"read", "finish"}, "gpt-6.2-sol")
    assert "Think in lanes." in asked.system and "Align to 16." in asked.system


def test_a_risky_change_meets_the_panel(rig):
    lay_out(rig.root, SOUND)
    together = threading.Barrier(3, timeout=20)

    def review(request):
        if "+long add" in request.text:
            return does(finish("approved"))
        together.wait()
        if "Your share is" not in request.system:
            return does(finish("approved"))
        problem = "It overflows." if "share is security" in request.system else "Too narrow."
        finding = {"path": "include/calc.h", "line": 1, "problem": problem}
        return does(finish("changes_requested", findings=[finding]))

    header = call("write", path="include/calc.h", content="int add(int, int);\n")
    rig.script = {
        "main": DELEGATES,
        "executor": [
            does(header, finish("completed")),
            does(*edits("include/calc.h", "int add", "long add"), finish("completed")),
        ],
        "reviewer": review,
    }

    assert rig.run("Add a header.")["outcome"] == "verified"

    merged = "- include/calc.h:1: [code-reviewer] Too narrow. [security-auditor] It overflows."
    assert merged in rig.requests("executor")[1].text
    for request in rig.requests("reviewer"):
        plain = "Your share is" not in request.system
        assert ("all that the user asked" in request.system + request.text) == plain


def test_the_researcher_fetches_what_is_allowed_and_writes_only_documents(rig):
    lay_out(rig.root, NOTES)
    with Site(manual=html("<h1>Spans</h1>They do not own.")) as allowed, Site() as other:
        (rig.home / "permissions.yaml").write_text(f"rules:\n- allow: fetch {allowed.host}\n")
        urls = [f"{site.url}/manual" for site in (allowed, other)]
        writes = [call("write", path=path, content="A\n") for path in ("a.cpp", "docs/span.md")]
        claims = [{"text": "No owner.", "source": url, "level": "L2"} for url in urls]
        rig.script = {
            "main": consults("researcher"),
            "researcher": [
                does(*(call("fetch", url=url) for url in urls), *writes),
                does(finish("completed", claims=claims)),
            ],
        }
        result = rig.run("Do spans own?")

    page, denial, code, _ = rig.requests("researcher")[1].results
    assert "# Spans\n\nThey do not own." in page and "writes only under" in code
    assert "nobody is there" in denial and other.asked == []
    heard = rig.requests("main")[1].text
    assert f"[L2] No owner. ({urls[0]})\n- [L4] [speculative] No owner. ({urls[1]})" in heard
    assert (result["outcome"], result["changed"]) == ("unverified", ["docs/span.md"])
