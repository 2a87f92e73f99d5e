"""The user's hooks, as config.yaml gives them and as they travel with a job."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from bus.messages.base import Data

Moment = Literal["before_tool", "after_tool", "job_end"]
EVENTS: dict[Moment, str] = {  # As Claude Code names them.
    "before_tool": "PreToolUse",
    "after_tool": "PostToolUse",
    "job_end": "Stop",
}
LONGEST_SECONDS = 3600


def _pattern(match: str) -> str:
    try:
        re.compile(match := ".*" if match in ("", "*") else match)
    except re.error as error:
        raise ValueError(f"write tool names as in `edit|write` ({error})") from error
    return match


Pattern = Annotated[str, AfterValidator(_pattern)]


class Hook(Data):
    run: str = Field(min_length=1)
    match: Pattern = ".*"
    timeout: float = Field(default=60, gt=0, le=LONGEST_SECONDS)
    unsandboxed: bool = False
    scripts: dict[str, str] = {}  # Filled in by air: the project's that `run` names, with hashes.


def _as_list(given: object) -> object:
    """A lone hook needs no list, and a lone command no `run:`."""
    hooks = given if isinstance(given, list) else [] if given is None else [given]
    return [{"run": hook} if isinstance(hook, str) else hook for hook in hooks]


Hooks = dict[Moment, Annotated[list[Hook], BeforeValidator(_as_list)]]
