"""The tap's lines, filters, rates and chains, without a cluster."""

import json

import click
import pytest

from bus.messages import builder, conversation, evidence, job, store
from bus.messages import task as tasks
from bus.messages.base import TYPES, Done, Envelope, Failure
from persistence.errors import ConfigError
from persistence.layout import Session
from persistence.session import journal
from ui.tap import causes, filters, render
from ui.tap.filters import Filter
from ui.tap.rates import Rates
from ui.tap.row import Row
from ui.tap.traffic import journalled

NOTICE = conversation.Notice(text="hello")
GREEN = builder.TestsFinished(
    tree="", result=evidence.TestResult(build=evidence.BuildResult(status="passed"))
)


def envelope(message, sender="main", id="m1", cause="", **more):
    return Envelope(id=id, sender=sender, cause=cause, time=1e9, message=message, **more)


def row(message, sender="main", to="", **more):
    return Row.of(envelope(message, sender, **more), to)


def plain(row, **options):
    return click.unstyle(render.as_text(row, **options))


def test_a_type_with_no_summary_shows_what_differs_from_its_defaults():
    line = plain(row(store.Fetch(after=7, types=list("abcdef")), to="store"))
    words = " ".join(line.split()[1:])
    assert words == "main > store command.fetch m1 after=7 types=[a, b, c, d and 2 more]"


def test_an_answer_names_its_command():
    line = plain(row(Failure(kind="budget", reason="Spent."), "gateway", "main", cause="main@0.1"))
    assert "answer.failure" in line and line.endswith("m1 <- main@0.1 budget: Spent.")


def test_every_type_that_needs_no_fields_is_one_line():
    simple = [
        kind
        for kind in TYPES.values()
        if not any(field.is_required() for field in kind.model_fields.values())
    ]
    assert len(simple) > 10
    for kind in simple:
        assert len(plain(row(kind(), to="store")).splitlines()) == 1


@pytest.mark.parametrize("full", [False, True])
def test_foreign_text_cannot_steer_the_terminal(full):
    text = "修\x1b]0;title\x07\x1b[2J\x9b\u202e\r\n好"
    shown = row(conversation.Notice(text=text), sender=text, id=text, cause=text)
    line = plain(shown, full=full)
    assert "修" in line and not set(line) & set("\x1b\x07\x9b\u202e\r")
    assert "\x1b[2J" not in render.as_text(shown, full=full)
    assert full or "\n" not in line
    assert render.as_json(shown).isascii()
    assert json.loads(render.as_json(shown))["message"]["text"] == text


def test_an_artifact_is_shown_as_its_size():
    shown = row(store.KeepArtifact(content=b"\xff" * 5000, summary="log"), to="store")
    assert json.loads(render.as_json(shown))["message"]["content"] == {"bytes": 5000}
    assert "content=<5.0k bytes>" in plain(shown)
    assert '"bytes": 5000' in plain(shown, full=True)


@pytest.mark.parametrize(
    ("topic", "passes"),
    [("job.", True), ("NOTI", True), ("*.notice", True), ("n*e", True), ("step.*", False)],
)
def test_a_topic_is_a_prefix_a_part_or_a_glob(topic, passes):
    assert Filter(topics=[topic, "other"]).passes(row(NOTICE)) == passes


@pytest.mark.parametrize(
    ("actor", "passes"),
    [("executor", True), ("t1-executor-2", True), ("gateway", True), ("main", False), ("", False)],
)
def test_an_actor_is_a_name_or_a_role_on_either_side(actor, passes):
    assert Filter(actors=[actor]).passes(row(Done(), "gateway/77", "t1-executor-2")) == passes


