"""Code intelligence."""

from typing import Literal

from bus.messages.builder import Inquiry

Query = Literal["definition", "references", "callers", "overrides", "source", "outline"]


class LookUp(Inquiry):
    query: Query = "definition"
    symbol: str = ""
    path: str = ""  # As `tools.files.name_of` gives it.
    line: int = 0
