"""What real servers do and the stand-in does not."""

import itertools
import json
import socket
import threading

import pytest

from actors.gateway import core, prices
from actors.gateway.answer import Tokens
from actors.gateway.core import Core
from bus.messages.conversation import ModelRetried, Notice
from bus.messages.settings import ModelSettings, Provider
from tests.support.gateway import KEY, Canned, Talk, canned_server, core_for

DONE = "data: [DONE]\n\n"


@pytest.fixture(autouse=True)
def quick_backoff(monkeypatch):
    monkeypatch.setattr(core, "FIRST_BACKOFF", 0.001)


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def call(arguments='{"path": "a"}', name="read", **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def message(stop="end_turn", *blocks):
    blocks = blocks or [{"type": "text", "text": "ok"}]
    starts = [
        {"type": "content_block_start", "index": index, "content_block": block}
        for index, block in enumerate(blocks)
    ]
    end = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"input_tokens": 9}}
    return [*starts, end, {"type": "message_stop"}]


def response(*items):
    done = [{"type": "response.output_item.done", "item": item} for item in items]
    return [*done, {"type": "response.completed", "response": {}}]


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


OK = [chunk("stop", content="ok"), DONE]


def start(server, model="chat/qwen", **options):
    return Talk(core_for(server.url, model, **options)).say("Fix it.")


@pytest.mark.parametrize(
    "pieces",
    [
        [call(id="a"), call('{"path": "b"}', id="b")],
        [call(index=0), call('{"path":', index=0), call('"b"}', None, index=0)],
        [call(id="a", index=0), call({"path": "b"}, id="b", index=0)],
        [call('{"path":', id="a"), call('"a"}', id="a"), call('{"path": "b"}', id="f.read:1")],
        [call(id="same", index=0), call('{"path": "b"}', id="same", index=1)],
        [
            call("", index=0, id="a"),
            call("", index=1, id="b"),
            call(name=None, index=0),
            call('{"path": "b"}', None, index=1),
        ],
    ],
)
def test_calls_are_pieced_together_however_they_are_labelled(pieces):
    with canned_server([*pieces, chunk("stop")]) as server:
        talk = start(server)
        first = talk.ask()
        calls = first.calls + talk.finish(first).ask().calls
    assert [c["input"]["path"] for c in calls] == ["a", "b", "a", "b"]
    assert len({c["id"] for c in calls}) == 4


def replies_in(body):
    return [entry for entry in body["messages"] if entry["role"] == "assistant"]


@pytest.mark.parametrize("model", ["chat/deepseek-v4", "chat/an-alias"])
def test_reasoning_content_is_beside_every_call(model):
    thinking = [chunk(reasoning_content="Hm."), call(), DONE]
    with canned_server([call(), DONE], thinking, [call(), DONE]) as server:
        talk = start(server, model)
        for _ in range(4):
            talk.finish(talk.ask())
        talk.core = core_for(server.url, model)
        talk.finish(talk.ask())
        talk.open("After a summary.")
        talk.core = core_for(server.url, model)
        talk.finish(talk.ask())
        talk.core = core_for(server.url, "chat/mistral")
        talk.ask()
    sent = [[r.get("reasoning_content") for r in replies_in(body)] for body in server.bodies]
    assert sent[3:] == [["", "Hm.", ""], ["", "Hm.", "", ""], [""] * 5, [None] * 6]


def test_openrouter_gets_its_details_back_and_caches_claude():
    detail = {"type": "reasoning.text", "index": 0}
    events = [
        ": OPENROUTER PROCESSING\n\n",
        chunk(reasoning="Hm", reasoning_details=[detail | {"text": "Hm"}]),
        chunk(reasoning="m.", reasoning_details=[detail | {"text": "m.", "signature": "s"}]),
        call(id="a", extra_content={"google": {"thought_signature": "g"}}),
        {"choices": [], "usage": {"prompt_tokens": 50, "completion_tokens": 5, "cost": 0.25}},
        DONE,
    ]
    with canned_server(events) as server:
        talk = start(server, "chat/anthropic/claude-opus-5.5")
        reply = talk.ask()
        talk.finish(talk.finish(reply).ask()).ask()
    (echo,) = replies_in(server.bodies[1])
    assert echo["reasoning_details"] == [detail | {"text": "Hmm.", "signature": "s"}]
    assert echo["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": "g"}}
    assert json.dumps(server.bodies[1]).count("cache_control") == 2
    assert (reply.usage.cost, reply.usage.unpriced_requests) == (0.25, 0)
    assert server.peers[1] == server.peers[2]  # The first shares its time with the models' listing.


