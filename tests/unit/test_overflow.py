"""What an overflow says of a model's window."""

from unittest.mock import Mock

from actors.step.compaction import Compaction
from actors.step.transcript import Transcript
from bus.messages.conversation import MessageAdded


def test_a_smaller_models_overflow_does_not_shrink_the_larger_ones_window():
    transcript = Transcript()
    transcript.room.add(MessageAdded(conversation="c", position=0, text="x" * 100_000))
    compaction = Compaction(Mock(), Mock(conversation="c", transcript=transcript), Mock())

    def window_after_a_reply(stated):
        transcript.turns, transcript.room.window = transcript.turns + 1, stated
        compaction.before_asking("j1")
        return compaction._window

    window_after_a_reply(200_000)
    compaction.after_overflow("j1")
    assert [window_after_a_reply(stated) for stated in (8000, 200_000)] == [8000, 200_000]
