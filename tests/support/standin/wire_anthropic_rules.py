"""What the Anthropic Messages API refuses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from tests.support.standin.wire import ApiError, Json

ID = re.compile(r"[a-zA-Z0-9_-]+")
NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
# Block type -> (required fields, optional fields), as in the SDK's parameter types.
FIELDS = {
    "text": ({"text"}, {"cache_control", "citations"}),
    "thinking": ({"thinking", "signature"}, set()),
    "tool_use": ({"id", "name", "input"}, {"cache_control", "caller", "toolset_name"}),
    "tool_result": (
        {"tool_use_id"},
        {"cache_control", "content", "is_error", "status", "toolset_name"},
    ),
}
OTHER_BLOCKS = re.compile(
    r"image|document|search_result|redacted_thinking|container_upload|compaction|fallback"
    r"|connector_text|browser_state|tool_(reference|addition|removal)|\w+_tool_(use|result|listing)"
)
# The version from which each model line has a restriction. Other model ids have none.
LINES = ("opus", "sonnet", "haiku", "fable", "mythos")
SINCE = {
    "no_prefill": dict.fromkeys(LINES, 4.6),
    "no_sampling_or_budget": dict.fromkeys(LINES, 4.7),
    "always_thinking": {"opus": 5.5, "sonnet": 5.5, "fable": 5.0, "mythos": 5.0},
    "no_forced_tool": {"opus": 5.5, "sonnet": 5.5, "fable": 5.1, "mythos": 5.1},
    "bound_thinking": {"opus": 5.5, "sonnet": 5.5, "haiku": 5.5, "fable": 5.1},
}
Located = tuple[str, Json]  # A block and its path in the request.


def restrictions(model: str) -> set[str]:
    if not (found := re.search(r"claude-([a-z]+)-(\d)(?:-(\d)\b)?", model)):
        return set()
    line, version = found[1], float(f"{found[2]}.{found[3] or 0}")
    return {rule for rule, since in SINCE.items() if line in since and version >= since[line]}


def blocks_of(content: str | list[Json] | None) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return content or []


def turns_of(messages: list[Json]) -> Iterator[tuple[str, list[Located]]]:
    """Consecutive messages of one role count as one turn."""
    for role, run in groupby(enumerate(messages), lambda pair: pair[1]["role"]):
        blocks = [
            (f"messages.{i}.content.{j}", block)
            for i, message in run
            for j, block in enumerate(blocks_of(message.get("content")))
        ]
        yield role, blocks


def unknown_tag(path: str, kind: str) -> ApiError:
    return ApiError(f"{path}: Input tag '{kind}' does not match any of the expected tags")


def check_settings(body: Json, betas: str) -> Iterator[ApiError]:
    rules, thinking = restrictions(body["model"]), body.get("thinking") or {}
    mode, forced = thinking.get("type"), (body.get("tool_choice") or {}).get("type")
    if {"enabled": "no_sampling_or_budget", "disabled": "always_thinking"}.get(mode or "") in rules:
        yield ApiError(f'"thinking.type.{mode}" is not supported for this model.')
    if thinking.get("block_binding") and "thinking-binding-controls" not in betas:
        yield ApiError(f"thinking.{mode}.block_binding: Extra inputs are not permitted")
    if forced in ("any", "tool") and "no_forced_tool" in rules:
        yield ApiError('tool_choice: type "tool" and "any" are not supported for this model.')
    for key in ("temperature", "top_p", "top_k") if "no_sampling_or_budget" in rules else ():
        if body.get(key) not in (None, 1):
            yield ApiError(f"`{key}` is deprecated for this model.")
    if "no_prefill" in rules and "max_tokens" in body and body["messages"]:
        last = body["messages"][-1]
        kinds = {block["type"] for block in blocks_of(last.get("content"))}
        if last["role"] == "assistant" and kinds <= {"text", "thinking"}:
            yield ApiError("This model does not support assistant message prefill.")
    if mode == "enabled":
        budget = thinking["budget_tokens"]
        if budget < 1024:
            yield ApiError("thinking.enabled.budget_tokens: Input should be at least 1024")
        if budget >= body.get("max_tokens", budget + 1) and "interleaved-thinking" not in betas:
            yield ApiError("`max_tokens` must be greater than `thinking.budget_tokens`.")
        if forced in ("any", "tool"):
            yield ApiError("Thinking may not be enabled when tool_choice forces tool use.")


def check_tool(path: str, tool: Json) -> Iterator[ApiError]:
    kind = tool.get("type") or "custom"
    if kind == "function":
        yield unknown_tag(path, kind)
    elif kind == "custom":
        if not NAME.fullmatch(tool["name"]):
            yield ApiError(f"{path}.custom.name: String should match pattern '^{NAME.pattern}$'")
        if tool["input_schema"].get("type") != "object":
            yield ApiError(f"{path}.custom.input_schema.type: Input should be 'object'")


def check_messages(messages: list[Json]) -> Iterator[ApiError]:
    if not messages:
        yield ApiError("messages: at least one message is required")
    for i, message in enumerate(messages):
        role, blocks = message["role"], blocks_of(message.get("content"))
        if role not in ("user", "assistant", "system"):
            yield ApiError(f'messages: Unexpected role "{role}".')
        if role == "system" and i == 0 and blocks:
            yield ApiError("messages.0: use the top-level `system` parameter")
        extra = {"clear_at", "output_config"} if role == "system" else set()
        for key in sorted(message.keys() - {"role", "content"} - extra):
            yield ApiError(f"messages.{i}.{key}: Extra inputs are not permitted")
        prefill = role == "assistant" and i == len(messages) - 1
        if not (blocks or prefill or message.get("output_config")):
            yield ApiError(f"messages.{i}: all messages must have non-empty content")
        for j, block in enumerate(blocks):
            yield from check_block(f"messages.{i}.content.{j}", block)


def check_block(path: str, block: Json) -> Iterator[ApiError]:
    kind = block["type"]
    if kind not in FIELDS:
        if not OTHER_BLOCKS.fullmatch(kind):
            yield unknown_tag(path, kind)
        return
    required, optional = FIELDS[kind]
    for key in sorted(required - block.keys()):
        yield ApiError(f"{path}.{kind}.{key}: Field required")
    for key in sorted(block.keys() - required - optional - {"type"}):
        yield ApiError(f"{path}.{kind}.{key}: Extra inputs are not permitted")
    for key in {"id", "tool_use_id"} & required:
        if not ID.fullmatch(block[key]):
            yield ApiError(f"{path}.{kind}.{key}: String should match pattern '^{ID.pattern}$'")
    if kind == "text" and not block["text"].strip():
        rule = "contain non-whitespace text" if block["text"] else "be non-empty"
        yield ApiError(f"{path}: text content blocks must {rule}")
    if kind == "tool_use" and not isinstance(block["input"], dict):
        yield ApiError(f"{path}.tool_use.input: Input should be a valid dictionary")
    if kind == "tool_result":
        if block.get("is_error") and not block.get("content"):
            yield ApiError(f"{path}.tool_result: content cannot be empty if `is_error` is true")
        if isinstance(block.get("content"), list):
            for i, inner in enumerate(block["content"]):
                yield from check_block(f"{path}.tool_result.content.{i}", inner)


def check_pairing(messages: list[Json]) -> Iterator[ApiError]:
    """Each call gets one result, at the start of the next user turn."""
    seen: set[str] = set()
    running: set[str] = set()
    calls: dict[str, str] = {}
    for role, blocks in [*turns_of(messages), ("end", [])]:
        waiting, leading = dict(calls), role == "user"
        for path, block in blocks:
            if block["type"] != "tool_result":
                leading = False
                continue
            call = block["tool_use_id"]
            if call not in calls and call not in running:
                yield ApiError(f"{path}: unexpected `tool_use_id` in `tool_result` blocks: {call}")
            elif call not in waiting and call not in running:
                yield ApiError(f"{path}: each tool_use must have a single result: {call}")
            (running.add if block.get("status") == "running" else running.discard)(call)
            if leading:
                waiting.pop(call, None)
        if waiting:
            yield ApiError(
                f"{next(iter(waiting.values()))}: `tool_use` ids were found without "
                f"`tool_result` blocks immediately after: {', '.join(waiting)}"
            )
        calls = {}
        for path, block in blocks:
            if block["type"] == "tool_use":
                if role != "assistant":
                    yield ApiError(f"{path}: `tool_use` blocks can only be in `assistant` messages")
                if block["id"] in seen:
                    yield ApiError(f"{path}: `tool_use` ids must be unique")
                seen.add(block["id"])
                calls[block["id"]] = path.partition(".content")[0]


def check_thinking_kept(messages: list[Json], thought: set[str]) -> Iterator[ApiError]:
    """With a thinking budget, the latest calls must come back along with their thinking."""
    latest = dict(turns_of(messages)).get("assistant", [])
    if any(block.get("id") in thought for _, block in latest):
        path, kind = latest[0][0], latest[0][1]["type"]
        if kind not in ("thinking", "redacted_thinking"):
            yield ApiError(f"{path}.type: Expected `thinking`, but found `{kind}`.")


def check_cache_marks(ttls: list[float]) -> Iterator[ApiError]:
    if len(ttls) > 4:
        yield ApiError(
            f"A maximum of 4 blocks with cache_control may be provided. Found {len(ttls)}."
        )
    if ttls != sorted(ttls, reverse=True):
        yield ApiError("a ttl='1h' cache_control block must not come after a ttl='5m' one")
