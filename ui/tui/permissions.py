"""/permissions."""

from typing import TYPE_CHECKING

from persistence.settings.permissions import mode_named
from ui.items import Note
from ui.meanings import MODES
from ui.tui.dialogs import Picker

if TYPE_CHECKING:
    from ui.tui.desk import Desk


async def choose(desk: "Desk", name: str) -> None:
    if not name:
        choices = [(mode, mode, meaning) for mode, meaning in MODES.items()]
        picker = Picker(f"Permissions (now {desk.policy().mode})", choices)
        if not (name := await desk.app.push_screen_wait(picker) or ""):
            return
    mode = desk.chosen_mode = mode_named(name)
    desk.policy()
    when = " The running job keeps its mode; Esc ends it." if desk.view.ledger.open_job else ""
    desk.show(Note(text=f"Permissions are {mode}: {MODES[mode]}.{when}"))
