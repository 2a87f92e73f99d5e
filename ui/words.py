"""Numbers and foreign text, made fit for a terminal."""

import re

from bus.messages.conversation import Usage

ESCAPES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # Colours and cursor movement.
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # Titles, links and the clipboard.
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"  # Controls, text direction.
)


def inert(text: str) -> str:
    """Text from a model, a file or a command must not steer the terminal."""
    return ESCAPES.sub("", text)


def one_line(text: str, width: int = 100) -> str:
    line = " ".join(inert(text[: width * 8]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def count(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1e3:.1f}k" if number < 999_950 else f"{number / 1e6:.1f}M"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def cost(usage: Usage) -> str:
    if usage.requests and usage.unpriced_requests == usage.requests:
        return "$?"
    return f"${usage.cost:.2f}" + "+" * bool(usage.unpriced_requests)


def spending(usage: Usage) -> str:
    cached = (
        f" ({usage.cache_read_tokens / usage.input_tokens:.0%} cached)"
        if usage.input_tokens
        else ""
    )
    return (
        f"{count(usage.input_tokens)} in{cached}, {count(usage.output_tokens)} out, {cost(usage)}"
    )
