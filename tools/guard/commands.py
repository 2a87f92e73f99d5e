"""Judges shell commands and builds."""

import glob
import os
import re
from collections.abc import Iterable, Iterator

from bus.messages.policy import Action, Amendment, Confinement, Policy, Rule
from persistence.text import printable
from tools.guard import programs
from tools.guard.grammar import Command, Script
from tools.guard.losses import first_loss, places
from tools.guard.paths import HIGH_RISK, is_private, path_ruling
from tools.guard.roles import Rights
from tools.guard.rules import on_command, ruling, strictest
from tools.guard.verdicts import BY_RULE, READ_ONLY, Confirm, Denied, ask
from tools.guard.wrappers import SHELLS, UNKNOWN
from tools.sandbox.runners import build_confinement, own_confinement, sandbox_problem
from tools.shell import Shell
from tools.tool import Workspace

QUOTED_CHARACTERS = 200  # Of a command, in its denial.
CHANGE_FILES = re.compile(r"rm|rmdir|mv|shred|tee|truncate|ch(mod|own|grp)|sed|mkfs.*|wipefs|fdisk")
CHANGE_THEIR_LAST = ("cp", "install", "ln", "rsync")


def admit_build(policy: Policy, confirm: Confirm) -> Confinement:
    what, confinement = "building and testing", build_confinement(policy)
    action = ruling(policy, ["build"], lambda rule: rule.action if rule.pattern == "*" else None)
    if policy.mode == "read-only" or action == "deny":
        raise Denied(what, BY_RULE if action == "deny" else READ_ONLY)
    title, detail = "Build and test the project?", "This runs the project's own code."
    exposed = policy.mode != "trusted" and not confinement.sandboxed and not policy.project_trusted
    if action == "ask":
        ask(confirm, what, title, detail)
    elif action is None and (exposed or policy.mode == "ask"):
        always = Amendment(rules=[Rule(action="allow", tool="build")], covers_job=True)
        detail = f"{detail} A yes covers this job. {sandbox_problem()}".strip()
        ask(confirm, what, title, detail, always)
    return confinement