def test_responses_items_come_back_with_their_phase():
    sealed = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}
    bare = {"type": "reasoning", "id": "rs_2", "summary": []}
    cut = {
        "type": "function_call",
        "id": "fc_2",
        "call_id": "c",
        "name": "read",
        "arguments": '{"p',
    }
    first = response(sealed, said("Hi", id="msg_1", phase="commentary"))
    refusal = Canned({"error": {"message": "Verify to generate reasoning summaries."}}, 400)
    with canned_server(refusal, first, response(bare, cut)) as server:
        talk = start(server, "responses/gpt-6.2-sol")
        talk.ask()
        reply = talk.say("On.").ask()
        assert "cut off" in reply.broken_calls["c"]
        talk.finish(reply).ask()
    body = server.bodies[-1]
    assert body["input"][0]["content"][0]["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert body["prompt_cache_key"] == server.bodies[0]["prompt_cache_key"]
    assert (body["store"], body["tools"][0]["strict"]) == (False, False)
    assert (body["input"][2], body["input"][3]["phase"]) == (sealed, "commentary")
    assert [item["id"] for item in body["input"] if "id" in item] == ["rs_1", "msg_1"]


def test_anthropic_settings_follow_the_models_api():
    yes, no = {"supported": True}, {"supported": False}
    new = {"thinking": {"types": {"adaptive": yes}}, "effort": yes}
    old = {"thinking": {"types": {"adaptive": no}}, "effort": no}
    models = [
        {"id": "claude-opus-5-6", "max_tokens": 128_000, "capabilities": new},
        {"id": "claude-haiku-4-5-20251001", "max_input_tokens": 150_000, "capabilities": old},
    ]
    hidden = [{"type": "redacted_thinking", "data": "x"}, {"type": "text", "text": "ok"}]
    pages = {"/v1/models": {"data": models}}
    with canned_server(message("end_turn", *hidden), pages=pages) as server:
        talk = start(server, "anthropic/claude-opus-5-6", effort="high")
        assert talk.ask().window == 1_000_000
        talk.say("On.").ask()
        older = start(server, "anthropic/claude-haiku-4-5", effort="high", temperature=0)
        assert older.ask().window == 150_000
    _, opus, haiku = server.bodies
    assert (opus["max_tokens"], opus["thinking"]["type"]) == (128_000, "adaptive")
    assert opus["output_config"] == {"effort": "high"}
    assert replies_in(opus)[0]["content"] == hidden
    assert not haiku.keys() & {"thinking", "output_config"}
    assert haiku["temperature"] == 0 and "temperature" not in opus


def test_a_silent_models_api_holds_nothing_up():
    over = threading.Event()
    with canned_server(OK, pages={"/v1/models": lambda: over.wait() and {}}) as server:
        reply = start(server, context=9000, max_output=100).ask()
        over.set()
    assert (reply.window, server.bodies[0]["max_tokens"]) == (9000, 100)


def test_dropped_tools_and_a_clipped_prompt_are_noticed_once():
    pages = {
        "/v1/models": {"data": [{"id": "m", "owned_by": "llamacpp", "meta": {"n_ctx": 4096}}]},
        "/props": {"chat_template_caps": {"supports_tools": False}},
    }
    with canned_server([{"usage": {"prompt_tokens": 4096}}, *OK], pages=pages) as server:
        talk = start(server)
        assert talk.ask().window == 4096
        talk.say("word " * 10_000).ask()
        talk.say("More.").ask()
    tools, clipped = talk.of(Notice)
    assert "--jinja" in tools.text
    assert "OLLAMA_CONTEXT_LENGTH" in clipped.text


def error(status, message, **fields):
    return Canned({"error": {"message": message, **fields}}, status)


@pytest.mark.parametrize(
    ("api", "answer", "kind", "words"),
    [
        (
            "anthropic",
            error(429, "x", error_code="enforced_spend_limit_reached"),
            "model",
            "credit",
        ),
        ("anthropic", error(404, "model: m", type="not_found_error"), "model", "--model"),
        ("anthropic", message("refusal"), "model", "declined"),
        ("anthropic", message("model_context_window_exceeded"), "overflow", "window"),
        ("responses", response({"type": "message", "content": [{"refusal": "No"}]}), "model", "No"),
        ("chat", [chunk("content_filter")], "model", "declined"),
        ("chat", [{"error": {"code": 402, "message": "Pay"}}], "model", "credit"),
        ("chat", error(401, f"Wrong key {KEY}\n\x1b[2J"), "model", "Wrong key [key] [2J"),
        ("chat", error(500, "x", type="exceed_context_size_error"), "overflow", "window"),
        ("chat", ['error: {"type": "exceed_context_size_error"}\n\n'], "overflow", "window"),
        (
            "chat",
            Canned({"error": "Trying to keep 9 tokens when context overflows"}),
            "overflow",
            "",
        ),
        ("chat", error(400, "requires --enable-auto-tool-choice"), "model", "Restart it"),
        ("chat", Canned({"hello": "world"}), "model", "`base_url`"),
    ],
)
def test_fatal_faults_are_not_retried(api, answer, kind, words):
    with canned_server(answer) as server:
        failure = start(server, f"{api}/m").ask()
    assert (failure.kind, len(server.bodies)) == (kind, 1)
    assert words in failure.reason


def endless(event):
    return lambda: itertools.repeat(event)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ([chunk(content="Half")], "ended early"),
        (["data: {oops\n\n"], "garbled"),
        ([chunk(content=[1])], "garbled"),
        ([chunk(content=" \n"), DONE], "empty"),
        ([{"error": {"code": 502, "message": "Upstream"}}], "Upstream"),
        (Canned({}, 503, {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}), "HTTP 503"),
        (endless(chunk(content="I will now run cmake. " * 5)), "repeating"),
        (endless(chunk(reasoning="Wait. " * 20)), "repeating"),
        (endless(call()), "repeating"),
        (endless(": ping\n\n"), "stalled"),
        (lambda: threading.Event().wait(0.5) or None, "stalled"),
    ],
)
def test_a_bad_stream_is_retried(answer, words):
    with canned_server(answer, OK) as server:
        talk = start(server, stall_seconds=0.2 if words == "stalled" else 30)
        assert talk.ask().text == "ok"
    assert words in talk.of(ModelRetried)[0].reason


