"""The gateway's core against the strict stand-in, on all three APIs."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from actors.gateway import core
from bus.client import Refused
from bus.messages.base import Failure
from bus.messages.conversation import Budget, ModelRetried, Notice
from tests.support.gateway import Talk, core_for
from tests.support.standin.model_server import Fault, ModelServer, Reply, ToolCall

MODELS = ["anthropic/claude-opus-5-6", "responses/gpt-6.2-sol", "chat/gpt-5.6-sol"]
every_api = pytest.mark.parametrize("model", MODELS)
READING = Reply(
    "Reading 源文件.",
    [ToolCall("read", {"path": "a.cpp"}), ToolCall("read", {"path": "b\u2028.cpp"})],
    thinking="Both files matter.",
)


@pytest.fixture(autouse=True)
def quick_backoff(monkeypatch):
    monkeypatch.setattr(core, "FIRST_BACKOFF", 0.001)


@contextmanager
def serving(*answers, **options):
    """Gives each answer once, and the last for ever."""
    script = itertools.chain(answers, itertools.repeat(answers[-1]))

    def policy(request):
        answer = next(script)
        return answer(request) if callable(answer) else answer

    with ModelServer(policy, **options) as server:
        yield server
    assert server.violations == []


def start(server, model, **options):
    return Talk(core_for(server.url, model, **options)).say("Fix it.")


@every_api
def test_tool_rounds_hit_the_cache_and_never_refetch(model):
    with serving(READING) as server:
        talk = Talk(core_for(server.url, model), system="Rule. " * 1500).say("Fix it.")
        talk.task = "j1/修复"
        first = talk.ask()
        second = talk.say("Hurry.").finish(first).ask()
        third = talk.finish(second).ask()
    assert first.text == "Reading 源文件."
    assert [call["input"] for call in first.calls] == [call.arguments for call in READING.calls]
    request = server.log[1].request
    assert [part.kind for part in request.parts[-3:]] == ["result", "result", "user"]
    assert (request.role, request.task) == ("executor", "j1/%E4%BF%AE%E5%A4%8D")
    assert third.usage.cache_read_tokens == server.log[2].cached_tokens
    assert third.usage.cache_read_tokens > 0.9 * second.usage.input_tokens
    assert third.usage.input_tokens == server.log[2].input_tokens
    assert 0 < third.usage.cost < first.usage.cost
    assert third.window == 200_000
    assert talk.fetches == 1
    assert "".join(text for kind, text in talk.shown if kind == "text") == first.text * 3


def test_anthropic_writes_hour_long_entries_at_their_price():
    with serving(Reply("ok")) as server:
        reply = Talk(core_for(server.url, MODELS[0]), system="Rule. " * 1500).say("Hi").ask()
    (exchange,) = server.log
    assert exchange.cache_write_1h_tokens == exchange.input_tokens
    assert reply.usage.cost == pytest.approx((8 * exchange.input_tokens + 20) / 1e6)


@every_api
def test_a_restart_sends_the_same_bytes_and_buys_nothing_twice(model):
    with serving(READING) as server:
        talk = start(server, model)
        talk.finish(talk.ask())
        asked = talk.command()
        reply = talk.ask()
        talk.finish(reply).ask()
        assert talk.core.answer(asked, talk) == reply
        assert core_for(server.url, model).answer(asked, talk) == reply
        talk.events.pop()
        talk.core = core_for(server.url, model)
        talk.ask()
    assert len(server.log) == 4
    assert server.log[3].request.body == server.log[2].request.body


def reasoning_in(exchange):
    sent = json.dumps(exchange.request.body)
    return sent.count('"signature"'), sent.count('"encrypted_content"')


def test_reasoning_returns_only_to_its_model_in_its_epoch():
    opus, sol, chat = MODELS
    with serving(READING) as server:
        talk = start(server, opus)
        for model in (opus, sol, chat, "anthropic/claude-sonnet-5-6", opus, sol, opus):
            talk.core.settings = talk.core.with_default(model)
            talk.finish(talk.ask())
        talk.open("A new prompt.")
        for model in (opus, opus, sol):
            talk.core.settings = talk.core.with_default(model)
            talk.finish(talk.ask())
    counts = [reasoning_in(exchange) for exchange in server.log]
    assert counts == [(0, 0)] * 4 + [(1, 0), (0, 1), (2, 0), (0, 0), (1, 0), (0, 0)]


@every_api
def test_a_ragged_history_is_repaired(model):
    with serving(READING, Reply("One."), Reply("Two.")) as server:
        talk = start(server, model)
        calling = talk.ask()
        talk.say("Stop.").say("  ").ask()
        talk.ask()
        talk.finish(calling).ask()
    assert "interrupted" in server.log[1].request.results[0]
    assert server.log[2].request.parts[-1].text == "Continue."
    assert "int main" in server.log[3].request.parts[-1].text


@every_api
def test_broken_calls_stay_in_the_history(model):
    calls = [
        ToolCall("read", {"path": "a.cpp"}),
        ToolCall("read", raw="{'path': 1}"),
        ToolCall("read", raw='["a"]'),
        ToolCall("read", {"offset": 10**30}),
        ToolCall("functions.read me"),
        ToolCall("read", {"path": "b.cpp", "more": "x" * 100}),
    ]
    with serving(Reply(calls=calls, truncated=True), Reply("Sorry.")) as server:
        talk = start(server, model)
        reply = talk.ask()
        assert talk.finish(reply).ask().text == "Sorry."
    assert reply.truncated
    problems = [reply.broken_calls.get(call["id"], "") for call in reply.calls]
    assert problems[0] == ""
    assert all("JSON" in problem for problem in problems[1:4])
    assert "not a tool's name" in problems[4]
    assert "cut off" in problems[5]


@every_api
def test_a_reply_that_only_thought_can_be_followed(model):
    with serving(Reply(thinking="Hm, " * 9, truncated=True), Reply("Done.")) as server:
        talk = start(server, model)
        assert talk.ask().truncated
        assert talk.say("Go on.").ask().text == "Done."


@every_api
def test_passing_faults_are_retried_visibly(model):
    kinds = ["overloaded", "server_error", "disconnect", "stream_error", "empty"]
    faults = [Fault("stall"), Fault("rate_limit", retry_after=0.02), *map(Fault, kinds)]
    with serving(*faults, Reply("Whole.")) as server:
        talk = start(server, model, stall_seconds=0.3)
        reply = talk.ask()
    assert reply.content[0]["text"] == "Whole."
    retries = talk.of(ModelRetried)
    assert [retry.attempt for retry in retries] == [1, 2, 3, 4, 5, 6, 7]
    assert "stalled" in retries[0].reason
    assert retries[1].wait == 0.02
    assert (retries[2].usage.tokens, retries[6].usage.requests) == (0, 1)


@every_api
@pytest.mark.parametrize(
    ("fault", "words", "requests"),
    [
        (Fault("auth"), "TEST_KEY", 1),
        (Fault("quota"), "Add credit", 1),
        (Fault("rate_limit", retry_after=3 * 86400), "4320 minutes", 1),
        (Fault("overloaded"), "gave up after 8 tries", 8),
    ],
)
def test_a_lasting_fault_is_one_line(model, fault, words, requests):
    with serving(fault) as server:
        failure = start(server, model).ask()
    assert (failure.kind, len(server.log)) == ("model", requests)
    assert words in failure.reason
    assert "\n" not in failure.reason


@every_api
def test_overflow_is_its_own_failure(model):
    with serving(Reply("ok"), context_limit=500) as server:
        assert start(server, model).say("word " * 1000).ask().kind == "overflow"
    assert len(server.log) == 1


def test_an_ask_after_a_failure_repeats_no_news():
    with serving(Fault("auth"), Reply("ok")) as server:
        talk = start(server, MODELS[0])
        talk.ask()
        talk.say("Again.").ask()
    assert (server.log[1].request.text, talk.fetches) == ("Fix it.\nAgain.", 1)


@every_api
@pytest.mark.parametrize("moment", ["before headers", "midway", "between tries"])
def test_cancel_ends_any_wait(model, moment):
    waiting, over = threading.Event(), threading.Event()

    def hold(_):
        waiting.set()
        over.wait()
        return Reply("late")

    answer = {"before headers": hold, "midway": Fault("stall")}.get(moment)
    with serving(Reply("ok"), answer or Fault("rate_limit", 100)) as server:
        talk = start(server, model)
        talk.ask()
        talk.show = talk.record = lambda *_: waiting.set()
        asking = ThreadPoolExecutor().submit(talk.say("More.").ask)
        assert waiting.wait(30)
        talk.cancel()
        assert asking.result(30).kind == "interrupted"
        over.set()


def test_a_token_budget_counts_cached_tokens_and_can_be_raised():
    with serving(Reply("ok")) as server:
        talk = Talk(core_for(server.url, MODELS[0]), system="Rule. " * 1500)
        talk.budget = Budget(tokens=4000)
        talk.say("1").ask()
        assert talk.say("2").ask().usage.cache_read_tokens > 2000
        failure = talk.say("3").ask()
        assert (failure.kind, len(server.log)) == ("budget", 2)
        assert "--budget" in failure.reason
        talk.budget = Budget(dollars=5)
        assert talk.ask().text == "ok"


def test_an_unknown_price_is_noticed_once():
    with serving(Reply("ok")) as server:
        talk = Talk(core_for(server.url, "chat/deepseek-r1"), budget=Budget(dollars=1))
        usage = talk.say("1").ask().usage + talk.say("2").ask().usage
    assert (usage.cost, usage.unpriced_requests) == (0, 2)
    assert len(talk.of(Notice)) == 1


def test_a_reply_that_the_store_refuses_is_forgotten():
    def refuse(_):
        raise Refused(Failure(kind="conflict", reason="Taken."))

    with serving(Reply("Lost."), Reply("Kept.")) as server:
        talk = start(server, MODELS[0])
        stale = talk.command()
        talk.record = refuse
        with pytest.raises(Refused):
            talk.ask()
        del talk.record
        talk.say("Newer.").ask()
        assert talk.core.answer(stale.model_copy(update={"position": 0}), talk).kind == "conflict"
    assert server.log[1].request.text == "Fix it.\nNewer."


def test_the_oldest_conversation_is_left_to_the_store(monkeypatch):
    monkeypatch.setattr(core, "KEPT_CONVERSATIONS", 2)
    with serving(Reply("ok")) as server:
        shared = core_for(server.url, MODELS[2])
        a, b, c = (Talk(shared, name) for name in "abc")
        for talk in (a, b, a, c, a, b):
            talk.say("Hi").ask()
    assert (a.fetches, b.fetches) == (1, 2)


def test_siblings_share_the_first_one_s_cache_entry():
    with serving(Reply("ok"), ttft=0.1) as server, ThreadPoolExecutor() as pool:
        shared = core_for(server.url, MODELS[0])
        talks = [Talk(shared, name, system="Rule. " * 1500).say(name) for name in "abc"]
        replies = list(pool.map(Talk.ask, talks))
    assert sum(reply.usage.cache_read_tokens > 0 for reply in replies) == 2