class Hearing:
    """Of one shell call."""

    def __init__(self, call: Shell, script: Script, rights: Rights, workspace: Workspace) -> None:
        self._call, self._script, self._rights, self._workspace = call, script, rights, workspace
        self._policy = workspace.host.policy
        self._what = f"`{call.command[:QUOTED_CHARACTERS]}`"
        self._usual = own_confinement(self._policy)
        self._outside = call.unsandboxed or not self._usual.sandboxed
        self.reads = programs.only_reads(script)

    def admit(self) -> Confinement:
        actions = [self._ruling(command) for command in self._script.commands]
        action = strictest(*actions, *self._file_rulings())
        looking = self._policy.mode == "read-only" or not self._rights.changes
        self._refuse_the_forbidden(action, looking)
        leaves = self._call.unsandboxed
        if action == "ask":
            self._ask("Run this outside the sandbox?" if leaves else "Run this command?")
        elif not self._allowed(actions):
            leaves |= self._ask_if_risky()
        sandboxed = self._usual.sandboxed and not leaves
        return Confinement(sandboxed=sandboxed, read_only=looking, grants=self._usual.grants)

    def _ruling(self, command: Command) -> Action | None:
        outside = self._outside and self._policy.mode != "trusted"
        tools = ["shell", "unsandboxed"] if self._outside else ["shell"]
        return ruling(self._policy, tools, on_command(command, outside))

    def _file_rulings(self) -> Iterator[Action | None]:
        """Rules on paths hold for the files that a command names."""
        policy = self._policy
        in_use = {rule.tool for rule in (*policy.rules, *policy.restrictions)}
        for tool, paths in (("read", self._named()), ("write", self._changed())):
            if tool in in_use:
                yield from (path_ruling(policy, tool, self._workspace.root, p) for p in paths)

    def _refuse_the_forbidden(self, action: Action | None, looking: bool) -> None:
        commands = self._script.commands
        if not self._rights.pushes and any(map(programs.may_push, commands)):
            raise Denied(self._what, "No worker may push. Leave that to the user.")
        if action == "deny":
            raise Denied(self._what, BY_RULE)
        # A read-only sandbox holds a role that only looks. Nothing else would.
        unheld = self._policy.mode == "read-only" or self._outside
        if looking and (self._call.unsandboxed or (unheld and not self.reads)):
            raise Denied(self._what, f"It is not known to be read-only. {READ_ONLY}")
        for command in () if self._outside else commands:
            if command.program in programs.NEED_THE_HOST:
                advice = "Call shell again with `unsandboxed: true`, which asks the user."
                raise Denied(f"{command.program} cannot work inside the sandbox", advice)

    def _allowed(self, actions: list[Action | None]) -> bool:
        """Whether rules allow every part of it."""
        script = self._script
        parts = zip(script.commands, actions, strict=True)
        covered = all(a == "allow" or (not self._outside and programs.reads(c)) for c, a in parts)
        return "allow" in actions and covered and script.plain and not script.outputs

    def _ask_if_risky(self) -> bool:
        """Whether the user has let it out of the sandbox."""
        script, mode, root = self._script, self._policy.mode, self._workspace.root
        if mode == "trusted":
            outside = (p for p in self._changed() if not p.startswith(f"{root}/"))
            if risky := next(filter(HIGH_RISK.match, outside), ""):
                self._ask("Change a system path?", f"It names {risky}.")
        elif self._call.unsandboxed:
            self._ask("Run this outside the sandbox?", always=self._exactly("unsandboxed"))
        elif self._outside:
            if not self.reads or any(is_private(root, path) for path in self._named()):
                always = self._exactly("unsandboxed")
                self._ask("Run this with no sandbox?", sandbox_problem(), always)
        elif any(map(programs.discards_work, script.commands)):
            # The sandbox keeps .git from changing, so a yes would be of no use inside it.
            only_git = all(c.words[0] == "git" or programs.reads(c) for c in script.commands)
            leaves = only_git and script.plain and not script.outputs
            self._ask("Let git discard work?", "It runs outside the sandbox." if leaves else "")
            return leaves
        elif self.reads:
            return False
        elif lost := first_loss(
            script,
            root,
            self._workspace.host.policy.issued,
            lambda: self._workspace.host.wait([], 0),
        ):
            self._ask("Delete what cannot be brought back?", f"No checkpoint holds {lost}.")
        elif mode == "ask":
            self._ask("Run this command?", always=self._exactly("shell"))
        return False

    def _ask(self, title: str, note: str = "", always: Amendment | None = None) -> None:
        detail = f"{self._call.command}\n\n{printable(note)}".rstrip()
        ask(self._workspace.host.confirm, self._what, title, detail, always)

    def _exactly(self, tool: str) -> Amendment | None:
        """Rules for these very commands, unless the same words could do something else later."""
        script = self._script
        lines = [" ".join(command.words) for command in script.commands]
        open_ended = any(
            c.program in (*SHELLS, "eval", "xargs", "find") or re.search(r"[\0*?]", line)
            for c, line in zip(script.commands, lines, strict=True)
        )
        if open_ended or script.outputs or not script.plain:
            return None
        rules = [Rule(action="allow", tool=tool, pattern=glob.escape(line)) for line in lines]
        return Amendment(rules=rules)

    def _named(self) -> Iterator[str]:
        for command in self._script.commands:
            yield from self._resolved(command, command.words[1:])
        for file in self._script.inputs:
            yield from self._resolved(file, file.words)

    def _changed(self) -> Iterator[str]:
        for command in self._script.commands:
            words = command.words[1:]
            if command.program == "dd":
                yield from self._resolved(command, (w[3:] for w in words if w.startswith("of=")))
            elif command.program in CHANGE_THEIR_LAST:
                yield from self._resolved(command, words[-1:])
            elif CHANGE_FILES.fullmatch(command.program) and not programs.reads(command):
                yield from self._resolved(command, words)
        for file in self._script.outputs:
            yield from self._resolved(file, file.words)

    def _resolved(self, command: Command, words: Iterable[str]) -> Iterator[str]:
        for word in words:
            for path in () if word[:1] == "-" else places(command, word, self._workspace.root):
                yield os.path.realpath(path.replace(UNKNOWN, "_"))
