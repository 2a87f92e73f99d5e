"""What a writer can ask of the runtime."""

from typing import Literal

from tools.tool import Arguments


class AskFor(Arguments):
    """Get a stronger model when you doubt your approach, or more time once you are warned."""

    name = "ask_for"
    need: Literal["deeper_model", "time"]
    reason: str
