"""A command's output and end, as a model is shown them."""

import re
import signal

from toolchain.profile import Exit
from tools.masking import mask

ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*|[ -/]*[0-~])|[\0-\x08\x0b\x0e-\x1f\x7f-\x9f]"
)
OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)  # A progress bar's earlier states.


def readable(output: bytes) -> str:
    text = ESCAPES.sub("", output.decode(errors="replace"))
    return mask(OVERWRITTEN.sub("", text).replace("\r", "") if "\r" in text else text)


def exit_notes(result: Exit, timeout: float | None) -> list[str]:
    notes = []
    if result.timed_out:
        notes.append(f"[timed out and ended after {timeout:g} s]")
    elif result.code < 0:
        notes.append(f"[killed by signal {-result.code}: {signal.strsignal(-result.code)}]")
    elif result.code:
        notes.append(f"[exit code {result.code}]")
    if result.left_running:
        notes.append("[background processes were ended]")
    return notes
