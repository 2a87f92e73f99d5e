"""A budget as a person writes it."""

import re

from bus.messages.conversation import Budget
from persistence.errors import ConfigError


def parse_budget(text: str) -> Budget:
    plain = re.sub(r"[,_](?=\d{3}(?!\d))", "", text.strip().lower())
    if found := re.fullmatch(r"(\$?) *(\d{1,12}(?:\.\d+)?|\.\d+) *([km]?)", plain):
        amount = float(found[2]) * {"": 1, "k": 1e3, "m": 1e6}[found[3]]
        if found[1] and amount > 0:
            return Budget(dollars=amount)
        if amount >= 1:
            return Budget(tokens=round(amount))
    raise ConfigError(
        f"{text!r} is not a budget. Give tokens (50000, 200k), or dollars in single quotes ('$5')."
    )
