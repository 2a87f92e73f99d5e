"""Permission modes. Some editors read them as session modes, and some as a config option."""

from typing import Any

from acp import schema

from ui.meanings import MODES

OPTION = "mode"


def state(current: str) -> dict[str, Any]:
    """The fields of a response that opens a session."""
    modes = [schema.SessionMode(id=id, name=id, description=text) for id, text in MODES.items()]
    choices = [
        schema.SessionConfigSelectOption(value=id, name=id, description=text)
        for id, text in MODES.items()
    ]
    option = schema.SessionConfigOptionSelect(
        id=OPTION, name="Permissions", category="mode", current_value=current, options=choices
    )
    return {
        "modes": schema.SessionModeState(current_mode_id=current, available_modes=modes),
        "config_options": [option],
    }
