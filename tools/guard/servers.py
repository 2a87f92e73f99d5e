"""Judges a call to an MCP server, which no sandbox holds."""

import glob
import json

from bus.messages.mcp import CallMcp, McpTool
from bus.messages.policy import Action, Amendment, Policy, Rule
from tools.guard.rules import on_host, ruling
from tools.guard.verdicts import BY_RULE, READ_ONLY, Denied, ask
from tools.masking import holds_secret, learn_root
from tools.tool import Workspace


def verdict(tool: McpTool, policy: Policy, may_change: bool) -> Action:
    if _is_barred(tool, policy, may_change):
        return "deny"
    if action := _ruling(tool, policy):
        return action
    stays_in = not tool.reaches_out or policy.grants.network
    harmless = tool.reads_only and stays_in and policy.mode != "ask"
    return "allow" if harmless or policy.mode == "trusted" else "ask"


def question(order: CallMcp) -> tuple[str, str]:
    """Its title, and its detail."""
    return f"Call {order.tool.address}?", json.dumps(order.arguments, ensure_ascii=False, indent=1)


def admit_calling(order: CallMcp, may_change: bool, workspace: Workspace) -> None:
    tool, policy = order.tool, workspace.host.policy
    what, (title, detail) = f"calling {tool.address}", question(order)
    learn_root(workspace.root)
    if holds_secret(detail):
        raise Denied(what, "Its arguments hold a secret, or the mask of one. Leave that out.")
    if _is_barred(tool, policy, may_change):
        delegates = workspace.host.delegates and policy.mode != "read-only"
        advice = "Delegate it." if delegates else READ_ONLY
        raise Denied(what, f"It is not known to be read-only. {advice}")
    action = verdict(tool, policy, may_change)
    if action == "deny":
        raise Denied(what, BY_RULE)
    if action == "ask" and _ruling(tool, policy):
        ask(workspace.host.confirm, what, title, detail)
    elif action == "ask":
        always = Amendment(
            rules=[Rule(action="allow", tool="mcp", pattern=glob.escape(tool.address))]
        )
        what = f"{what} (no rule says `allow: mcp {tool.address}`)"
        ask(workspace.host.confirm, what, title, detail, always)


def _is_barred(tool: McpTool, policy: Policy, may_change: bool) -> bool:
    return not tool.reads_only and (policy.mode == "read-only" or not may_change)


def _ruling(tool: McpTool, policy: Policy) -> Action | None:
    return ruling(policy, ["mcp"], on_host(tool.server.lower(), tool.address.lower()))
