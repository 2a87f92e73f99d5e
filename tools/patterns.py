"""Regular expressions and globs from a model, made so that none can hang a worker."""

import math
import re

from tools.tool import ToolError

MATCH_SECONDS = 2  # Ends a pattern that backtracks without end.
REPEATS = 200_000  # `regex` unrolls counted repeats, so nested ones would fill memory.
GLOB_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
BRACES = {"{": "(?:", ",": "|", "}": ")"}


class Pattern:
    def __init__(self, source: str) -> None:
        import regex  # Unlike `re`, it has timeouts and POSIX classes.

        if math.prod(int(n) or 1 for n in re.findall(r"\{(\d{1,20})", source)) > REPEATS:
            raise ToolError("The pattern's repeat counts are too large. Use + or *.")
        try:
            self._compiled = regex.compile(source, regex.MULTILINE)
        except (regex.error, RecursionError) as error:
            raise ToolError(
                f"Bad pattern: {error}. Put \\ before a literal ( ) [ {{ + * or ?."
            ) from error

    def find(self, text: str) -> int | None:
        """Where the first match starts."""
        try:
            match = self._compiled.search(text, timeout=MATCH_SECONDS)
        except (TimeoutError, MemoryError) as error:
            raise ToolError(
                "The pattern is too slow. Avoid nested repeats such as (a+)+, and a leading .*"
            ) from error
        return match.start() if match else None


def from_glob(glob: str) -> Pattern:
    """Matches whole paths, or names at any depth if `glob` has no slash. Case is ignored."""
    parts, depth = [], 0
    for token in re.findall(r"\*\*/|\*\*|\[[^]/]+\]|\\.|.", glob.removeprefix("./"), re.DOTALL):
        if token == "{" or (depth and token in BRACES):
            depth += (token == "{") - (token == "}")
            parts.append(BRACES[token])
        elif token.startswith("[") and len(token) > 1:
            parts.append(re.sub(r"^\[!", "[^", token))
        else:
            parts.append(GLOB_PARTS.get(token) or re.escape(token[-1]))
    if depth:
        raise ToolError("The glob has a { with no }.")
    start = r"\A" if "/" in glob else r"\A(?>.*/)?+"
    return Pattern(rf"(?si){start}{''.join(parts)}\Z")
