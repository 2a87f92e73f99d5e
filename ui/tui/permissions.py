"""/permissions."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ui.tui.desk import Desk


async def choose(desk: "Desk", _: str) -> None: ...
