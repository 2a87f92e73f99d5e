import msgpack
import pytest

from bus.codec import MAX_MESSAGE_BYTES, BadMessage, pack, unpack
from bus.messages.base import TYPES, Envelope, Event
from bus.messages.conversation import Notice
from bus.messages.store import KeepArtifact, Record


def wrapped(message):
    return Envelope(id="1", sender="main", time=1, message=message)


def test_nested_messages_keep_their_types():
    envelope = wrapped(Record(events=[Notice(text="工资")]))

    assert unpack(pack(envelope)) == envelope


def test_a_name_that_is_not_utf8_still_travels():
    assert unpack(pack(wrapped(Notice(text="a\udcff")))).message.text == "a\\udcff"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "wire version 2"),
        ({"message": {"type": "nonsense"}}, "unknown message type"),
        ({"message": {"type": "notice", "text": 5}}, "malformed"),
        ({"message": []}, "malformed"),
    ],
)
def test_a_wrong_message_is_refused_with_the_reason(change, words):
    with pytest.raises(BadMessage, match=words):
        unpack(msgpack.packb(wrapped(Notice(text="")).model_dump() | change))


@pytest.mark.parametrize("data", [b"", b"\xc1", b"\x01", b"\x90"])
def test_garbage_is_refused(data):
    with pytest.raises(BadMessage):
        unpack(data)


def test_the_sender_refuses_what_would_cut_the_connection():
    with pytest.raises(BadMessage, match="over the limit"):
        pack(wrapped(KeepArtifact(content=bytes(MAX_MESSAGE_BYTES), summary="")))


def test_every_event_says_whether_it_is_durable():
    events = [kind for kind in TYPES.values() if issubclass(kind, Event) and kind is not Event]

    assert {kind.stream for kind in events} == {"job", "step", "live"}