def test_a_task_takes_in_what_its_commands_lead_to(monkeypatch):
    monkeypatch.setattr(filters, "REMEMBERED_COMMANDS", 2)
    wanted = Filter(topics=["live", "job"], tasks=["t1"])
    progress = builder.BuildProgress(stage="build", done=1, total=2)
    for id in "abc":
        assert not wanted.passes(row(builder.RunTests(), "t1-verifier-1", "builder", id=id))
    heard = [wanted.passes(row(progress, "builder/1", cause=id)) for id in "abcd"]
    assert heard == [False, True, True, False]
    assert wanted.passes(row(tasks.TaskFinished(task="t1", status="completed")))
    assert not wanted.passes(row(tasks.TaskFinished(task="t10", status="completed"), "t10-x-1"))


def test_rates_are_over_the_whole_time(capsys):
    rates, notice = Rates(in_place=False, colour=False), row(NOTICE)
    for when in (10, 12, 14):
        rates.note_time(when)
        rates.add(notice)
    rates.conclude(as_json=True)
    assert json.loads(capsys.readouterr().out) == {
        "topic": "job.notice",
        "messages": 3,
        "bytes": 3 * notice.size,
        "messages_per_second": 0.75,
        "bytes_per_second": 0.75 * notice.size,
        "seconds": 4,
    }


def session_with(folder, *records):
    session = Session(folder)
    book = journal.Journal(session.database, writable=True)
    for record in records:
        book.append(record, [record.message])
    book.db.close()
    return session


def test_the_journal_is_read_in_pages_up_to_a_point(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "PAGE_BYTES", 20)
    session = session_with(tmp_path, *(envelope(NOTICE, id=f"c{n}") for n in range(9)))
    assert [row.seq for row in journalled(session, 1, 6)] == [2, 3, 4, 5, 6]


def test_a_numbered_command_is_traced_to_the_attempt_that_sent_it(tmp_path):
    name, client = "t1-verifier-1", "0123456789ab"
    task = tasks.TaskCreated(job="j1", task="t1", kind="gate", goal="", words=[])
    started = tasks.AttemptStarted(task="t1", attempt=name, role="verifier", conversation=name)
    session = session_with(
        tmp_path,
        envelope(job.JobStarted(job="j1", text="", terms=job.Terms()), id="a"),
        envelope(task, id="b", cause="e1"),
        envelope(started, "scheduler", id="c", cause="e2"),
        envelope(GREEN, "builder/1", id="d", cause=f"{client}-2"),
        envelope(NOTICE, name, id=f"{client}-3", cause="e4"),
    )
    chain = [(row.id, row.sender) for row in causes.why(session, "5")]
    assert chain[2:] == [
        ("e3", "scheduler"),
        (f"{client}-2", name),
        ("e4", "builder/1"),
        ("e5", name),
    ]
    wanted = Filter(tasks=["t1"], issuer=lambda id: causes.issuer(session, id))
    assert [row.seq for row in journalled(session) if wanted.passes(row)] == [2, 3, 4, 5]


def test_the_users_words_come_from_a_front_end(tmp_path):
    id = "0123456789ab-1"
    spoke = job.UserSpoke(id=id, text="Hi.", terms=job.Terms(), queued=False, review=False)
    chain = causes.why(session_with(tmp_path, envelope(spoke, id=id, cause=id)), id)
    assert [(row.type, row.sender) for row in chain] == [("submit", "ui"), ("user_spoke", "main")]


def test_a_chain_ends_even_if_causes_form_a_circle(tmp_path):
    records = envelope(NOTICE, id="a", cause="e2"), envelope(NOTICE, id="b", cause="e1")
    chain = causes.why(session_with(tmp_path, *records), "e2")
    assert [row.seq for row in chain] == [0, 1, 2]


@pytest.mark.parametrize("id", ["", "0", "2", "9" * 30, "main@0.7", "x@1:build", "没有"])
def test_an_unknown_id_is_refused(tmp_path, id):
    with pytest.raises(ConfigError, match="from 1 to 1"):
        list(causes.why(session_with(tmp_path, envelope(NOTICE)), id))
