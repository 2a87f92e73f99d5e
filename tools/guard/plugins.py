"""Judges the calls of plugins' tools."""

from fnmatch import fnmatchcase

from bus.messages.policy import Amendment, Confinement, Rule
from persistence.text import printable
from tools.guard.paths import admit_reading, admit_writing
from tools.guard.roles import Rights
from tools.guard.rules import ruling
from tools.guard.verdicts import BY_RULE, READ_ONLY, Denied, ask
from tools.plugin import PluginTool
from tools.sandbox.runners import own_confinement, sandbox_problem
from tools.tool import Workspace


def admit_plugin(call: PluginTool, rights: Rights, workspace: Workspace) -> Confinement:
    policy, what, reads = workspace.host.policy, f"`{call.name}`", call.effect == "reads"
    confinement = own_confinement(policy).model_copy(update={"read_only": reads})
    forms = (call.name, f"{call.name} {call.subject}")
    action = ruling(
        policy,
        ["plugin"],
        lambda rule: rule.action if any(fnmatchcase(f, rule.pattern) for f in forms) else None,
    )
    if action == "deny":
        raise Denied(what, BY_RULE)
    if not reads and (policy.mode == "read-only" or not rights.changes):
        raise Denied(what, READ_ONLY)
    for path in call.files:
        admit_reading(path, workspace)
        if not reads:
            admit_writing(path, rights, workspace)
    doubtful = call.effect == "unknown" or policy.mode == "ask" or not confinement.sandboxed
    title, detail = f"Run {call.name}?", printable(call.model_dump_json())
    if action == "ask":
        ask(workspace.host.confirm, what, title, detail)
    elif action is None and doubtful and not reads and policy.mode != "trusted":
        always = Amendment(rules=[Rule(action="allow", tool="plugin", pattern=call.name)])
        ask(workspace.host.confirm, what, title, f"{detail}\n{sandbox_problem()}".strip(), always)
    return confinement
