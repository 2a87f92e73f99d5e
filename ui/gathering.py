"""Runs a custom command's shell lines and reads its files, under the guard, before any job."""

import os
from pathlib import Path
from typing import Self, cast

from actors.context.prompts import tagged
from bus.messages.policy import Amendment, Confinement, Policy
from persistence.errors import ConfigError
from toolchain.capture import Capture
from tools import files
from tools.guard.admission import admit
from tools.guard.verdicts import Confirm, Denied
from tools.host import Consent, Host, Wait
from tools.masking import learn_root
from tools.output import exit_notes, readable
from tools.read import PAGE_BYTES, Read
from tools.sandbox.denials import explain_denial
from tools.sandbox.runners import Runners, own_confinement
from tools.shell import UNATTENDED, Shell
from tools.tool import ToolError, Workspace

SECONDS = 120
OUTSIDE = "To run it outside the sandbox, add `allow: unsandboxed COMMAND` to permissions.yaml."


class _GuardsHost:
    """The part of a `Host` that the guard and `read` use."""

    def __init__(self, policy: Policy, confirm: Confirm | None, wait: Wait) -> None:
        self.policy, self._confirm, self.wait = policy, confirm, wait

    def confirm(self, title: str, detail: str, always: Amendment | None = None) -> Consent:
        return self._confirm(title, detail, always) if self._confirm else "nobody there"


class Gatherer:
    def __init__(
        self, source: Path, root: Path, policy: Policy, confirm: Confirm | None, wait: Wait
    ) -> None:
        self._source, self._root, self._policy, self._confirm = source, root, policy, confirm
        self._wait, self._runners = wait, Runners(root, wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._runners.close()
        if isinstance(error, ToolError):
            raise ConfigError(f"{self._source}: {error}") from error

    def output_of(self, command: str) -> str:
        confinement, capture = self._admitted(command), Capture(PAGE_BYTES)
        self._wait([], 0)  # It may have been cancelled meanwhile.
        argv, runner = ["bash", "-c", command], self._runners.get(confinement)
        end = runner.run(
            argv, cwd=self._root, output=capture.write, env=UNATTENDED, timeout=SECONDS
        )
        learn_root(self._root)
        text = readable(capture.content()).rstrip()
        denied = end.code and explain_denial(text, confinement, self._root)
        if denied or end.timed_out or end.code in (126, 127):
            said = " ".join([text[-300:], *exit_notes(end, SECONDS), OUTSIDE * bool(denied)])
            raise ToolError(f"`{command}` could not run: {said.strip()}")
        return "\n".join(filter(None, [text, *exit_notes(end, SECONDS)]))

    def attachment(self, path: str) -> str:
        """Empty if it names no file, as `@param` does not."""
        workspace, call = self._workspace(self._confirm), Read.parse({"path": path or "."})
        if not os.path.isfile(files.locate(workspace, path)):
            return ""
        admit(call, "main", workspace)
        return "\n\n" + tagged("file", f"{path}\n{call.run(workspace).text}")

    def _admitted(self, command: str) -> Confinement:
        """Outside the sandbox only if a rule allows that with no question."""
        try:
            outside = Shell.parse({"command": command, "unsandboxed": True})
            return admit(outside, "main", self._workspace(None)).confinement
        except Denied:
            inside = Shell.parse({"command": command})
            return admit(inside, "main", self._workspace(self._confirm)).confinement

    def _workspace(self, confirm: Confirm | None) -> Workspace:
        host, usual = (
            cast(Host, _GuardsHost(self._policy, confirm, self._wait)),
            own_confinement(self._policy),
        )
        return Workspace(self._root, host, self._runners.get(usual), confinement=usual)
