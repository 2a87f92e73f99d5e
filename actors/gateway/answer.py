"""One reply as it streams in, and the checks that make it fit to store."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any, Literal

import msgpack
from pydantic_core import from_json

from actors.gateway.faults import COSTLY_TRIES, passing
from bus.messages.conversation import Block

Json = dict[str, Any]
Shown = Literal["text", "thinking"]
Show = Callable[[Shown, str], None]

THINKING = ("thinking", "redacted_thinking")
# So many characters of one pattern are a model in a loop. A file may well hold a table of zeros.
LOOP_CHARACTERS = {"text": 16_000, "thinking": 16_000, "arguments": 64_000}
MOST_CALLS = 128  # In one reply; more is a model in a loop too.
MOST_CHARACTERS = 4_000_000  # Keeps a runaway server from filling memory and the bus.
# What all three APIs accept, so that a stored call can go to any provider.
CALL_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")
TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")

NOTHING_SAID = "(The output limit was reached before any answer.)"
CUT_OFF = (
    "This call was cut off before its end, so it did not run. Send it again in smaller pieces: "
    "for a long file, write the first part and add the rest with edits."
)
MALFORMED = (
    "This call did not run, as its arguments are not one valid JSON object ({}). "
    "Send it again, with quotes, backslashes and line breaks escaped."
)
BAD_NAME = "This call did not run, as {!r} is not a tool's name. Use one of the listed tools."


@dataclass
class Tokens:
    input: int = 0  # The whole prompt; the next two are shares of it.
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # A share of the writes.
    output: int = 0
    dollars: float | None = None  # Where the service itself says.


class Answer(ABC):
    def __init__(self, show: Show) -> None:
        self.tokens = Tokens()
        self.ended = False  # The stream's final event has come.
        self.truncated = False
        self.characters = 0
        self._show = show
        self._recent = {kind: list[str]() for kind in LOOP_CHARACTERS}
        self._unchecked = dict.fromkeys(LOOP_CHARACTERS, 0)
        self._calls = 0

    @abstractmethod
    def take(self, event: Json) -> None: ...

    @abstractmethod
    def blocks(self) -> list[Block]:
        """With each call's `input` still as the text that was sent."""

    def hear(self, kind: Shown | Literal["arguments"], text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"a piece of {kind} is not a string")
        if kind != "arguments":
            self._show(kind, text)
        self.characters += len(text)
        self._recent[kind].append(text)
        self._unchecked[kind] += len(text)
        if self._unchecked[kind] >= (window := LOOP_CHARACTERS[kind]):
            recent = "".join(self._recent[kind])[-window:]
            self._recent[kind], self._unchecked[kind] = [], 0
            self._cut_if(recent.find(recent[: window * 3 // 4], 1) > 0)
            self._cut_if(self.characters > MOST_CHARACTERS)

    def hear_call(self) -> None:
        self._calls += 1
        self._cut_if(self._calls > MOST_CALLS)

    @staticmethod
    def _cut_if(looping: bool) -> None:
        if looping:
            raise passing("The model kept repeating itself, and was cut off", COSTLY_TRIES)

    def settle(self, used_ids: Set[str]) -> tuple[list[Block], dict[str, str]]:
        """The content, and why each broken call must not run."""
        if not self.ended:
            raise passing("The reply ended early")
        content = [b for b in self.blocks() if b["type"] != "text" or b["text"].strip()]
        while content and content[-1]["type"] in THINKING:  # No API takes it back on its own.
            content.pop()
        if not content and not self.truncated:
            raise passing("The reply was empty")
        broken: dict[str, str] = {}
        ids: set[str] = set()
        for call in (block for block in content if block["type"] == "tool_use"):
            if not CALL_ID.fullmatch(call["id"]) or call["id"] in used_ids or call["id"] in ids:
                call["id"] = f"call_{secrets.token_hex(8)}"
            ids.add(call["id"])
            if problem := _parse(call, cut=self.truncated and call is content[-1]):
                broken[call["id"]] = problem
        return content or [{"type": "text", "text": NOTHING_SAID}], broken


def _parse(call: Block, cut: bool) -> str:
    """Make the call valid for any API, and say what was wrong with it."""
    text, call["input"] = call["input"], {}
    if not TOOL_NAME.fullmatch(name := call["name"]):
        call["name"] = "unknown"
        return BAD_NAME.format(name[:100])
    if cut:
        return CUT_OFF
    try:
        arguments = from_json(text.strip() or "{}", allow_inf_nan=False)
        msgpack.packb(arguments)  # The bus cannot carry an integer of more than 64 bits.
    except (ValueError, OverflowError) as error:
        # llama.cpp does not say that it cut a call off.
        return CUT_OFF if str(error).startswith("EOF") else MALFORMED.format(error)
    if not isinstance(arguments, dict):
        return MALFORMED.format("they should start with {")
    call["input"] = arguments
    return ""
