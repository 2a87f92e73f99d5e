"""A model's prices and window, from the table that genai-prices ships."""

import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from actors.gateway.answer import Tokens
from actors.gateway.connection import heavy

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# These cost the same through any proxy. Other names may be running for free on this machine.
CLOSED_MODELS = re.compile(r"claude-|gpt-\d|o\d")


def find(model: str, base_url: str | None) -> "ModelInfo | None":
    heavy("genai_prices.data")
    from genai_prices.data_snapshot import get_snapshot

    for url in (base_url, None):
        if url or not base_url or CLOSED_MODELS.match(model):
            try:
                return get_snapshot().find_provider_model(model, None, None, url)[1]
            except LookupError:
                continue
    return None


def cost(info: "ModelInfo", tokens: Tokens) -> float:
    """In US dollars. `ModelInfo.calc_price` gives the same, but takes a twentieth of a step."""
    prices = vars(info.get_prices(datetime.now(UTC)))

    def rate(name: str, otherwise: float) -> float:
        price: Any = prices.get(f"{name}_mtok")
        if tiers := getattr(price, "tiers", None):
            reached = [tier.price for tier in tiers if tokens.input > tier.start]
            price = reached[-1] if reached else price.base
        return otherwise if price is None else float(getattr(price, "base", price))

    fresh = rate("input", 0)
    write = rate("cache_write", fresh)
    return (
        fresh * max(0, tokens.input - tokens.cache_read - tokens.cache_write)
        + rate("cache_read", fresh) * tokens.cache_read
        + write * (tokens.cache_write - tokens.cache_write_1h)
        + rate("cache_write_1h", write) * tokens.cache_write_1h
        + rate("output", 0) * tokens.output
    ) / 1e6
