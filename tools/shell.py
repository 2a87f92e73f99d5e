"""The shell tool."""

import re
import time
from pathlib import Path

from pydantic import Field

from bus.messages.conversation import ToolOutput
from toolchain.capture import Capture
from toolchain.profile import Runner
from tools import files
from tools.background import OUTPUT_BYTES, RUNNING, SCHEME, Chore
from tools.host import Display
from tools.masking import learn_root, stray_mark
from tools.output import exit_notes, readable, shortened
from tools.runner import QUIET_SECONDS, CannotStart, ProcessRunner
from tools.sandbox.denials import explain_denial
from tools.tool import Tool, ToolError, Workspace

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
CONTROL = re.compile(rf"\s*(kill|wait)(?: +-\w+)? +({SCHEME}\d+)\s*")
WATCH_SECONDS = 0.02


class Shell(Tool):
    """Run a bash command in the project root. There is no input, and no state outlives the
    call. It runs in a sandbox with no network."""

    name = "shell"
    recovery = "never"
    writes = True
    command: str = Field(min_length=1)
    timeout: float = Field(120, gt=0, description="Seconds, default 120")
    unsandboxed: bool = Field(False, description="Only if the sandbox denies it; asks the user")
    background: bool = Field(False, description="For a server; not &")

    @property
    def control(self) -> re.Match[str] | None:
        """`kill shell:1` and `wait shell:1` run nothing: they are about a background command."""
        return CONTROL.fullmatch(self.command)

    @files.faults_explained()
    def run(self, workspace: Workspace) -> ToolOutput:
        if refusal := stray_mark(self.command):
            raise ToolError(refusal)
        if control := self.control:
            return self._attend(control[1], control[2], workspace)
        if self.background:
            return self._launch(workspace)
        root, runner = workspace.root, workspace.runner
        output = run_command(self.command, self.timeout, root, runner, workspace.host)
        if output.is_error and (denial := explain_denial(output.text, workspace.confinement, root)):
            return output.model_copy(update={"text": f"{output.text}\n{denial}"})
        return output

    def _launch(self, workspace: Workspace) -> ToolOutput:
        if len(running := workspace.background.running) >= RUNNING:
            raise ToolError(f"{RUNNING} already run. End one first, as with `kill {running[0]}`.")
        assert isinstance(workspace.runner, ProcessRunner)
        capture = Capture(OUTPUT_BYTES)
        timeout = self.timeout if "timeout" in self.model_fields_set else None
        learn_root(workspace.root)
        try:
            launched = workspace.runner.launch(
                ["bash", "-c", self.command],
                cwd=workspace.root,
                output=capture.write,
                env=UNATTENDED,
                timeout=timeout,
            )
        except CannotStart as error:
            raise ToolError(f"air cannot start its sandbox or runner: {error}") from error
        address = workspace.background.add(Chore(launched, capture, timeout))
        return ToolOutput(
            text=f"Started as {address}: read or grep that for its output. The commands "
            f"`wait {address}` and `kill {address}` work. It ends when you finish.",
            background={address: self.command},
        )

    def _attend(self, verb: str, address: str, workspace: Workspace) -> ToolOutput:
        if (chore := workspace.background.chores.get(address)) is None:
            raise ToolError(f"There is no {address}, or it is gone.")
        if verb == "kill":
            chore.launched.stop()
        deadline = time.monotonic() + self.timeout
        while (running := chore.running) and time.monotonic() < deadline:
            workspace.host.wait([], WATCH_SECONDS)
        return ToolOutput(text=chore.tail(), background={} if running else {address: ""})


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
    text = readable(output.capture.content()).rstrip()
    text, artifact = shortened(text.encode(), command, display)
    return ToolOutput(
        text="\n".join(filter(None, [text, *exit_notes(result, timeout)])) or "(no output)",
        is_error=result.timed_out or result.code != 0,
        exit_code=result.code,
        artifact=artifact,
    )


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
            self._display.show(readable(self._pending[start:end]))
            self._pending, self._due = self._pending[end:], time.monotonic() + QUIET_SECONDS
