"""Starts the TUI."""

import gc
import os
import signal
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

from actors.runtime.boot import AIR
from persistence.layout import Project
from ui.tui.terminal import prepare_terminal

if TYPE_CHECKING:
    from bus.messages.policy import Mode
    from bus.messages.settings import ModelSettings

TO_THE_DEMO = 75  # An exit code of the app's, which nobody else sees.


@dataclass(frozen=True)
class Opening:
    project: Project
    session: str | None = None  # The start of its id; empty for the latest, None for a new one.
    prompt: str = ""
    direct: bool | None = None
    model: str | None = None
    budget: str | None = None
    permissions: "Mode | None" = None
    on: str | None = None
    observe: bool = False
    recorded: "ModelSettings | None" = None  # The demo's, whose cluster ends with the TUI.
    notice: str = ""


def in_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def open_tui(opening: Opening) -> int:
    """Returns the exit code."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The terminal has gone; the job stays.
    gc.disable()  # Until the app has imported the rest.
    prepare_terminal()
    from ui.tui.app import AirApp

    app = AirApp(opening)

    def hang_up(*_: object) -> None:
        app.prompt.keep_unsent()
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGHUP)

    signal.signal(signal.SIGHUP, hang_up)
    farewell = app.run()
    app.prompt.keep_unsent()
    if farewell:
        print(farewell, file=sys.stderr if app.return_code else sys.stdout)
    from ui.logbook import log_timings  # Kept off the way to the first frame.

    log_timings()
    if app.return_code == TO_THE_DEMO:
        os.execv(sys.executable, [*AIR, "demo"])
    return app.return_code or 0
