"""Which stage a message asks for, and the kinds of stage."""

import re
from typing import cast, get_args

from bus.messages.stage import StageName

COMMAND = re.compile(rf"\s*/({'|'.join(filter(None, get_args(StageName)))})(?:\s+|$)", re.I | re.A)

# Main conducts these itself, over as many messages as they take. The others go straight to a role.
TALKED = ("setup", "requirements", "release", "flow")
ON_PAPER = ("setup", "requirements", "design", "tasks")  # They change no code.


def split(text: str) -> tuple[StageName, str]:
    """The stage that the text begins with, if any, and the user's own words after it."""
    if found := COMMAND.match(text):
        return cast(StageName, found[1].casefold()), text[found.end() :].strip()
    return "", text
