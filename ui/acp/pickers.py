"""The mode and the model. Some editors read session modes, and some config options."""

from typing import Any

from acp import schema

from ui.meanings import MODES
from ui.models import models_on_offer


def state(mode: str, model: str) -> dict[str, Any]:
    """The fields of a response that opens a session."""
    modes = [schema.SessionMode(id=id, name=id, description=text) for id, text in MODES.items()]
    return {
        "modes": schema.SessionModeState(current_mode_id=mode, available_modes=modes),
        "config_options": options(mode, model),
    }


def options(mode: str, model: str) -> list[Any]:
    return [
        _picker("mode", "Permissions", mode, dict(MODES.items())),
        _picker("model", "Model", model, dict.fromkeys(models_on_offer(model))),
    ]


def _picker(
    id: str, name: str, current: str, meanings: dict[str, str | None]
) -> schema.SessionConfigOptionSelect:
    choices = [
        schema.SessionConfigSelectOption(value=value, name=value, description=text)
        for value, text in meanings.items()
    ]
    return schema.SessionConfigOptionSelect(
        id=id, name=name, category=id, current_value=current, options=choices
    )
