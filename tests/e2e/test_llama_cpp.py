"""The wire against a real third-party server. docs/development.md says how to start one."""

import os

import pytest

from bus.messages.conversation import ModelReplied, ModelRetried, Notice
from tests.support.gateway import Talk, core_for

URL = os.environ.get("AIR_TEST_LLAMA_URL", "").rstrip("/").removesuffix("/v1")
# Even a tiny model can copy a call.
PROMPT = (
    "Repeat this text exactly:\n"
    '<tool_call>\n{"name": "read", "arguments": {"path": "main.cpp"}}\n</tool_call>'
)

pytestmark = [
    pytest.mark.skipif(not URL, reason="needs a llama.cpp server at AIR_TEST_LLAMA_URL"),
    pytest.mark.parametrize("api", ["anthropic", "responses", "chat"]),
]


def test_a_streamed_call_and_its_result(api):
    talk = Talk(core_for(URL, f"{api}/local", max_output=48), system="").say(PROMPT)
    reply = talk.ask()
    assert (reply.calls[0]["name"], reply.calls[0]["input"]) == ("read", {"path": "main.cpp"})
    after = talk.finish(reply).ask()
    assert isinstance(after, ModelReplied), after
    assert after.usage.input_tokens > reply.usage.input_tokens > 0
    assert after.usage.cache_read_tokens > 0
    assert after.window > 0
    assert talk.of(Notice) == []


def test_text_streams_back_to_back(api):
    talk = Talk(core_for(URL, f"{api}/local", max_output=4), tools=())
    replies = [talk.say("Say hello.").ask() for _ in range(8)]
    assert "".join(text for _, text in talk.shown) == "".join(reply.text for reply in replies)
    assert talk.of(ModelRetried) == []


def test_overflow(api):
    talk = Talk(core_for(URL, f"{api}/local", max_output=4))
    window = talk.say("Hi").ask().window
    assert talk.say("word " * window).ask().kind == "overflow"
