"""The stages' commands. Main knows them, so they are sent as they were typed."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ui.tui.desk import Desk


async def run(stage: str, desk: "Desk", words: str) -> None:
    await desk.submit(f"/{stage} {words}".strip())
