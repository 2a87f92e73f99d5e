"""What the transcript and the HUD make of foreign text and of figures."""

import pytest

from bus.messages.builder import BuildProgress
from bus.messages.conversation import ToolOutput
from bus.messages.job import JobFinished
from bus.messages.task import Finding, ReviewerResult
from ui.items import Call, Ending, Listing, Note, Speech, UserWords, Verdict
from ui.tui.facts import Facts
from ui.tui.hud import activity, hud
from ui.tui.markdown import blocks
from ui.tui.painter import Painter
from ui.tui.palette import PALETTES
from ui.tui.preferences import Preferences

HOSTILE = "[bold]a[/] :smile: std::set<int> \x1b]52;c;eA==\x07\x1b[2J\x9b\u202e &#x202e; 中"
ITEMS = [
    UserWords(text=HOSTILE),
    Speech(text=HOSTILE, thinking=HOSTILE, done=True),
    Call(name="shell", subject=HOSTILE, live=HOSTILE),
    Call(name=HOSTILE, output=ToolOutput(text=HOSTILE, is_error=True)),
    Call(name="edit", output=ToolOutput(text="x", diff=f"--- a\n+++ b\n@@ -1 +1 @@\n+{HOSTILE}\n")),
    Note(text=HOSTILE),
    Listing(title=HOSTILE, rows=[("a", HOSTILE)]),
    Verdict(
        result=ReviewerResult(status="blocked", summary="", findings=[Finding(problem=HOSTILE)])
    ),
    Ending(
        seconds=1,
        finished=JobFinished(
            job="j",
            outcome="failed",
            summary="",
            problem=HOSTILE,
            changed=[],
            receipt=None,
            usage={},
        ),
    ),
]


@pytest.mark.parametrize("item", ITEMS)
def test_foreign_text_stays_text_and_fits(item):
    paint = Painter(PALETTES["dark"])

    text = "".join(row.text for row in paint(item, 100, True))

    assert "[bold]a[/] :smile: std::set<int>" in text
    assert text.isprintable()
    assert max(row.cell_length for row in paint(item, 30, True)) <= 30


def test_a_reply_is_cut_into_blocks_but_never_inside_a_fence_or_a_list_item():
    text = "a\n\n```\nb\n\nc\n```\n\n- d\n\n  e\n\nf"

    assert [part.strip() for part in blocks(text)] == ["a", "```\nb\n\nc\n```", "- d\n\n  e", "f"]


def test_a_diff_keeps_lines_that_look_like_headers():
    diff = "--- a/x\n+++ b/x\n@@ -7,2 +7,2 @@\n--- i;\n+++ i;\n same\n"

    rows = [row.text.split() for row in Painter(PALETTES["light"]).diff(diff, 40)]

    assert rows == [["---", "i;"], ["7", "+++", "i;"], ["8", "same"]]


def facts(preset="full", language="en"):
    return Facts(Preferences(preset, language, "dark"), "calc", git="main*")


@pytest.mark.parametrize(("tokens", "colour"), [(69, "good"), (70, "warn"), (85, "bad")])
def test_the_context_bar_changes_colour_at_its_thresholds(tokens, colour):
    shown = facts("minimal")
    shown.view.status.context, shown.view.status.window = tokens, 100

    line = hud(shown, 80)

    assert line.spans[-1].style == getattr(shown.palette, colour)
    assert ("/100" in line.plain) == (colour == "bad")


def test_presets_show_more_and_more():
    lines = {preset: hud(facts(preset), 80).plain for preset in ("minimal", "essential", "full")}

    assert [("calc main*" in line, "session" in line) for line in lines.values()] == [
        (False, False),
        (True, False),
        (True, True),
    ]


def test_a_build_shows_n_of_m_in_either_language():
    for language, word in (("en", "build"), ("zh", "构建")):
        shown = facts(language=language)
        shown.view.status.progress = BuildProgress(stage="build", done=3, total=40)

        assert f"{word} 3/40" in activity(shown, busy=True).plain
