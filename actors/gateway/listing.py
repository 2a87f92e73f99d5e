"""What a provider's Models API says about a model."""

import logging
import re
from dataclasses import dataclass
from typing import Any

from actors.gateway.connection import Connection, Endpoint
from actors.gateway.faults import Fault

LOOKUP_SECONDS = 10.0
# Anthropic's, llama.cpp's, vLLM's and OpenRouter's.
WINDOW_FIELDS = ("max_input_tokens", "meta.n_ctx", "max_model_len", "context_length")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listed:
    window: int = 0  # Zero where unknown.
    max_output: int = 0
    adaptive_thinking: bool = False
    takes_effort: bool = True
    drops_tools: bool = False


def least(*limits: int | None) -> int:
    """Of those that are known; else zero."""
    return min(filter(None, limits), default=0)


def look_up(endpoint: Endpoint, model: str) -> Listed:
    try:
        with endpoint.connection() as connection:
            entry = _entry(_entries(connection, endpoint), model)
            is_llama_cpp = _at(entry, "owned_by") == "llamacpp"
            return Listed(
                window=least(*(_count(entry, field) for field in WINDOW_FIELDS)),
                max_output=_count(entry, "max_tokens"),
                adaptive_thinking=bool(
                    _at(entry, "capabilities.thinking.types.adaptive.supported")
                ),
                takes_effort=_at(entry, "capabilities.effort.supported") is not False,
                drops_tools=is_llama_cpp and _drops_tools(connection, endpoint),
            )
    except (Fault, ValueError) as error:  # If it matters, the request itself will say so.
        log.info("no listing for %s: %s", model, type(error).__name__)
        return Listed()


def unlisted(endpoint: Endpoint, models: list[str]) -> list[str]:
    """Raises a `Fault`, or a `ValueError` if the answer is no list."""
    with endpoint.connection() as connection:
        if not isinstance(entries := _entries(connection, endpoint), list):
            raise ValueError("no list of models")
    return [model for model in models if _entry(entries, model) is None]


def _entries(connection: Connection, endpoint: Endpoint) -> object:
    path = "/v1/models?limit=1000" if endpoint.provider.api == "anthropic" else "/models"
    return _at(connection.get(path, LOOKUP_SECONDS), "data")


def _entry(entries: object, model: str) -> object:
    if not isinstance(entries, list):
        return None
    dated = re.compile(re.escape(model) + r"(-\d{8})?")
    found = (entry for entry in entries if dated.fullmatch(str(_at(entry, "id"))))
    return next(found, entries[0] if len(entries) == 1 else None)  # One model has any name.


def _drops_tools(connection: Connection, endpoint: Endpoint) -> bool:
    root = (endpoint.provider.base_url or "").rstrip("/").removesuffix("/v1")
    props = connection.get(f"{root}/props", LOOKUP_SECONDS)
    return _at(props, "chat_template_caps.supports_tools") is False


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _count(entry: object, path: str) -> int:
    return value if isinstance(value := _at(entry, path), int) and value > 0 else 0
