"""Runs one of the user's hooks, by the protocol of Claude Code's."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bus.messages.conversation import ToolOutput
from bus.messages.hooks import EVENTS, Hook, Moment
from bus.messages.policy import Confinement, Policy
from persistence.layout import Project, home
from toolchain.capture import Capture
from tools import files
from tools.masking import learn_root
from tools.mcp import Mcp
from tools.output import exit_notes, readable
from tools.sandbox.denials import denied
from tools.sandbox.runners import Runners, own_confinement
from tools.shell import UNATTENDED
from tools.tool import Tool

THEIR_NAMES = {
    "shell": "Bash",
    "fetch": "WebFetch",
    **{name: name.capitalize() for name in ("read", "edit", "write", "glob", "grep")},
}
OBJECTS = 2  # The exit code.
NOT_STARTED = (126, 127)
SAID_BYTES = 4000
JSON_BYTES = 2**18
QUOTED_CHARACTERS = 80
EXPOSED = (
    "outside a sandbox it may use nothing of the project's, which a model can change. "
    "Move its script to ~/.air/hooks, and read `cwd` from its input."
)


@dataclass(frozen=True)
class Verdict:
    objection: str = ""  # To the model. It stops a call, or the job's end.
    question: str = ""  # The user is to confirm the call.
    context: str = ""  # To the model.
    notice: str = ""  # To the user.
    undecided: bool = False  # It could not run to its end.


def label(hook: Hook) -> str:
    return f"The hook `{' '.join(hook.run.split())[:QUOTED_CHARACTERS]}`"


def uses_project(hook: Hook) -> bool:
    return bool(hook.scripts) or "_PROJECT_DIR" in hook.run


def their_name(tool: Tool) -> str:
    if isinstance(tool, Mcp) and tool.op == "call":
        return re.sub(r"[^\w-]", "_", f"mcp__{tool.tool.replace('/', '__', 1)}")
    return THEIR_NAMES.get(tool.name, tool.name)


def concerns(hook: Hook, tool: Tool) -> bool:
    names = (tool.name, their_name(tool))
    return any(re.fullmatch(hook.match, name, re.IGNORECASE) for name in names)


def about_call(tool: Tool, root: Path, output: ToolOutput | None = None) -> dict[str, Any]:
    given = tool.model_dump(mode="json", exclude_unset=True)
    if tool.name in ("read", "edit", "write") and not given["path"].startswith(files.ADDRESSES):
        given["file_path"] = os.path.realpath(root / os.path.expanduser(given["path"]))
    if isinstance(tool, Mcp) and tool.op == "call":
        given = tool.arguments
    about = {"tool_name": their_name(tool), "tool_input": given}
    response = {"success": True, "stdout": output.text, "stderr": ""} if output else None
    return about | ({"tool_response": response} if response else {})


@dataclass(frozen=True)
class HookRunner:
    root: Path
    runners: Runners
    policy: Callable[[], Policy]

    def run(self, hook: Hook, moment: Moment, about: dict[str, Any], writes: bool) -> Verdict:
        confinement, project = self._confinement(hook, writes), self._project_for(hook)
        exposed = hook.unsandboxed or not (confinement.sandboxed or self.policy().mode == "trusted")
        if why := self._refusal(hook, project, exposed):
            return Verdict(notice=f"{label(hook)} was not run: {why}", undecided=True)
        event = {"hook_event_name": EVENTS[moment], "cwd": str(self.root), **about}
        names = () if exposed else ("AIR_PROJECT_DIR", "CLAUDE_PROJECT_DIR")
        output, errors = Capture(JSON_BYTES), Capture(SAID_BYTES)
        end = self.runners.get(confinement).run(
            ["bash", "-c", hook.run],
            cwd=Path("/") if exposed else self.root,  # There, `make` finds nothing of a model's.
            output=output.write,
            errors=errors.write,
            input=json.dumps(event).encode() + b"\n",
            env=UNATTENDED | dict.fromkeys(names, str(project)),
            timeout=hook.timeout,
        )
        learn_root(self.root)
        printed, said = readable(output.content()).strip(), readable(errors.content()).strip()
        if end.code == OBJECTS and not end.timed_out:
            return Verdict(objection=said or printed[-SAID_BYTES:] or "It gave no reason.")
        if end.code == 0 and not end.timed_out:
            return _decision(hook, printed)
        what = denied(said, confinement, self.root)
        words = [
            f"{label(hook)} failed",
            *exit_notes(end, hook.timeout),
            " ".join((said or printed).split())[-300:],
            f"The sandbox seems to have denied {what}." * bool(what),
        ]
        undecided = end.timed_out or end.code < 0 or end.code in NOT_STARTED
        return Verdict(notice=" ".join(filter(None, words)), undecided=undecided)

    def _confinement(self, hook: Hook, writes: bool) -> Confinement:
        usual = own_confinement(self.policy())
        return Confinement(
            sandboxed=usual.sandboxed and not hook.unsandboxed,
            read_only=not writes,
            grants=usual.grants,
            readable=[str(Path.home() / ".claude/hooks"), str(home() / "hooks")],
        )

    def _project_for(self, hook: Hook) -> Path:
        """A worktree lacks the scripts that git ignores."""
        whole = all(os.path.lexists(self.root / name) for name in hook.scripts)
        return self.root if whole else Project(self.root).origin.root

    def _refusal(self, hook: Hook, project: Path, exposed: bool) -> str:
        if exposed and uses_project(hook):
            return EXPOSED
        for name, pinned in hook.scripts.items():
            copies = [file for root in {self.root, project} if (file := root / name).is_file()]
            if not copies or any(files.digest(file.read_bytes()) != pinned for file in copies):
                return f"{name} has changed since the job began, or is missing. Restore it."
        return ""


def _decision(hook: Hook, printed: str) -> Verdict:
    """What it says in JSON, if anything. An `allow` grants nothing: only the guard does."""
    if not printed.startswith("{"):
        return Verdict()
    try:
        said = json.loads(printed)
    except ValueError as error:
        return Verdict(notice=f"{label(hook)} printed broken JSON: {error}", undecided=True)
    specific = said.get("hookSpecificOutput")
    said |= specific if isinstance(specific, dict) else {}

    def text(*keys: str) -> str:
        return next((str(said[key])[:SAID_BYTES] for key in keys if said.get(key)), "")

    decision = text("permissionDecision", "decision")
    reason = text("permissionDecisionReason", "reason") or "It gave no reason."
    unfit = "updatedInput" in said
    return Verdict(
        objection=reason * (decision in ("deny", "block")),
        question=reason * (decision == "ask"),
        context=text("additionalContext"),
        notice=f"{label(hook)} gave `updatedInput`, which air does not apply."
        if unfit
        else " ".join(text("systemMessage").split()),
        undecided=unfit,
    )
