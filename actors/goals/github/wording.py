"""Makes text fit to be published."""

import re

from tools.masking import mask

TITLE_CHARACTERS = 100
BODY_CHARACTERS = 60_000  # GitHub takes 65,536.
CLOSING = re.compile(
    r"\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=:?\s+(?:[\w./-]*#\d|GH-\d|https?://))",
    re.IGNORECASE,
)


def marker(key: str) -> str:
    """Invisible on GitHub. By it, what was made before a crash is found again."""
    return f"<!-- air:{key} -->"


def inert(text: str) -> str:
    """A model's "fixes #7" must not close that issue, nor its text pass for a marker."""
    text = mask(text)  # Before any cut, as half of a secret is not recognised.
    return CLOSING.sub(r"\1 (see)", text).replace("<!-- air:", "<!-- ")[:BODY_CHARACTERS]


def title_of(text: str) -> str:
    line = inert(text.strip().partition("\n")[0])
    return (
        f"{line[: TITLE_CHARACTERS - 1]}…" if len(line) > TITLE_CHARACTERS else line or "Untitled"
    )
