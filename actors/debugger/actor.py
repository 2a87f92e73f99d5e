"""The debugger takes over a failure: from its evidence to its cause, and to a proven repair."""

from typing import Literal

from actors.context.prompts import joined
from actors.context.results import describe_results
from actors.step.dialogue import Dialogue
from actors.worker import ModelWorker
from bus.messages.job import DebuggerResult
from tools.catalog import WORKING
from tools.tool import Arguments

STATES = {None: "analyzing", "edit": "fixing", "write": "fixing", "finish": "recording"}


class Finish(Arguments):
    """End your work. `summary`: what you changed (path:line), or what stops you."""

    name = "finish"
    status: Literal["fixed", "escalated"]
    summary: str
    root_cause: str = ""


class Debugger(ModelWorker):
    """loading -> (analyzing <-> gathering | fixing) -> recording"""

    tools = (*WORKING, Finish)

    def state_for(self, tool: str | None) -> str:
        return STATES.get(tool, "gathering")

    def briefing(self, dialogue: Dialogue) -> str:
        history = describe_results(self.task.outcomes)
        return joined(self.diff_so_far(dialogue), history)

    def result(self, finish: Arguments) -> DebuggerResult:
        return DebuggerResult(**finish.model_dump())
