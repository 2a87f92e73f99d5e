"""Hands the prompt's text to the user's own editor."""

import os
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

from textual.app import App, SuspendNotSupported

CURE = "Set VISUAL or EDITOR to a command such as 'vim' or 'code --wait'."


class EditorError(Exception):
    pass


def edit(app: App[object], text: str) -> str:
    command = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not command:
        raise EditorError(f"No editor is set. {CURE}")
    try:
        with tempfile.TemporaryDirectory(prefix="air-") as folder:
            path = Path(folder, "prompt.md")
            path.write_text(text + "\n", encoding="utf-8")
            with app.suspend():
                status = _run(f"{command} {shlex.quote(str(path))}")
            edited = path.read_text(encoding="utf-8-sig", errors="replace")
    except (OSError, SuspendNotSupported) as error:
        raise EditorError(f"Cannot edit with {command}: {error}. {CURE}") from error
    if status:
        ending = "was not found" if status == 127 else f"ended with status {status}"
        raise EditorError(f"{command} {ending}, so the text is unchanged. {CURE}")
    return edited.removesuffix("\n")


def _run(command: str) -> int:
    """Through the shell, as git does it. A Ctrl+C meant for the editor must not end the UI."""
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call(command, shell=True)
    finally:
        signal.signal(signal.SIGINT, previous)
