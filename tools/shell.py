"""The shell tool."""

import re
import signal
import time
from pathlib import Path

from pydantic import Field

from bus.messages.conversation import ToolOutput
from bus.messages.evidence import Artifact
from toolchain.capture import Capture
from toolchain.profile import Exit, Runner
from tools import files
from tools.host import Display
from tools.masking import learn_root, mask, stray_mark
from tools.runner import QUIET_SECONDS
from tools.sandbox.denials import explain_denial
from tools.tool import Tool, ToolError, Workspace

SHOWN_BYTES = 7600  # About 2,000 tokens with the notes; the rest is an artifact.
LIVE_BYTES = 4096  # Of one update: keeps a flood off the bus and the screen.
UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
}
ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*|[ -/]*[0-~])|[\0-\x08\x0b\x0e-\x1f\x7f-\x9f]"
)
OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)  # A progress bar's earlier states.


class Shell(Tool):
    """Run a bash command in the project root. There is no input, and no state or background
    process outlives the call. It runs in a sandbox with no network."""

    name = "shell"
    recovery = "never"
    writes = True
    command: str = Field(min_length=1)
    timeout: float = Field(120, gt=0, description="Seconds, default 120")
    unsandboxed: bool = Field(False, description="Only if the sandbox denies it; asks the user")

    @files.faults_explained()
    def run(self, workspace: Workspace) -> ToolOutput:
        if refusal := stray_mark(self.command):
            raise ToolError(refusal)
        root, runner = workspace.root, workspace.runner
        output = run_command(self.command, self.timeout, root, runner, workspace.host)
        if output.is_error and (denial := explain_denial(output.text, workspace.confinement, root)):
            return output.model_copy(update={"text": f"{output.text}\n{denial}"})
        return output


def run_command(
    command: str, timeout: float, root: Path, runner: Runner, display: Display
) -> ToolOutput:
    output = _Output(display)
    result = runner.run(
        ["bash", "-c", command],
        cwd=root,
        output=output.write,
        env=UNATTENDED,
        timeout=timeout,
    )
    learn_root(root)
    text = mask(clean(output.capture.content().decode(errors="replace"))).rstrip()
    text, artifact = _shortened(text.encode(), command, display)
    return ToolOutput(
        text="\n".join(filter(None, [text, *exit_notes(result, timeout)])) or "(no output)",
        is_error=result.timed_out or result.code != 0,
        exit_code=result.code,
        artifact=artifact,
    )


def _shortened(whole: bytes, command: str, display: Display) -> tuple[str, Artifact | None]:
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


def exit_notes(result: Exit, timeout: float) -> list[str]:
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


class _Output:
    """Captures a command's output, and shows its newest lines a few times a second."""

    def __init__(self, display: Display) -> None:
        self.capture = Capture()
        self._display = display
        self._pending = b""
        self._due = time.monotonic() + QUIET_SECONDS

    def write(self, data: bytes) -> None:
        self.capture.write(data)
        self._pending = (self._pending + data[-LIVE_BYTES:])[-LIVE_BYTES:]
        end = max(map(self._pending.rfind, (b"\n", b"\r"))) + 1
        if end and time.monotonic() >= self._due:
            # Whole lines only, since half a secret cannot be told from other text.
            start = self._pending.find(b"\n") + 1 if len(self._pending) == LIVE_BYTES else 0
            self._display.show(mask(clean(self._pending[start:end].decode(errors="replace"))))
            self._pending, self._due = self._pending[end:], time.monotonic() + QUIET_SECONDS


def clean(text: str) -> str:
    text = ESCAPES.sub("", text)
    return OVERWRITTEN.sub("", text).replace("\r", "") if "\r" in text else text
