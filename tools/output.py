"""A command's output and end, as a model is shown them."""

import re
import signal

from bus.messages.evidence import Artifact
from toolchain.capture import Capture
from toolchain.profile import Exit
from tools.host import Display
from tools.masking import mask

SHOWN_BYTES = 7600  # About 2,000 tokens with the notes; the rest is an artifact.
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


def shortened(whole: bytes, command: str, display: Display) -> tuple[str, Artifact | None]:
    if len(whole) <= SHOWN_BYTES:
        return whole.decode(), None
    log = Capture()  # Marking undecodable bytes may have made it longer.
    log.write(whole)
    artifact = display.keep(log.content(), f"Output of {command[:100]}")
    head, tail = whole[: SHOWN_BYTES // 2], whole[-SHOWN_BYTES // 2 :]
    # End on whole lines, unless a long line would take most of the share with it.
    if (cut := head.rfind(b"\n")) > len(head) // 2:
        head = head[:cut]
    if 0 <= (cut := tail.find(b"\n")) < len(tail) // 2:
        tail = tail[cut + 1 :]
    line = whole.count(b"\n", 0, len(head) + 1) + 1
    gap = f"\n[cut from line {line}; read or grep {artifact.address} for the rest]\n"
    return head.decode(errors="ignore") + gap + tail.decode(errors="ignore"), artifact
