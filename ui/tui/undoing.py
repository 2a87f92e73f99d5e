"""/undo, /redo and /rewind."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ui.tui.desk import Desk


async def undo(desk: "Desk", _: str) -> None: ...


async def redo(desk: "Desk", _: str) -> None: ...


async def rewind(desk: "Desk", _: str) -> None: ...
