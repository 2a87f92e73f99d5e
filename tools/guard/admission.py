"""The one guard that every tool call of every role passes."""

import os
from dataclasses import dataclass

from bus.messages.policy import Confinement
from tools import files
from tools.analysis import Analyze
from tools.build import Build, Test
from tools.debugging import Debug
from tools.edit import Edit, Write
from tools.fetch import Fetch
from tools.guard.commands import Hearing, admit_build
from tools.guard.grammar import parse
from tools.guard.hosts import admit_fetching
from tools.guard.paths import admit_reading, admit_writing
from tools.guard.plugins import admit_plugin
from tools.guard.roles import MATRIX, Rights
from tools.guard.servers import admit_calling
from tools.guard.verdicts import READ_ONLY, Denied
from tools.mcp import Mcp
from tools.plugin import PluginTool
from tools.read import Read
from tools.search import Glob, Grep
from tools.shell import Shell
from tools.symbols import Code
from tools.tool import Arguments, Workspace


@dataclass(frozen=True)
class Clearance:
    confinement: Confinement
    writes: bool  # It may change the tree, so a checkpoint must surround it.


@files.faults_explained()
def admit(call: Arguments, role: str, workspace: Workspace) -> Clearance:
    """May ask the user. Raises `ToolError`, with words for the model, if the call may not run."""
    rights, host = MATRIX.get(role, Rights()), workspace.host
    match call:
        case Shell() if call.control:
            return Clearance(workspace.confinement, writes=False)
        case Shell():
            hearing = Hearing(call, parse(call.command), rights, workspace)
            confinement = hearing.admit()
            return Clearance(confinement, writes=not (hearing.reads or confinement.read_only))
        case Build() | Test() if rights.builds:
            return Clearance(admit_build(host.policy, host.confirm), writes=True)
        case Build() | Test() | Debug() if not rights.changes:
            raise Denied("building and testing", READ_ONLY)
        case Analyze() | Code():  # They configure, which runs the project's code.
            return Clearance(admit_build(host.policy, host.confirm), writes=False)
        case Build() | Test() | Debug():
            return Clearance(admit_build(host.policy, host.confirm), writes=True)
        case PluginTool():
            return Clearance(admit_plugin(call, rights, workspace), call.effect != "reads")
        case Edit() | Write():
            admit_writing(call.path, rights, workspace)
        case Mcp(op="call"):
            order = call.order(host)
            admit_calling(order, rights.changes and not host.delegates, workspace)
            return Clearance(workspace.confinement, writes=not order.tool.reads_only)
        case Fetch():
            admit_fetching(call.url, workspace)
        case Read() | Grep():
            admit_reading(call.path, workspace)
        case Glob():
            admit_reading(os.path.join(call.path, os.path.dirname(call.pattern)), workspace)
    return Clearance(workspace.confinement, call.writes)
