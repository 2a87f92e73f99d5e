"""The models that a picker, or Tab, offers."""

from persistence.settings.models import (
    ANTHROPIC_DEFAULT,
    OPENAI_DEFAULT,
    load_keys,
    load_models,
    models_in_use,
)

SUGGESTED = (
    ANTHROPIC_DEFAULT,
    "anthropic/claude-sonnet-5-6",
    "anthropic/claude-haiku-5-5",
    OPENAI_DEFAULT,
    "openai/gpt-6.3-astra",
)


def models_on_offer(current: str = "") -> list[str]:
    """Those in the settings, and the usual ones of each provider that has its key."""
    settings = load_models()
    keys = load_keys(settings)
    usable = (model for model in SUGGESTED if model.partition("/")[0] in keys)
    return list(dict.fromkeys(filter(None, [current, *models_in_use(settings), *usable])))