def test_a_withdrawn_reply_runs_no_calls():
    use = {"type": "tool_use", "id": "t", "name": "read", "input": {}}
    with canned_server(message("schema_enforcement_failed", use), message()) as server:
        assert start(server, "anthropic/m").ask().calls == []


def test_a_long_table_is_no_loop():
    rows = [chunk(content=f"case {n}: return {n * n};\n" * 5) for n in range(400)]
    zeros = call(json.dumps({"content": "0x00, " * 5000}))
    with canned_server([*rows, zeros, DONE]) as server:
        reply = start(server).ask()
    assert (len(server.bodies), len(reply.calls)) == (1, 1)
    assert reply.usage.output_tokens > 10_000  # Estimated, as the server gave none.


def test_a_stale_connection_is_replaced_silently():
    with canned_server(OK, None, OK) as server:
        talk = start(server)
        talk.ask()
        assert talk.say("More.").ask().text == "ok"
    assert (len(server.bodies), talk.of(ModelRetried)) == (3, [])


def test_a_server_that_is_not_running_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        failure = Talk(core_for(f"http://{address}", "chat/m")).say("Hi").ask()
    assert address in failure.reason
    assert "4 tries" in failure.reason


@pytest.mark.parametrize("model", ["claude-opus-5-6", "claude-sonnet-4-5", "gpt-5.6-sol", "gpt-4o"])
@pytest.mark.parametrize("size", [9000, 500_000])
def test_cost_agrees_with_genai_prices(model, size):
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=size,
        cache_read_tokens=5000,
        cache_write_tokens=3000,
        cache_write_1h_tokens=2000,
        output_tokens=70,
    )
    expected = float(genai_prices.calc_price(usage, model).total_price)
    tokens = Tokens(size, 5000, 3000, 2000, 70)
    assert prices.cost(prices.find(model, None), tokens) == pytest.approx(expected)


def test_a_recording_plays_to_its_end(tmp_path):
    path = tmp_path / "run.json"
    provider = Provider(api="replay", base_url=str(path))
    talk = Talk(Core(ModelSettings(providers={"demo": provider}, default="demo/run"), {}))
    assert talk.say("Hi").ask().kind == "config"
    steps = [{"calls": [{"name": "read", "arguments": {"path": "a"}}]}, {"text": "All  done.\n"}]
    path.write_text(json.dumps({"executor": steps}))
    first = talk.ask()
    assert (first.calls[0]["input"], first.usage.cost) == ({"path": "a"}, 0)
    assert talk.finish(first).ask().text == "All  done.\n"
    assert talk.shown == [("text", "All  "), ("text", "done.\n")]
    assert "no reply 3 for the executor" in talk.say("More.").ask().reason
