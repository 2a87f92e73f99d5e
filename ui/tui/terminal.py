"""Textual's terminal driver, with the input that a prompt needs."""

import os
import select
import socket

from textual import constants
from textual.drivers import linux_driver

from ui.tui.prompt.keyboard import Keyboard

READ_BYTES = 65536


def prepare_terminal() -> None:
    """Call before the app is made."""
    # Not through Textual's environment variables, which every child process would inherit.
    vars(constants).update(DRIVER=f"{__name__}:{TerminalDriver.__name__}", ESCAPE_DELAY=0)
    # Of the kitty keyboard protocol, keep what tells Shift+Enter from Enter. With the rest,
    # terminals send text as key codes, and some lose what an input method commits.
    vars(linux_driver).update(KITTY_REPORT_ALL_KEYS=0, KITTY_REPORT_ASSOCIATED_TEXT=0)


class TerminalDriver(linux_driver.LinuxDriver):
    """Sleeps until there is input. Textual's own loop polls, and reports Esc only at a poll."""

    _stop: socket.socket | None = None  # Closing it ends the input thread.

    def start_application_mode(self) -> None:
        self._stop, self._stopped = socket.socketpair()
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def disable_input(self) -> None:
        if self._stop:
            self._stop.close()
        super().disable_input()

    def run_input_thread(self) -> None:
        keyboard = Keyboard()
        with self._stopped as stopped:
            while True:
                ready, _, _ = select.select([self.fileno, stopped], [], [], keyboard.patience)
                if stopped in ready:
                    return
                if not ready:
                    messages = keyboard.give_up_waiting()
                elif data := os.read(self.fileno, READ_BYTES):
                    messages = keyboard.feed(data)
                else:  # The terminal is gone.
                    self._loop.call_soon_threadsafe(self._app.exit)
                    return
                for message in messages:
                    self.process_message(message)
