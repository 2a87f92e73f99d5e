"""What an editor is told when streams break and diffs are odd."""

from pathlib import Path

from bus.messages.base import Envelope
from bus.messages.conversation import Delta, ModelReplied, ToolOutput, Usage
from tools.splice import DIFF_LINES, Span, diff, narrowed
from ui.acp.calls import progress
from ui.acp.narrator import Narrator
from ui.items import Call


def streamed(deltas, *blocks):
    content = [{"type": "text", "text": text} for text in blocks]
    where = {"conversation": "main", "position": 1}
    events = [Delta(kind="text", text=text, **where) for text in deltas]
    events += [
        ModelReplied(job="j1", role="main", model="m", content=content, usage=Usage(), **where)
    ]
    narrator = Narrator(Path("/p"))
    entries = (Envelope.model_construct(message=event, seq=0, time=0) for event in events)
    return [update.content.text for entry in entries for update in narrator.updates(entry)]


def test_a_reply_is_told_once_unless_its_middle_was_lost():
    assert streamed(["One ", "two"], "One two three") == ["One ", "two", " three"]
    assert streamed(["One.", "Two."], "One.", "Two.") == ["One.", "Two."]
    assert streamed(["One ", "three"], "One two three") == ["One ", "three", "\n\nOne two three"]


def edited(before, spans):
    output = ToolOutput(text="Edited.", diff=diff("f", before, spans), seen={"f": "hash"})
    return progress(Call(name="edit", output=output), Path("/p"))


def test_each_hunk_is_a_diff_even_where_the_text_looks_like_one():
    middle = "".join(f"line {number}\n" for number in range(20))
    before, after = f"-- a\n{middle}@@ -1,1 +1,1 @@\n\n", f"++ b\n{middle}@@ -2,2 +2,2 @@\n\n"
    last = before.index("@@")
    shown = edited(before, [Span(0, 4, "++ b"), *narrowed(last, before[last:], after[last:])])
    first, second = shown["content"]
    assert before.startswith(first.old_text) and after.startswith(first.new_text)
    assert before.endswith(second.old_text) and after.endswith(second.new_text)
    assert [place.line for place in shown["locations"]] == [1, 22]


def test_a_diff_that_was_cut_says_so():
    created, note = edited("", [Span(0, 0, "x\n" * 2 * DIFF_LINES)])["content"]
    assert (created.path, created.old_text) == ("/p/f", None)
    assert "left out" in note.content.text
