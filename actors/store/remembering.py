"""The layers of context that come from the user's home and the project's memory."""

from actors.context.rules import project_text
from bus.messages.context import Remember, Remembered
from persistence.layout import home


def remember(order: Remember) -> Remembered:
    return Remembered(layers={"preferences": project_text(home().resolve(), "preferences.md")})
