import apsw
import pytest

from bus.messages.base import Done, Envelope
from bus.messages.conversation import EpochOpened, MessageAdded, ModelReplied, Notice, Usage
from bus.messages.store import Fetch, SaveDraft
from persistence.artifacts import Artifacts
from persistence.errors import StorageError
from persistence.session.journal import PAGE_BYTES, Journal
from persistence.session.tables import Conflict

EPOCH = EpochOpened(conversation="c", epoch=0, role="main", system="s", tools=[])


def command(id):
    return Envelope(id=id, sender="main", time=0, message=Done())


def said(position, text="hi"):
    return MessageAdded(conversation="c", position=position, text=text)


def reply(position):
    usage, content = Usage(requests=1, input_tokens=7), [{"type": "text", "text": "ho"}]
    where = {"conversation": "c", "position": position, "job": "j1"}
    return ModelReplied(**where, role="main", model="a/b", content=content, usage=usage)


@pytest.fixture
def journal(tmp_path):
    return Journal(tmp_path / "session.db", writable=True)


def test_events_come_back_whole_and_chained_within_their_stream(journal, tmp_path):
    events = [Notice(text="工资"), EPOCH, said(0), Notice(text="b")]

    entries = journal.append(command("a"), events)

    assert [(entry.seq, entry.after) for entry in entries] == [(1, 0), (2, 0), (3, 2), (4, 1)]
    reopened = Journal(tmp_path / "session.db")
    assert [entry.message for entry in reopened.read(Fetch())] == events
    assert [entry.seq for entry in reopened.read(Fetch(stream="job", after=1))] == [4]
    assert reopened.recorded_by("a") == [1, 2, 3, 4]


@pytest.mark.parametrize("wrong", [said(0), said(2), EPOCH])
def test_a_conflict_commits_nothing_and_leaves_no_gap(journal, wrong):
    journal.append(command("a"), [EPOCH, said(0)])

    with pytest.raises(Conflict):
        journal.append(command("b"), [Notice(text="lost"), wrong])

    assert [entry.seq for entry in journal.append(command("c"), [said(1)])] == [3]


def test_a_reply_is_counted_and_replaces_its_draft(journal):
    draft, drafts = (
        SaveDraft(conversation="c", position=1, text="h"),
        "SELECT text FROM message_drafts",
    )
    journal.append(command("a"), [EPOCH, said(0)])
    journal.save_draft(draft)
    assert journal.db.execute(drafts).get == "h"

    journal.append(command("b"), [reply(1), said(2), reply(3)])
    journal.save_draft(draft)

    assert journal.db.execute(drafts).get is None
    assert journal.spent("j1").roles == {"main": Usage(requests=2, input_tokens=14)}


def test_pages_are_bounded(journal):
    journal.append(command("a"), [EPOCH, *(said(n, "x" * PAGE_BYTES) for n in range(2))])

    first = journal.page(Fetch())
    second = journal.page(Fetch(after=first.events[-1].seq))

    assert [(len(p.events), p.more, p.head) for p in (first, second)] == [
        (2, True, 3),
        (1, False, 3),
    ]


def test_a_newer_format_is_refused(tmp_path):
    apsw.Connection(str(tmp_path / "session.db")).pragma("user_version", 99)

    with pytest.raises(StorageError, match="Upgrade air"):
        Journal(tmp_path / "session.db", writable=True)


def test_artifacts_are_found_by_hash_and_by_nothing_else(tmp_path):
    artifacts = Artifacts(tmp_path / "artifacts")

    kept = artifacts.keep(b"log", "a log")

    assert artifacts.open(kept.hash[:12]) == b"log"
    assert [artifacts.open(prefix) for prefix in ("", "*", "../x", "0" * 12)] == [None] * 4
