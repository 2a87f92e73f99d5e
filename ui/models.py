"""The models that a picker, or Tab, offers."""

from persistence import config

SUGGESTED = (
    config.ANTHROPIC_DEFAULT,
    "anthropic/claude-sonnet-5-6",
    "anthropic/claude-haiku-5-5",
    config.OPENAI_DEFAULT,
    "openai/gpt-6.3-astra",
)


def models_on_offer(current: str = "") -> list[str]:
    """Those in the settings, and the usual ones of each provider that has its key."""
    settings = config.load_models()
    keys = config.load_keys(settings)
    usable = (model for model in SUGGESTED if model.partition("/")[0] in keys)
    return list(dict.fromkeys(filter(None, [current, *config.models_in_use(settings), *usable])))
